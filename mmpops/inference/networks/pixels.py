"""From pictures to a network's input."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from mmpops.files import Record


def as_batch(pictures: Sequence[np.ndarray]) -> Tensor:
    """Pictures (H, W, 3) of one size as (N, 3, H, W), with the channels last in memory."""
    return torch.from_numpy(np.stack(pictures)).permute(0, 3, 1, 2)


class Normaliser(NamedTuple):
    """The mean and deviation of red, green and blue, on a scale from 0 to 1."""

    mean: Sequence[float]
    deviation: Sequence[float]

    @classmethod
    def of(cls, preprocessor: Record) -> 'Normaliser':
        """From the settings of an image processor of transformers."""
        if not preprocessor.get('do_normalize', True):
            return cls((0, 0, 0), (1, 1, 1))
        return cls(preprocessor['image_mean'], preprocessor['image_std'])

    def __call__(self, pictures: Sequence[np.ndarray], device: torch.device) -> Tensor:
        """uint8 BGR pictures of one size to fp32 RGB (N, 3, H, W)."""
        batch = as_batch(pictures).to(device).flip(1) / 255
        mean, deviation = (batch.new_tensor(own)[:, None, None] for own in self)
        return (batch - mean) / deviation
