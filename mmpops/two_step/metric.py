"""How two descriptions are compared. Each step is a linear map, fitted in closed form."""

from typing import NamedTuple

import numpy as np

from mmpops.two_step import colour
from mmpops.vectors import spread_of, unit

WIDTH = 128
FEWEST_TO_FIT = 150  # sightings
_PLAIN_SHARE = 0.25
_WHITENING = 0.15  # the power of a direction's variance that it is divided by
_SAMPLE = 1000


class Metric(NamedTuple):
    """From centred descriptions, which are the embedder's output and then the colours.

    Attributes:
        network, colours: (C, d) and (colour.WIDTH, d) onto each cue's main directions.
        share: Of the colours in a similarity.
        joint: (2 d, WIDTH) damps the directions in which one person varies.
    """

    network: np.ndarray
    colours: np.ndarray
    share: float
    joint: np.ndarray

    @classmethod
    def plain(cls, width: int) -> 'Metric':
        """Needs no data, and keeps the descriptions' ``width``."""
        maps = (np.eye(n, dtype=np.float32) for n in (width - colour.WIDTH, colour.WIDTH, width))
        return cls(next(maps), next(maps), _PLAIN_SHARE, next(maps))

    @classmethod
    def principal(
        cls, centred: np.ndarray, pictures: np.ndarray, new_people: float, width: int = WIDTH
    ) -> 'Metric':
        """Needs no identities.

        Args:
            centred, pictures: Descriptions (N, D), and the picture (N,) of each.
            new_people: The ratio of people to sightings. If few return, best matches say little.
            width: Kept of each cue.
        """
        cues = _cues(centred)
        maps = [_main_directions(cue, width, _WHITENING) for cue in cues]
        network, colours = (_contrast(unit(cue @ own), pictures) for cue, own in zip(cues, maps))
        # The clearer the embedder tells people apart, the more harm the colours do.
        share = 1 / (1 + (network / max(1.2 * colours, 1e-6)) ** 4)
        most = np.interp(new_people, (0.45, 0.65), (0.5, _PLAIN_SHARE))
        joint = np.eye(sum(own.shape[1] for own in maps), dtype=np.float32)
        return cls(maps[0], maps[1], float(np.clip(share, 0.05, most)), joint)

    def __call__(self, centred: np.ndarray) -> np.ndarray:
        """(n, D) to embeddings of length 1."""
        return unit(self.joined(centred) @ self.joint)

    def joined(self, centred: np.ndarray) -> np.ndarray:
        """(n, 2 d) both cues, before the ``joint`` map."""
        network, colours = _cues(centred)
        cues = (1 - self.share, network @ self.network), (self.share, colours @ self.colours)
        return np.hstack([share**0.5 * unit(cue) for share, cue in cues])

    def damped(self, centred: np.ndarray, changes: np.ndarray, shrinkage: float) -> 'Metric':
        """This metric, followed by :func:`damping` for descriptions (N, D) and their changes."""
        return self._replace(joint=self.joint @ damping(self(centred), changes, shrinkage))


def damping(points: np.ndarray, changes: np.ndarray, shrinkage: float) -> np.ndarray:
    """(k, WIDTH at most): whitens within a person, and keeps what then tells people apart best.

    Args:
        points: (N, k) embeddings.
        changes: (M, k) differences between sightings of one person.
        shrinkage: Directions that hold less than this share of the change are hardly damped.
    """
    variances, directions = np.linalg.eigh(changes.T @ changes)
    shares = variances.clip(0) / max(variances.sum(), 1e-12)
    whitening = directions / np.sqrt(shares + shrinkage)
    return (whitening @ _main_directions(points @ whitening, WIDTH, 0)).astype(np.float32)


def _cues(descriptions: np.ndarray) -> list[np.ndarray]:
    return np.split(descriptions, [-colour.WIDTH], 1)


def _main_directions(points: np.ndarray, width: int, power: float) -> np.ndarray:
    """(C, width at most), each divided by this power of its share of the variance."""
    variances, directions = np.linalg.eigh(points.T @ points)
    variances, directions = variances[::-1][:width].clip(0), directions[:, ::-1][:, :width]
    shares = variances / max(variances.sum(), 1e-12)
    return (directions / (shares + 1e-3) ** power).astype(np.float32)


def _contrast(embeddings: np.ndarray, pictures: np.ndarray) -> float:
    """How far a sighting's best match stands out from strangers, in units of their spread."""
    step = 1 + len(embeddings) // _SAMPLE
    similarities = embeddings[::step] @ embeddings.T
    best = np.where(pictures[::step, None] == pictures, 0, similarities).max(1)
    return float(best.mean()) / max(spread_of(similarities[::4, ::step]), 1e-6)
