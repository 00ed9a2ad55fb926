"""What all people in one camera have in common: its light, angle, sharpness and background."""

from typing import NamedTuple

import numpy as np

from mmpops.runtime.spaces import Sightings
from mmpops.vectors import groups_of, in_runs

_SAMPLE = 512  # sightings of a camera
_PEOPLE_FOR_HALF_TRUST = 25
_SAME_PERSON = 0.5  # of the squared distance between two strangers
_LIKENESS_UNCENTRED = 0.45  # of strangers, once only drawn people's mean is taken away


class Usual(NamedTuple):
    """Of drawn people, who stand in where a gallery has hardly anyone.

    Attributes:
        mean: (D,) of their descriptions.
        distance: The mean squared distance between two of them.
    """

    mean: np.ndarray
    distance: float


class Cameras(NamedTuple):
    """K cameras.

    Attributes:
        numbers: (K,) ascending.
        means: (K, D) of their descriptions. A person who stays long counts once.
        people: (K,) roughly how many different people each has seen.
        distance: The mean squared distance between two strangers in one camera.
    """

    numbers: np.ndarray
    means: np.ndarray
    people: np.ndarray
    distance: float
    usual: Usual | None = None

    @classmethod
    def of(cls, seen: Sightings, usual: Usual | None = None) -> 'Cameras':
        """Of at least one sighting."""
        groups = groups_of(seen.cameras)
        samples = [rows[in_runs(len(rows), _SAMPLE)] for rows in groups]
        distance = _stranger_distance(seen, samples, usual.distance if usual else 0)
        means, people = [], []
        for rows, sample in zip(groups, samples):
            own, skipped = seen.embeddings[sample].astype(np.float32), len(rows) / len(sample)
            repeats = (_squared_distances(own) <= _SAME_PERSON * distance).sum(1).clip(1) - 1
            shares = skipped / (1 + skipped * repeats)
            means.append(shares @ own / shares.sum())
            people.append(shares.sum())
        return cls(
            np.unique(seen.cameras), np.array(means, np.float32), np.array(people), distance, usual
        )

    def take(self, index: np.ndarray) -> 'Cameras':
        return Cameras(self.numbers[index], self.means[index], self.people[index], *self[3:])

    def overall(self, prior: np.ndarray | None = None) -> np.ndarray:
        """The mean (D,) of all cameras. With few people in them, it stays near the ``prior``."""
        mean = np.average(self.means, 0, self.people).astype(np.float32)
        if prior is not None:
            return prior + _trust(self.people.sum()) * (mean - prior)
        return mean + self._lack * (self.usual.mean - mean) if self.usual else mean

    @property
    def strangers(self) -> float:
        """The similarity that strangers keep after centring with no ``prior``."""
        return _LIKENESS_UNCENTRED * self._lack**2 if self.usual else 0

    @property
    def _lack(self) -> float:
        """1 for a single person, whose own mean would leave nothing of them."""
        return float(self.people.sum()) ** -2

    def centres(self, prior: np.ndarray | None = None) -> np.ndarray:
        """(K, D) to subtract from each camera's descriptions.

        The mean of a few people is their looks and not the camera's, so it is hardly used.
        """
        overall = self.overall(prior)
        return overall + _trust(self.people)[:, None] * (self.means - overall)

    def centred(self, seen: Sightings, prior: np.ndarray | None = None) -> np.ndarray:
        """(n, D) float32."""
        return seen.embeddings - self.centres(prior)[np.searchsorted(self.numbers, seen.cameras)]


def _trust(people: np.ndarray) -> np.ndarray:
    return (people**2 / (people**2 + _PEOPLE_FOR_HALF_TRUST**2)).astype(np.float32)


def _squared_distances(points: np.ndarray) -> np.ndarray:
    points = points - points.mean(0)
    lengths = np.square(points).sum(1)
    return lengths[:, None] + lengths - 2 * points @ points.T


def _stranger_distance(seen: Sightings, samples: list[np.ndarray], least: float) -> float:
    """From people who share a picture. Without any, the cameras' spread, but at ``least`` that."""
    first = np.flatnonzero(seen.pictures[1:] == seen.pictures[:-1])
    first = first[in_runs(len(first), 4 * _SAMPLE)]
    if len(first) >= 10:
        steps = seen.embeddings[first].astype(np.float32) - seen.embeddings[first + 1]
        return float(np.square(steps).sum(1).mean())
    spreads = [2 * seen.embeddings[rows].var(0, np.float32).sum() for rows in samples]
    return max(least, float(np.average(spreads, weights=[len(rows) - 0.99 for rows in samples])))
