"""Follows a person from frame to frame, for search results and for learning without labels."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np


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
            table = self.likeness(last, other)
            own = table[row - self.starts[last]]
            is_nearest = own == table.max(0)
            fits = (is_nearest & (own >= self.least)) | (people >= sure)
            merit = np.where(fits, people + np.where(is_nearest, own, 0), -np.inf)
            if merit.max(initial=-np.inf) > -np.inf:
                row, last = int(self.starts[other] + merit.argmax()), other
                wanted[row] = -np.inf
                yield row
