"""Finds people of any size: in the whole picture, and in tiles where that shrinks them too much."""

import math
from itertools import product

import cv2
import numpy as np

from mmpops.two_step.framing import Window
from mmpops.two_step.networks import Detector

SMALLEST = 64
_OVERLAP = 72  # of tiles, in the whole picture's input. Taller people are found there.
_SAME_BOX = 0.55
_EDGE = 3  # a box this near to the edge of a tile may show only part of its person


def find_people(
    detector: Detector, picture: np.ndarray, smallest: int = SMALLEST
) -> tuple[np.ndarray, np.ndarray]:
    """Corners (n, 4) and scores (n,), the best first. The detector's least score becomes 0.5."""
    height, width = picture.shape[:2]
    window = detector.window.grown_for(width, height, detector.window.seen_from / smallest)
    parts = [detector(picture, window)]
    for tile in tiles_for(window, width, height, smallest):
        left, top, right, bottom = tile
        boxes, scores = detector(picture[top:bottom, left:right], window)
        boxes = boxes + np.tile(tile[:2], 2)
        margins = (boxes - tile) * (1, 1, -1, -1) * window.zoom(right - left, bottom - top)
        is_cut = ((margins < _EDGE) & (tile != (0, 0, width, height))).any(1)
        parts.append((boxes[~is_cut], scores[~is_cut]))
    boxes, scores = (np.concatenate(own).astype(np.float32) for own in zip(*parts))
    boxes, least = boxes.clip(0, np.array([width, height] * 2, np.float32)), detector.min_score
    sized = np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]])
    scores = np.where((sized[:, 2:] >= 2).all(1), scores, 0)
    kept = np.array(cv2.dnn.NMSBoxes(sized.tolist(), scores.tolist(), least, _SAME_BOX), int)
    return boxes[kept], 0.5 + 0.5 * (scores[kept] - least) / (1 - least)


def tiles_for(window: Window, width: int, height: int, smallest: int) -> list[np.ndarray]:
    """The corners (4,) of tiles in which people of the ``smallest`` height are seen, if needed."""
    zoom, needed = window.zoom(width, height), window.seen_from / smallest
    if zoom >= needed:
        return []
    sides = (int(side / needed) for side in window.facing(width, height))
    columns, rows = map(_spans, (width, height), sides, (_OVERLAP / 2 / zoom, _OVERLAP / zoom))
    return [np.array([x1, y1, x2, y2]) for (y1, y2), (x1, x2) in product(rows, columns)]


def _spans(length: int, most: int, overlap: float) -> list[tuple[int, int]]:
    """The fewest and shortest equal spans that cover a length, and overlap by that much."""
    overlap = min(overlap, most / 2)
    count = max(1, math.ceil((length - overlap) / (most - overlap)))
    size = min(length, math.ceil((length + (count - 1) * overlap) / count))
    return [(start, start + size) for start in np.linspace(0, length - size, count, dtype=int)]
