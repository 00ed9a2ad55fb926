"""Random changes to a person's crop. Each changes ``img`` (H, W, 3) uint8, and keeps its size."""

from dataclasses import dataclass

import cv2
import numpy as np
from mmcv.transforms import BaseTransform
from numpy.random import uniform

from mmpops.media.images import decode_image, to_jpeg
from mmpops.registry import TRANSFORMS

Range = tuple[float, float]


@dataclass
class _Sometimes(BaseTransform):
    prob: float = 0.5

    def transform(self, results: dict) -> dict:
        if uniform() < self.prob:
            results['img'] = self.change(results['img'])
        return results

    def change(self, crop: np.ndarray) -> np.ndarray:
        raise NotImplementedError


@TRANSFORMS.register_module()
@dataclass
class JitterCrop(_Sometimes):
    """The crop that a tighter, looser or shifted box would give. Its edge is repeated outside.

    Args:
        width, height: Of the new box, as shares of the old one's.
        shift: The most that its centre moves, as shares of the width and of the height.
    """

    width: Range = (0.7, 1.1)
    height: Range = (0.85, 1.1)
    shift: Range = (0.08, 0.04)

    def change(self, crop: np.ndarray) -> np.ndarray:
        size = np.array(crop.shape[1::-1])
        scale = np.array([uniform(*self.width), uniform(*self.height)])
        start = (size - 1) * (1 - scale) / 2 + size * self.shift * uniform(-1, 1, 2)
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        matrix, border = np.c_[np.diag(scale), start], cv2.BORDER_REPLICATE
        return cv2.warpAffine(crop, matrix, size.tolist(), flags=flags, borderMode=border)


@TRANSFORMS.register_module()
@dataclass
class DegradeCrop(_Sometimes):
    """The crop of someone far away: it is shrunk, compressed as JPEG and enlarged again.

    Args:
        height: In pixels, while it is small.
        quality: Of the JPEG.
    """

    height: Range = (40, 110)
    quality: Range = (60, 95)

    def change(self, crop: np.ndarray) -> np.ndarray:
        factor = min(1, uniform(*self.height) / len(crop))
        small = cv2.resize(crop, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)
        small = decode_image(to_jpeg(small, round(uniform(*self.quality))))
        return cv2.resize(small, crop.shape[1::-1], interpolation=cv2.INTER_LINEAR)


@TRANSFORMS.register_module()
@dataclass
class RelightCrop(_Sometimes):
    """The crop under another exposure and white balance.

    Args:
        brightness, contrast: The most that each changes, as a share.
        tint: The same for each colour's gain.
    """

    brightness: float = 0.2
    contrast: float = 0.15
    tint: float = 0.03

    def change(self, crop: np.ndarray) -> np.ndarray:
        gains = (1 + self.brightness * uniform(-1, 1)) * (1 + self.tint * uniform(-1, 1, 3))
        levels = 128 + (np.arange(256) - 128) * (1 + self.contrast * uniform(-1, 1))
        return cv2.LUT(crop, (levels[:, None, None] * gains).round().clip(0, 255).astype(np.uint8))


@TRANSFORMS.register_module()
@dataclass
class HidePartOfCrop(_Sometimes):
    """Covers a rectangle with the crop's mean colour: Zhong et al.'s random erasing.

    Args:
        sides: Each of its sides, as a share of the crop's.
    """

    sides: Range = (0.15, 0.6)

    def change(self, crop: np.ndarray) -> np.ndarray:
        shares = uniform(*self.sides, 2)
        start = uniform(0, 1 - shares)
        (top, left), (bottom, right) = (np.array([start, start + shares]) * crop.shape[:2]).round()
        covered = crop.copy()
        covered[int(top) : int(bottom), int(left) : int(right)] = cv2.mean(crop)[:3]
        return covered
