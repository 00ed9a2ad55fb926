"""Chooses a new domain's input size and schedule from its data, and estimates its time."""

import time
from collections.abc import Sequence

import numpy as np
import torch
from mmdet.structures import DetDataSample
from mmengine import Config, ConfigDict

from mmpops.datasets.records import Scene
from mmpops.datasets.splitting import evenly
from mmpops.datasets.turning import size_of
from mmpops.files import Record
from mmpops.models import PoPS

SMALL_PERSON_PIXELS = 72
LONG_SIDES = (224, 1333)
STEPS = (200, 20_000)
_PIXELS_A_STEP = 1_500_000
_SCENES_TO_MEASURE = 200
_TRAINING_COST, _PRETRAINING_COST = 2.0, 1.0  # of an image, in passes of inference


def choose_scale(scenes: Sequence[Scene], at_most: float = np.inf) -> tuple[int, int]:
    """The long and short side at which nine people in ten are ``SMALL_PERSON_PIXELS`` tall.

    Scenes with no boxes keep their size. The long side is within ``LONG_SIDES`` and ``at_most``.
    """
    with_people = [scene for scene in scenes if len(scene.boxes)]
    scenes = evenly(with_people or scenes, _SCENES_TO_MEASURE)
    sizes = np.array(list(map(size_of, scenes)))
    wanted = sizes.max()
    if with_people:
        heights = [(s.boxes[:, 3] - s.boxes[:, 1]) / max(size) for s, size in zip(scenes, sizes)]
        wanted = SMALL_PERSON_PIXELS / np.quantile(np.concatenate(heights), 0.1)
    long_side = int(np.clip(round(min(wanted, at_most) / 32) * 32, *LONG_SIDES))
    return long_side, max(32, int(np.ceil(long_side * (sizes.min(1) / sizes.max(1)).max())))


def choose_settings(scale: tuple[int, int], num_images: int) -> Record:
    """The ``test_scale``, ``batch_size`` and ``steps`` of a stage."""
    batch_size = int(np.clip(_PIXELS_A_STEP // (scale[0] * scale[1]), 2, 4))
    return dict(
        test_scale=scale, batch_size=batch_size, steps=int(np.clip(num_images // 2, *STEPS))
    )


def fill_in(cfg: Config, stage: dict, rate: float, pretraining_scale: Sequence[int]) -> None:
    """Complete the config that ``learn`` starts from with its one stage and its rate."""
    cfg.domains = [stage]
    cfg.domain_defaults.optim_wrapper.optimizer.lr = rate
    _step(cfg.domain_defaults, 'Resize').scale = stage['test_scale']
    # The detector must meet people at about the size that they will have later.
    _step(cfg.pretrain, 'RandomResize').scale = (max(pretraining_scale),) * 2


def expected_seconds(cfg: Config, base: PoPS, num_images: int, has_boxes: bool) -> float:
    """For the one domain of a config and, unless it has ``load_from``, for pre-training."""
    (stage,), pretrain = cfg.domains, cfg.pretrain
    epoch = -(-num_images // stage['batch_size'])
    rounds = 0 if stage['labelled'] else len(base.labeller.rounds(stage['steps'], epoch))
    tested = num_images * (1 + rounds * (1 if has_boxes else base.labeller.zoom**2))
    trained = _TRAINING_COST * stage['steps'] * stage['batch_size']
    seconds = (tested + trained) * _seconds_an_image(base, stage['test_scale'])
    if not cfg.load_from:
        crops = _PRETRAINING_COST * pretrain.steps * pretrain.batch_size
        seconds += crops * _seconds_an_image(base, _step(pretrain, 'mmdet.RandomCrop').crop_size)
    return seconds


def _step(stage: ConfigDict, kind: str) -> ConfigDict:
    return next(step for step in stage.train_pipeline if step.type == kind)


@torch.no_grad()
def _seconds_an_image(model: PoPS, size: Sequence[int]) -> float:
    """Of inference, for a model with no domain."""
    image = torch.zeros(3, size[1], size[0], dtype=torch.uint8, device=model.device)
    times = []
    for _ in range(4):
        start = time.perf_counter()
        model.predict([image], [DetDataSample()])
        times.append(time.perf_counter() - start)
    return float(np.median(times[1:]))  # not the least, so that other programs' load counts
