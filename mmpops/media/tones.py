"""Pictures of more than 8 bits, brought to the 8 bits that models were trained on."""

from functools import cache

import cv2
import numpy as np

PQ, HLG = 16, 18  # transfer characteristics, as ITU-T H.273 numbers them
_WHITE_NITS = 203  # of paper white in HDR, by ITU-R BT.2408
_KNEE, _BRIGHTEST = 0.8, 2.0  # in whites; highlights are compressed from the first to the second
_LEVELS = 2**16
_BT2020_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]]
)


def to_eight_bits(pixels: np.ndarray) -> np.ndarray:
    """(H, W) or (H, W, C) of any depth to uint8.

    Sixteen bits are scaled. But where under half of their range is used, as by thermal and
    industrial cameras, that part is stretched. So is a picture of any other type.
    """
    if pixels.dtype == np.uint8:
        return pixels
    values = np.nan_to_num(pixels.astype(np.float32), posinf=0, neginf=0)
    smooth = cv2.medianBlur(values, 3)  # without dead pixels
    low, high = float(smooth.min()), float(smooth.max())
    if pixels.dtype == np.uint16 and not 0 < high - low < _LEVELS / 2:
        return (pixels >> 8).astype(np.uint8)
    return ((values - low) * (255 / (high - low or 1))).clip(0, 255).round().astype(np.uint8)


def to_standard_range(rgb: np.ndarray, transfer: int) -> np.ndarray:
    """HDR (H, W, 3) in uint16 RGB with BT.2020 colours, to uint8 BGR in sRGB, as photos are."""
    light = cv2.transform(_light_of(transfer).take(rgb), _BT2020_TO_BT709[::-1])
    return _code_of_light().take(np.asarray(light, np.uint16))


@cache
def _light_of(transfer: int) -> np.ndarray:
    """For each code of ITU-R BT.2100 its light, as uint16 with the brightest at the top."""
    code = np.linspace(0, 1, _LEVELS)
    if transfer == PQ:
        power = code ** (32 / 2523)
        ratio = np.maximum(power - 107 / 128, 0) / (2413 / 128 - 2392 / 128 * power)
        nits = 10_000 * ratio ** (8192 / 1305)
    else:
        bright = (np.exp((code - 0.55991073) / 0.17883277) + 0.28466892) / 12
        nits = 1000 * np.where(code <= 0.5, code**2 / 3, bright) ** 1.2
    share = np.minimum(nits / _WHITE_NITS / _BRIGHTEST, 1)
    return (share * (_LEVELS - 1)).round().astype(np.uint16)


@cache
def _code_of_light() -> np.ndarray:
    light, room = np.linspace(0, _BRIGHTEST, _LEVELS), 1 - _KNEE
    light = np.where(light < _KNEE, light, _KNEE + room * np.tanh((light - _KNEE) / room))
    srgb = np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    return (255 * srgb).round().astype(np.uint8)
