"""Sightings that are most likely one person, found without labels."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from scipy import sparse

from mmpops.runtime.spaces import Sightings
from mmpops.runtime.tracking import mutual_best, tracks_of
from mmpops.vectors import unit

_NEIGHBOURS = 10
_SAME_IN_ONE_CAMERA = 0.6
_SAME_IN_NEXT_FRAME = 0.45
# The similarity from which a neighbour counts rises with the share of sightings that are of a new
# person: where nobody returns, every neighbour is a look-alike.
_NEW_PEOPLE, _UNSURE, _RAMP = (0.25, 0.6), (0.45, 0.7), 0.2
_TRACK_GAP_SECONDS = 2.0


def likely_pairs(embeddings: np.ndarray, seen: Sightings) -> tuple[np.ndarray, np.ndarray]:
    """The rows (M,) and (M,) of close mutual neighbours, and of those across cameras."""
    similarities = _similarities(embeddings, seen.pictures)
    linked = _mutual_neighbours(similarities, 2) > _SAME_IN_ONE_CAMERA
    if np.ptp(seen.cameras):
        similarities[seen.cameras[:, None] == seen.cameras] = -1
        linked += _mutual_neighbours(similarities, 1) > 0
    return sparse.triu(linked).nonzero()


def pooled(embeddings: np.ndarray, seen: Sightings, new_people: float) -> np.ndarray:
    """One camera's embeddings (n, C), each joined with its track and its sure neighbours.

    One view of a person is noisy, and several together are much less so. ``new_people`` is
    the camera's ratio of people to sightings.
    """
    similarities, count = _similarities(embeddings, seen.pictures), len(embeddings)
    weights = _mutual_neighbours(similarities, _NEIGHBOURS)
    unsure = float(np.interp(new_people, _NEW_PEOPLE, _UNSURE))
    weights.data = ((weights.data - unsure) / _RAMP).clip(0, 1)
    earlier = np.arange(count)
    for before, after in _successive_frames(seen):
        first, second = mutual_best(similarities[before, after], _SAME_IN_NEXT_FRAME)
        earlier[after.start + second] = before.start + first
    members = sparse.csr_matrix((np.ones(count, np.float32), (tracks_of(earlier), range(count))))
    embeddings = unit(embeddings + weights @ embeddings)
    return unit(embeddings + members.T @ unit(members @ embeddings))


def _similarities(embeddings: np.ndarray, pictures: np.ndarray) -> np.ndarray:
    """(n, n). Two people in one picture are never the same."""
    similarities = embeddings @ embeddings.T
    similarities[pictures[:, None] == pictures] = -1
    return similarities


def _mutual_neighbours(similarities: np.ndarray, count: int) -> sparse.csr_matrix:
    """The positive similarities of pairs that are among each other's ``count`` nearest."""
    count = min(count, len(similarities))
    least = np.partition(similarities, -count, 1)[:, -count].clip(1e-6)
    rows, columns = np.divmod(np.flatnonzero(similarities >= least[:, None]), len(least))
    nearest = sparse.csr_matrix((similarities[rows, columns], (rows, columns)), similarities.shape)
    return nearest.minimum(nearest.T)


def _successive_frames(seen: Sightings) -> Iterator[tuple[slice, slice]]:
    starts = [0, *(np.flatnonzero(np.diff(seen.pictures)) + 1).tolist(), len(seen.pictures)]
    for before, after in pairwise(slice(*ends) for ends in pairwise(starts)):
        if 0 < seen.times[after.start] - seen.times[before.start] <= _TRACK_GAP_SECONDS:
            yield before, after
