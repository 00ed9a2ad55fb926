"""One scale for the similarities of all banks: strangers score 0, and a perfect copy 1."""

from collections.abc import Sequence

import numpy as np

from mmpops.boxes import pairs_in_scenes

STRANGER_SPREAD = 0.22
UNFITTED = (0.0, 0.15)
_PAIRS_TO_OUTWEIGH_TRAINING = 8
_PEOPLE, _PAIRS = 2000, 8000


def calibrate(embeddings: np.ndarray, pictures: np.ndarray, prior: Sequence[float]) -> np.ndarray:
    """The factor and offset (2,) for the part of a gallery that went through one bank.

    People from another camera all look somewhat alike to a bank, so they would outrank true
    matches. Two people in one picture are strangers, and show by how much. A bank in which they
    spread by more than ``STRANGER_SPREAD`` is scaled down to that, so its best score is below 1.

    Args:
        embeddings: (N, C).
        pictures: (N,) the picture of each, ascending.
        prior: The mean and spread of strangers in training. It holds where such pairs are few.
    """
    moments = np.array(prior, float)
    chosen = np.arange(0, len(pictures), 1 + len(pictures) // _PEOPLE)
    entries, others = pairs_in_scenes(pictures[chosen], pictures)
    pairs = np.stack([chosen[entries], others])[:, chosen[entries] < others]
    if (count := pairs.shape[1]) > 1:
        first, second = embeddings[pairs[:, :: 1 + count // _PAIRS]].astype(np.float32)
        similarities = np.einsum('nc,nc->n', first, second)
        trust = count / (count + _PAIRS_TO_OUTWEIGH_TRAINING)
        moments += trust * ([similarities.mean(), similarities.std()] - moments)
    mean, spread = moments
    return np.array([1, -mean], np.float32) / np.float32(
        max(1 - mean, spread / STRANGER_SPREAD, 1e-6)
    )
