"""Fits a gallery's descriptions to each other, so that all of its cameras can be compared."""

from collections.abc import Callable

import numpy as np

from mmpops.runtime.spaces import Sightings, Space
from mmpops.two_step.cameras import Cameras
from mmpops.two_step.metric import FEWEST_TO_FIT, Metric, damping
from mmpops.two_step.neighbours import likely_pairs, pooled
from mmpops.two_step.shard import Shard
from mmpops.vectors import groups_of, in_runs, unit

_SAMPLE, _RUN = 4096, 128  # sightings that the metric is fitted to
_BLOCK = 4096  # sightings that are pooled among each other
_SHRINKAGE, _SHRINKAGE_WITH_SHARD = 0.01, 0.05
_SHARD_SHARE, _SHARD_SHARE_ACROSS = 0.4, 0.7

Map = Callable[[np.ndarray], np.ndarray]


def fit_space(seen: Sightings, cameras: Cameras, domain: str, shard: Shard | None) -> Space:
    """Centre each camera, fit a metric beside the shard's, and pool each person's views."""
    learned = shard.cameras.mean(0) if shard else None
    centres, overall = cameras.centres(learned), cameras.overall(learned)
    sample = seen.take(in_runs(len(seen.cameras), _SAMPLE, _RUN))
    new_people = cameras.people.sum() / len(seen.cameras)
    embed, colour_share = _fitted(sample, cameras.centred(sample, learned), new_people, shard)

    embeddings = np.empty((len(seen.cameras), embed(centres[:1]).shape[1]), np.float16)
    for centre, people, rows in zip(centres, cameras.people, groups_of(seen.cameras)):
        for block in np.array_split(rows, -(-len(rows) // _BLOCK)):
            own = seen.take(block)
            embeddings[block] = pooled(embed(own.embeddings - centre), own, people / len(rows))

    elsewhere = (overall + learned) / 2 if shard and shard.across else overall
    centre_of = dict(zip(cameras.numbers.tolist(), centres))

    def place(queries: np.ndarray, own_cameras: np.ndarray) -> np.ndarray:
        return embed(queries - [centre_of.get(own, elsewhere) for own in own_cameras.tolist()])

    strangers = 0 if shard else cameras.strangers
    scale = np.array([1, -strangers], np.float32) / (1 - strangers)
    return Space(np.arange(len(embeddings)), embeddings, scale, domain, place, colour_share)


def _fitted(
    sample: Sightings, centred: np.ndarray, new_people: float, shard: Shard | None
) -> tuple[Map, float]:
    """From centred descriptions (n, D) to unit embeddings, and the colours' share in them."""
    is_enough = len(centred) >= FEWEST_TO_FIT
    own = Metric.plain(centred.shape[1])
    if is_enough:
        own = Metric.principal(centred, sample.pictures, new_people)
        own = own.damped(centred, _changes(own(centred), sample), _SHRINKAGE)
    if not shard:
        return own.__call__, own.share
    share = _SHARD_SHARE_ACROSS if shard.across else _SHARD_SHARE
    colour_share = share * shard.metric.share + (1 - share) * own.share

    def both(rows: np.ndarray) -> np.ndarray:
        return np.hstack([share**0.5 * shard.metric(rows), (1 - share) ** 0.5 * own(rows)])

    if not is_enough:
        return both, colour_share
    points = both(centred)
    joint = damping(points, _changes(points, sample), _SHRINKAGE_WITH_SHARD)
    return lambda rows: unit(both(rows) @ joint), colour_share


def _changes(points: np.ndarray, seen: Sightings) -> np.ndarray:
    first, second = likely_pairs(points, seen)
    return points[first] - points[second]
