"""Turning pictures and their boxes, for cameras that hang sideways or upside down."""

from collections.abc import Sequence

import numpy as np

from mmpops.errors import InputError

ROTATIONS = (0, 90, 180, 270)


def check_rotation(degrees: object) -> None:
    if degrees not in ROTATIONS:
        raise InputError(f'rotate must be 0, 90, 180 or 270 degrees clockwise, not {degrees!r}')


def turned(pixels: np.ndarray, degrees: int) -> np.ndarray:
    """A picture (H, W, 3), turned clockwise."""
    return np.ascontiguousarray(np.rot90(pixels, -degrees // 90))


def turned_size(size: Sequence[int], degrees: int) -> tuple[int, int]:
    return (size[1], size[0]) if degrees % 180 else (size[0], size[1])


def turned_boxes(boxes: np.ndarray, size: Sequence[int] | np.ndarray, degrees: int) -> np.ndarray:
    """Corners (..., 4) in a picture of that width and height, once it is turned clockwise.

    ``size`` may be (2, ...), with one for each box. Negative ``degrees``, with the turned
    picture's size, turn boxes back.
    """
    for _ in range(degrees // 90 % 4):
        left, top, right, bottom = np.moveaxis(boxes, -1, 0)
        boxes, size = np.stack([size[1] - bottom, left, size[1] - top, right], -1), size[::-1]
    return boxes
