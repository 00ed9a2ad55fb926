"""The colours of a crop, band by band: a second cue beside the embedder's."""

from collections.abc import Sequence

import cv2
import numpy as np

from mmpops.vectors import unit

_HEIGHT, _WIDTH = 48, 16
_BINS = (3, 5, 5)  # lightness, red against green, yellow against blue
_BANDS = np.linspace(0.12, 0.9, 6)  # their centres, from the head down
WIDTH = len(_BANDS) * _BINS[0] * _BINS[1] * _BINS[2]


def colour_bands(crops: Sequence[np.ndarray]) -> np.ndarray:
    """Histograms (n, WIDTH) of unit length, for n > 0 BGR crops of any size.

    Colour is measured as log ratios, which a shadow leaves nearly unchanged. Pixels count by their
    nearness to the vertical axis, where the background is least. A low power of the counts lets a
    small patch, such as a bag, matter.
    """
    small = [cv2.resize(crop, (_WIDTH, _HEIGHT), interpolation=cv2.INTER_AREA) for crop in crops]
    pixels = np.stack(small).astype(np.float32) / 255
    blue, green, red = np.moveaxis(np.log(pixels + 0.04), -1, 0)
    opponents = (np.tanh(4 * ratio) / 2 + 0.5 for ratio in (red - green, (red + green) / 2 - blue))
    light, first, second = map(_soft_bins, (np.sqrt(pixels.mean(-1)), *opponents), _BINS)
    hues = (first[..., None] * second[..., None, :]).reshape(*red.shape, -1)
    by_row = (light * bell(_WIDTH, 0.5, 0.22)[:, None]).swapaxes(2, 3) @ hues
    by_band = bell(_HEIGHT, _BANDS[:, None], 0.06) @ by_row.reshape(len(crops), _HEIGHT, -1)
    return unit(by_band.reshape(len(crops), -1) ** 0.35)


def bell(count: int, centre: float | np.ndarray, spread: float) -> np.ndarray:
    """Gaussian weights (..., count) that add up to 1, over equal steps from 0 to 1."""
    weights = np.exp(-0.5 * (((np.arange(count) + 0.5) / count - centre) / spread) ** 2)
    return (weights / weights.sum(-1, keepdims=True)).astype(np.float32)


def _soft_bins(values: np.ndarray, count: int) -> np.ndarray:
    """Share each value in [0, 1] between its two nearest of ``count`` bins, on a new last axis."""
    centres = np.arange(count, dtype=np.float32)
    return (1 - np.abs(values[..., None] * (count - 1) - centres)).clip(0)
