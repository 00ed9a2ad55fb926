"""Follows a person from frame to frame, for search results, for pooling and for learning."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np


def _is_nearest(likeness: np.ndarray) -> np.ndarray:
    """(n, m): where none of a person's companions is more like someone in another frame."""
    return likeness == likeness.max(0, initial=-np.inf)


def mutual_best(likeness: np.ndarray, least: float) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns (k,) of the pairs in which each person is the other's best match."""
    rows = np.arange(len(likeness) if likeness.size else 0)
    columns = likeness.argmax(1) if likeness.size else rows
    rows = rows[(_is_nearest(likeness) & (likeness >= least))[rows, columns]]
    columns, first = np.unique(columns[rows], return_index=True)  # of rows that tie
    return rows[first], columns


def tracks_of(earlier: np.ndarray) -> np.ndarray:
    """Tracks (N,) numbered from 0, given each sighting's predecessor, or else its own row."""
    while ((first := earlier[earlier]) != earlier).any():
        earlier = first
    return np.unique(earlier, return_inverse=True)[1]


class Tracker(NamedTuple):
    """For N people, numbered in the order of their P pictures.

    Attributes:
        starts: (P + 1,) each picture's first person.
        likeness: For two pictures, how alike (n, m) their people are.
        is_near: Whether a person in the first of two pictures may be sought in the second.
        least: The likeness that makes two sightings one person.
    """

    starts: np.ndarray
    likeness: Callable[[int, int], np.ndarray]
    is_near: Callable[[int, int], bool]
    least: float

    def follow(
        self, row: int, step: int, wanted: np.ndarray, sure: float = np.inf
    ) -> Iterator[int]:
        """A person's next sightings. None is more like one of the person's companions.

        Args:
            row: The sighting to start from.
            step: 1 to go forward in time, and -1 to go back.
            wanted: (N,) adds to each sighting's likeness. One that is taken is set to -inf.
            sure: A sighting that is wanted this much is taken whatever its likeness.
        """
        last = int(np.searchsorted(self.starts, row, 'right')) - 1
        for other in range(last + step, len(self.starts) - 1 if step > 0 else -1, step):
            if not self.is_near(last, other):
                return
            people = wanted[self.starts[other] : self.starts[other + 1]]
            table, place = self.likeness(last, other), row - self.starts[last]
            own, is_nearest = table[place], _is_nearest(table)[place]
            fits = (is_nearest & (own >= self.least)) | (people >= sure)
            merit = np.where(fits, people + np.where(is_nearest, own, 0), -np.inf)
            if merit.max(initial=-np.inf) > -np.inf:
                row, last = int(self.starts[other] + merit.argmax()), other
                wanted[row] = -np.inf
                yield row
