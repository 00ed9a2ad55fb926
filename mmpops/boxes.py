"""Box overlap and pairing in NumPy, for the code that must not import torch."""

import numpy as np


def box_iou(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The IoU of corner boxes (..., 4), whose leading axes broadcast."""
    low = np.maximum(first[..., :2], second[..., :2])
    high = np.minimum(first[..., 2:], second[..., 2:])
    shared = np.maximum(high - low, 0).prod(-1)
    areas = [(box[..., 2:] - box[..., :2]).prod(-1) for box in (first, second)]
    return shared / np.maximum(areas[0] + areas[1] - shared, 1e-12)


def pairs_in_scenes(scenes: np.ndarray, owners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pair each entry of ``scenes`` with every box in that scene.

    Args:
        scenes: (n,) in any order.
        owners: (m,) the scene of each box, ascending.

    Returns:
        The entry and the box of each pair.
    """
    first, end = np.searchsorted(owners, scenes), np.searchsorted(owners, scenes, 'right')
    entries = np.repeat(np.arange(len(scenes)), end - first)
    return entries, np.arange(len(entries)) + (end - np.cumsum(end - first))[entries]
