"""Boxes for unlabelled footage before its domain exists: from the base, or from a COCO detector."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from mmpops.datasets.records import Scene, Split
from mmpops.datasets.turning import read_scene
from mmpops.errors import blame
from mmpops.evaluation.running import find_in
from mmpops.inference.detector import DetectorModel
from mmpops.models import ContinualDetector
from mmpops.progress_bar import with_progress
from mmpops.two_step.making import DETECTOR
from mmpops.two_step.tiles import find_people

_LONG_SIDES = (448, 640, 896, 1280, 1792)
_GIVE_UP_BELOW = 0.9  # of the best total so far


class CocoDetector:
    """DETR from the Hugging Face hub. Only its weights are downloaded; no image is sent."""

    def __init__(self, device: torch.device) -> None:
        from mmpops.inference.networks.hub_detector import HubDetector  # transformers is slow

        with blame(DETECTOR):
            self.detector = HubDetector(DETECTOR, str(device), size=(640, 1333), min_score=0.85)

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        """The people (n, 4) in a BGR picture (H, W, 3)."""
        return find_people(self.detector, pixels)[0].astype(float)


def draw_boxes(drawer: CocoDetector, scenes: Sequence[Scene]) -> list[Scene]:
    return [_with_boxes(s, drawer(read_scene(s))) for s in with_progress(scenes, 'Drawing boxes')]


def detect_boxes(base: ContinualDetector, scenes: Sequence[Scene]) -> tuple[list[Scene], int]:
    """A base's confident detections, at the long side at which their heights add up to the most.

    Small people appear as the images grow. But once people outgrow those that the base was trained
    on, it finds only parts of them.
    """
    best, chosen = 0.0, (list(scenes), _LONG_SIDES[-1])
    for side in _LONG_SIDES:
        found = find_in(DetectorModel(base, scale=(side, side)), Split(Path(), list(scenes)))
        sure = [own.boxes[own.scores >= base.labeller.confident_score] for own in found]
        total = sum(float((boxes[:, 3] - boxes[:, 1]).sum()) for boxes in sure)
        if total > best:
            best, chosen = total, (list(map(_with_boxes, scenes, sure)), side)
        elif total < _GIVE_UP_BELOW * best:
            break
    return chosen


def _with_boxes(scene: Scene, boxes: np.ndarray) -> Scene:
    return replace(scene, boxes=boxes, people=[None] * len(boxes))
