"""Chooses a new domain's input size and schedule from its data."""

from typing import Any

import numpy as np

from mmpops.datasets.check import image_size
from mmpops.datasets.records import Split
from mmpops.engine.testing import evenly

SMALL_PERSON_PIXELS = 72
LONG_SIDES = (224, 1333)
STEPS = (200, 20_000)
_PIXELS_A_STEP = 1_500_000
_SCENES_TO_MEASURE = 200


def choose_settings(split: Split) -> dict[str, Any]:
    """The ``test_scale``, ``batch_size`` and ``steps`` of a stage, for a split that has boxes.

    Images are resized so that nine people in ten are at least ``SMALL_PERSON_PIXELS`` tall.
    """
    with_people = [index for index, scene in enumerate(split.scenes) if len(scene.boxes)]
    scenes = [split.scenes[index] for index in evenly(with_people, _SCENES_TO_MEASURE)]
    sizes = np.array([scene.size or image_size(scene.path) for scene in scenes])
    heights = [(s.boxes[:, 3] - s.boxes[:, 1]) / max(size) for s, size in zip(scenes, sizes)]
    wanted = SMALL_PERSON_PIXELS / np.quantile(np.concatenate(heights), 0.1)
    long_side = int(np.clip(round(wanted / 32) * 32, *LONG_SIDES))
    short_side = max(32, int(np.ceil(long_side * (sizes.min(1) / sizes.max(1)).max())))

    batch_size = int(np.clip(_PIXELS_A_STEP // (long_side * short_side), 2, 4))
    steps = int(np.clip(len(split.scenes) // 2, *STEPS))
    return dict(test_scale=(long_side, short_side), batch_size=batch_size, steps=steps)
