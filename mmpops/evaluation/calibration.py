"""One scale for the similarities of all banks: strangers have the mean 0 and a fixed spread."""

from collections.abc import Sequence

import numpy as np

from mmpops.boxes import pairs_in_scenes

STRANGER_SPREAD = 0.15
_PAIRS_TO_OUTWEIGH_TRAINING = 8
_PEOPLE, _PAIRS = 2000, 8000


def calibration_of(mean: float, spread: float) -> np.ndarray:
    """The factor and offset (2,) for a bank in which strangers have this mean and spread."""
    return STRANGER_SPREAD / spread * np.array([1, -mean], np.float32)


def calibrate(embeddings: np.ndarray, pictures: np.ndarray, prior: Sequence[float]) -> np.ndarray:
    """The factor and offset (2,) for the part of a gallery that went through one bank.

    People from another camera all look somewhat alike to a bank, so they would outrank true
    matches. Two people in one picture are strangers, and show by how much.

    Args:
        embeddings: (N, C).
        pictures: (N,) the picture of each, ascending.
        prior: The calibration from training, which holds where such pairs are few.
    """
    factor, offset = prior
    moments = np.array([-offset / factor, STRANGER_SPREAD / factor])
    chosen = np.arange(0, len(pictures), 1 + len(pictures) // _PEOPLE)
    entries, others = pairs_in_scenes(pictures[chosen], pictures)
    pairs = np.stack([chosen[entries], others])[:, chosen[entries] < others]
    if (count := pairs.shape[1]) > 1:
        first, second = embeddings[pairs[:, :: 1 + count // _PAIRS]].astype(np.float32)
        similarities = np.einsum('nc,nc->n', first, second)
        trust = count / (count + _PAIRS_TO_OUTWEIGH_TRAINING)
        moments += trust * ([similarities.mean(), similarities.std()] - moments)
    return calibration_of(*moments).astype(np.float32)
