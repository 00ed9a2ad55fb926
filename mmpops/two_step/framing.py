"""How a detector's input relates to a picture."""

from collections.abc import Sequence
from math import ceil
from typing import NamedTuple

import cv2
import numpy as np

_GREY = (114, 114, 114)
_LONGEST_SIDE = 1536


class Window(NamedTuple):
    """What a detector takes in at once.

    Attributes:
        turns: Its shape is free: its long side follows the picture's, and it can grow.
        seen_from: The height in pixels from which people are found in it.
    """

    height: int
    width: int
    turns: bool = False
    seen_from: int = 36

    def grown_for(self, width: int, height: int, zoom: float) -> 'Window':
        """As large as it must be to show such a picture at that zoom, or as large as it can be."""
        most = max(1, _LONGEST_SIDE / max(self[:2])) if self.turns else 1
        factor = min(most, max(1, zoom / self.zoom(width, height)))
        return self._replace(height=ceil(factor * self.height), width=ceil(factor * self.width))

    def facing(self, width: int, height: int) -> tuple[int, int]:
        """Its width and height for a picture of that shape."""
        is_turned = self.turns and (width >= height) != (self.width >= self.height)
        return (self.height, self.width) if is_turned else (self.width, self.height)

    def zoom(self, width: int, height: int) -> float:
        """The factor that fits such a picture into it."""
        most_width, most_height = self.facing(width, height)
        return min(most_width / width, most_height / height)

    def fitted(self, picture: np.ndarray) -> np.ndarray:
        size = picture.shape[1::-1]
        return resized(picture, *(side * self.zoom(*size) for side in size))


def resized(picture: np.ndarray, width: float, height: float, exact: bool = False) -> np.ndarray:
    """If it shrinks a lot, or if ``exact``, every pixel counts, so that patterns do not alias."""
    size = max(1, round(width)), max(1, round(height))
    is_far = exact or len(picture) >= 2 * size[1]
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA if is_far else cv2.INTER_LINEAR)


def padded(picture: np.ndarray, size: Sequence[int] | None = None, step: int = 32) -> np.ndarray:
    """With grey below and to the right: to a height and width, or to a multiple of ``step``."""
    own = np.array(picture.shape[:2])
    below, right = (-own % step if size is None else np.array(size) - own).tolist()
    return cv2.copyMakeBorder(picture, 0, below, 0, right, cv2.BORDER_CONSTANT, value=_GREY)
