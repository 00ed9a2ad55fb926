"""Chooses a new domain's input size and schedule from its data, and estimates its time."""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from mmdet.structures import DetDataSample

from mmpops.datasets.records import Scene
from mmpops.datasets.splitting import evenly
from mmpops.media.images import image_size

SMALL_PERSON_PIXELS = 72
LONG_SIDES = (224, 1333)
STEPS = (200, 20_000)
_PIXELS_A_STEP = 1_500_000
_SCENES_TO_MEASURE = 200
_TRAINING_COST = 2.0  # of an image, in passes of inference


def choose_scale(scenes: Sequence[Scene]) -> tuple[int, int]:
    """The long and short side at which nine people in ten are ``SMALL_PERSON_PIXELS`` tall.

    Scenes with no boxes keep their size, within ``LONG_SIDES``.
    """
    with_people = [scene for scene in scenes if len(scene.boxes)]
    scenes = evenly(with_people or scenes, _SCENES_TO_MEASURE)
    sizes = np.array([scene.size or image_size(scene.path) for scene in scenes])
    wanted = sizes.max()
    if with_people:
        heights = [(s.boxes[:, 3] - s.boxes[:, 1]) / max(size) for s, size in zip(scenes, sizes)]
        wanted = SMALL_PERSON_PIXELS / np.quantile(np.concatenate(heights), 0.1)
    long_side = int(np.clip(round(wanted / 32) * 32, *LONG_SIDES))
    return long_side, max(32, int(np.ceil(long_side * (sizes.min(1) / sizes.max(1)).max())))


def choose_settings(scale: tuple[int, int], num_images: int) -> dict[str, Any]:
    """The ``test_scale``, ``batch_size`` and ``steps`` of a stage."""
    batch_size = int(np.clip(_PIXELS_A_STEP // (scale[0] * scale[1]), 2, 4))
    return dict(
        test_scale=scale, batch_size=batch_size, steps=int(np.clip(num_images // 2, *STEPS))
    )


@torch.no_grad()
def expected_seconds(model: Any, size: Sequence[int], tested: float, trained: int) -> float:
    """For so many images of one size, from the time that a model with no domain takes for one."""
    image = torch.zeros(3, size[1], size[0], dtype=torch.uint8, device=model.device)
    times = []
    for _ in range(3):
        start = time.perf_counter()
        model.predict([image], [DetDataSample()])
        times.append(time.perf_counter() - start)
    return min(times) * (tested + _TRAINING_COST * trained)
