"""The checks that need both the model and the stages, made before any training starts."""

import copy
from dataclasses import replace

import torch
from mmdet.structures import DetDataSample
from mmengine import dist
from mmengine.structures import InstanceData

from mmpops.datasets.dataset import PersonSearchDataset
from mmpops.engine.stages import Stage
from mmpops.errors import collect
from mmpops.models import ContinualDetector


def training_problems(model: ContinualDetector, stages: list[Stage]) -> list[str]:
    """What would stop a stage that is sound in itself."""
    problems: list[str] = []
    with collect(problems, 'model'):
        _try_out(model)
    for stage in stages:
        with collect(problems, stage.name):
            _try_stage(model, stage)
    return problems


def _try_stage(model: ContinualDetector, stage: Stage) -> None:
    settings, data = stage.settings, stage.data
    if settings.batch_size % dist.get_world_size():
        raise ValueError(f'batch_size must be a multiple of the {dist.get_world_size()} processes')
    model.check_can_learn(settings.labelled, bool(settings.source))
    taught = data.train if settings.labelled else data.sources
    if stage.is_domain and model.with_reid and taught and not any(s.appearances for s in taught):
        raise ValueError('no training box has an identity')
    first = replace(data.train[0], scenes=data.train[0].scenes[:1])
    if 'data_samples' not in PersonSearchDataset([first], pipeline=settings.train_pipeline)[0]:
        raise ValueError('train_pipeline must end with PackScene')


def _try_out(model: ContinualDetector) -> None:
    """Take a copy through one blank image, to see whether its parts fit together."""
    if model.dtype == torch.float16 and model.device.type != 'cuda':
        raise ValueError('training in fp16 needs a GPU')
    image = torch.zeros(3, 64, 64, dtype=torch.uint8, device=model.device)
    boxes = torch.tensor([[8.0, 8, 32, 56]], device=model.device)
    zero = torch.zeros(1, dtype=torch.long, device=model.device)
    truth = InstanceData(bboxes=boxes, labels=zero, person_ids=zero)
    sample = DetDataSample(gt_instances=truth, query_boxes=boxes)
    with torch.random.fork_rng([]), torch.no_grad():
        trial = copy.deepcopy(model)
        trial.learn_domain('trial', (64, 64), 1, 1)
        try:
            trial.loss([image], [sample])
            trial.eval().predict([image], [sample])
        except RuntimeError as error:
            raise ValueError(
                f'its parts do not fit together; check their channels: {error}'
            ) from error
