"""The checks that need both the model and the stages, made before any training starts."""

import copy
from collections import Counter
from dataclasses import replace

import torch
from mmdet.structures import DetDataSample
from mmengine import Config, dist
from mmengine.structures import InstanceData

from mmpops.datasets.dataset import PersonSearchDataset
from mmpops.engine.loop import CHECKPOINT_MINUTES
from mmpops.engine.stages import Stage, is_count
from mmpops.engine.testing import BATCH_SIZE
from mmpops.errors import collect
from mmpops.models import ContinualDetector


def run_problems(cfg: Config, stages: list[Stage]) -> list[str]:
    """Faults in the settings that all stages share."""
    workers, minutes = cfg.get('num_workers'), cfg.get('checkpoint_minutes', CHECKPOINT_MINUTES)
    batch_size = cfg.get('testing', {}).get('batch_size', BATCH_SIZE)
    problems = []
    if workers is not None and not is_count(workers, 0):
        problems.append(f'num_workers must be None or an integer of at least 0, not {workers!r}')
    if not isinstance(minutes, int | float):
        problems.append(f'checkpoint_minutes must be a number, not {minutes!r}')
    if not is_count(batch_size):
        problems.append(f'testing: batch_size must be a positive integer, not {batch_size!r}')
    names = Counter(name for stage in stages for name in stage.test_splits)
    return problems + [f'{n} test sets are named {name}' for name, n in names.items() if n > 1]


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
    if stage.batch_size % dist.get_world_size():
        raise ValueError(f'batch_size must be a multiple of the {dist.get_world_size()} processes')
    model.check_can_learn(stage.labelled, bool(stage.source))
    taught = stage.train_splits if stage.labelled else stage.source_splits
    if stage.is_domain and model.with_reid and taught and not any(s.appearances for s in taught):
        raise ValueError('no training box has an identity')
    first = replace(stage.train_splits[0], scenes=stage.train_splits[0].scenes[:1])
    if 'data_samples' not in PersonSearchDataset([first], pipeline=stage.train_pipeline)[0]:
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
