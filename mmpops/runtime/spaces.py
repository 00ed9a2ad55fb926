"""One scale for the similarities of all banks: strangers score 0, and a perfect copy 1."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import cv2
import numpy as np

from mmpops.boxes import pairs_in_scenes

STRANGER_SPREAD = 0.22
UNFITTED = (0.0, 0.15)
PLAIN = np.array([1, 0], np.float32)
UNKNOWN_CAMERA = -1
_PAIRS_TO_OUTWEIGH_TRAINING = 8
_PEOPLE, _PAIRS = 2000, 8000
_VALUES_A_PIECE = 2**18  # with more, BLAS starts threads of its own, and is ten times slower
_PIECES_A_THREAD = 64


class Sightings(NamedTuple):
    """n people in a gallery, in the order of their pictures.

    Attributes:
        embeddings: (n, C) float32 or float16, as the model found them.
        pictures, cameras: (n,) numbers. Those of the pictures ascend.
        times: (n,) in seconds, and NaN outside video.
    """

    embeddings: np.ndarray
    pictures: np.ndarray
    cameras: np.ndarray
    times: np.ndarray

    def take(self, index: np.ndarray) -> 'Sightings':
        return Sightings(*(part[index] for part in self))


class Space(NamedTuple):
    """The people of a gallery who can be compared directly.

    Attributes:
        rows: (n,) their places in the gallery, ascending.
        embeddings: (n, C) float32 or float16.
        calibration: (2,) a factor and an offset for the dot product.
        domain: Whose shard is used.
        place: Brings the embeddings (Q, D) of queries into the space, given their cameras (Q,).
        weakness: From 0 to 1, how easily it takes people who are dressed alike for each other.
    """

    rows: np.ndarray
    embeddings: np.ndarray
    calibration: np.ndarray
    domain: str = ''
    place: Callable[[np.ndarray, np.ndarray], np.ndarray] = lambda queries, _: queries
    weakness: float = 0.4


def calibrated(domain: str, seen: Sightings, prior: Sequence[float]) -> list[Space]:
    """One space that keeps the embeddings as they are, and only scales their similarities."""
    calibration = calibrate(seen.embeddings, seen.pictures, prior)
    return [Space(np.arange(len(seen.pictures)), seen.embeddings, calibration, domain)]


def compare(spaces: Sequence[Space], queries: Sequence[np.ndarray]) -> np.ndarray:
    """Similarities (Q, N) to a gallery, of the queries (Q, C) as each space has placed them."""
    result = np.empty((len(queries[0]), sum(len(space.rows) for space in spaces)), np.float32)
    for (rows, embeddings, (factor, offset), *_), own in zip(spaces, queries):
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
