"""The probability that a result is the person who was asked for, and a word for it.

A similarity alone says little. It is weighed against the best similarities of other people, which
rise with the size of the gallery and with how common the query's clothes are.
"""

import math
from collections.abc import Sequence
from functools import cache
from typing import Literal, NamedTuple

import numpy as np

from mmpops.runtime.spaces import Space

Verdict = Literal['likely', 'possible', 'unlikely']

POSSIBLE = 0.15
# The least probability of a likely result, for a strong and a weak space.
_WEAKNESS, _LIKELY = (0.1, 0.3), (0.7, 0.8)
_CANDIDATES, _RIVALS = 4096, 4
_ONE_PERSON = 0.3  # the similarity of two results that may be
_MOST_WEAKNESS = 0.5
_BEND = 0.55  # above this, a similarity adds less


class _Weights(NamedTuple):
    """Of a logistic model, for queries of whom half are in the gallery."""

    bias: float
    similarity: float
    above_bend: float
    weakness: float
    weak_similarity: float
    log_size: float
    first_rival: float
    last_rival: float


_SAME_CAMERA = _Weights(-3.4, 12.5, -5.5, 0.8, -2.7, 0, -5.5, -1)
_OTHER_CAMERA = _Weights(-5, 17.3, -6.8, 7, -18.3, -0.22, -4, -2.3)


class Judge:
    """For one query.

    Args:
        similarities: (N,) to everyone in the gallery. It keeps a copy.
        same_camera: (N,) who was seen by the query's own camera.
        spaces: Of the gallery.
    """

    def __init__(
        self, similarities: np.ndarray, same_camera: np.ndarray, spaces: Sequence[Space]
    ) -> None:
        self._similarities, self._same_camera = similarities.copy(), same_camera
        self._spaces, self._context = spaces, cache(self._context_of)

    def __call__(self, row: int, weakness: float) -> tuple[float, Verdict]:
        """For one person of the gallery, whose space has this weakness."""
        is_same, own = bool(self._same_camera[row]), float(self._similarities[row])
        weakness = min(weakness, _MOST_WEAKNESS)
        evidence = 1, own, max(0, own - _BEND), weakness, weakness * own, *self._context(is_same)
        logit = np.dot(_SAME_CAMERA if is_same else _OTHER_CAMERA, evidence)
        probability = 0.5 + 0.5 * math.tanh(logit / 2)
        if probability >= np.interp(weakness, _WEAKNESS, _LIKELY):
            return probability, 'likely'
        return probability, 'possible' if probability >= POSSIBLE else 'unlikely'

    def _context_of(self, is_same: bool) -> tuple[float, float, float]:
        """The logarithm of the number of people on that side, and the first and last rival."""
        among = self._same_camera == is_same
        similarities, count = np.where(among, self._similarities, -np.inf), int(among.sum())
        rows = np.sort(np.argpartition(similarities, -min(count, _CANDIDATES))[-_CANDIDATES:])
        rows = rows[among[rows]]
        floor = min(_ONE_PERSON, similarities[rows].min()) if count > len(rows) else 0
        found = best_people(self._similarities[rows], rows, self._spaces, 1 + _RIVALS)
        _, first, *_, last = found + [float(floor)] * (1 + _RIVALS - len(found))
        return math.log(count), first, last


def best_people(
    similarities: np.ndarray, rows: np.ndarray, spaces: Sequence[Space], count: int
) -> list[float]:
    """The best similarities of up to ``count`` different people, among some of a gallery's rows."""
    people = []
    for space in spaces:
        places = np.searchsorted(space.rows, rows).clip(0, len(space.rows) - 1)
        is_member = space.rows[places] == rows
        left, embeddings = similarities[is_member], space.embeddings[places[is_member]]
        embeddings, (factor, offset) = embeddings.astype(np.float32), space.calibration
        for _ in range(count):
            if left.max(initial=-np.inf) == -np.inf:
                break
            people.append(float(left[best := left.argmax()]))
            left[factor * (embeddings @ embeddings[best]) + offset >= _ONE_PERSON] = -np.inf
            left[best] = -np.inf
    return sorted(people, reverse=True)[:count]
