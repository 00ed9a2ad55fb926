"""One scale for the similarities of all banks: strangers score 0, and a perfect copy 1."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import cv2
import numpy as np

from mmpops.boxes import pairs_in_scenes

STRANGER_SPREAD = 0.22
UNFITTED = (0.0, 0.15)
_PAIRS_TO_OUTWEIGH_TRAINING = 8
_PEOPLE, _PAIRS = 2000, 8000
_VALUES_A_PIECE = 2**18  # with more, BLAS starts threads of its own, and is ten times slower
_PIECES_A_THREAD = 64


class Space(NamedTuple):
    """The people of a gallery whose pictures took one route, and so can be compared.

    Attributes:
        rows: (n,) their places in the gallery.
        embeddings: (n, C) float32 or float16.
        calibration: (2,) from :func:`calibrate`.
    """

    rows: np.ndarray
    embeddings: np.ndarray
    calibration: np.ndarray


def compare(spaces: Sequence[Space], queries: np.ndarray) -> np.ndarray:
    """Similarities (Q, N) to a gallery, of queries (Q, spaces, C) as each space embeds them."""
    result = np.empty((len(queries), sum(len(space.rows) for space in spaces)), np.float32)
    for (rows, embeddings, (factor, offset)), own in zip(spaces, queries.swapaxes(0, 1)):
        products = _dot(factor * own.astype(np.float32), embeddings)
        result[:, rows if len(spaces) > 1 else slice(None)] = products + offset
    return result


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


def _dot(queries: np.ndarray, embeddings: np.ndarray) -> np.ndarray:
    """(Q, C) by (n, C). OpenCV widens float16, in pieces, many times as fast as NumPy does."""
    if embeddings.dtype != np.float16 or embeddings.size <= _VALUES_A_PIECE:
        return queries @ embeddings.T
    products = np.empty((len(queries), len(embeddings)), np.float32)
    starts = range(0, len(embeddings), _VALUES_A_PIECE // embeddings.shape[1])

    def multiply(first: int) -> None:
        for start in starts[first : first + _PIECES_A_THREAD]:
            piece = slice(start, start + starts.step)
            products[:, piece] = queries @ _widened(embeddings[piece]).T

    with ThreadPoolExecutor() as pool:
        list(pool.map(multiply, range(0, len(starts), _PIECES_A_THREAD)))
    return products


def _widened(half: np.ndarray) -> np.ndarray:
    if hasattr(cv2, 'convertFp16'):  # OpenCV 4
        return cv2.convertFp16(half.view(np.int16))
    return cv2.add(half, 0.0, dtype=cv2.CV_32F)  # type: ignore[call-overload]
