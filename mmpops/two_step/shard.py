"""What a two-step model keeps of a domain: its cameras' statistics, a metric, and any prompts."""

from collections.abc import Iterator, Mapping
from itertools import product
from typing import NamedTuple

import numpy as np

from mmpops.evaluation.precision import precision_sum
from mmpops.runtime.spaces import Sightings
from mmpops.two_step.cameras import Cameras
from mmpops.two_step.metric import Metric, damping
from mmpops.vectors import groups_of, in_runs, unit

_CUE_WIDTH = 256
_SHRINKAGE = 0.01
_SHARES, _SHRINKAGES = (0.05, 0.15, 0.3, 0.45, 0.6), (0.03, 0.01, 0.003, 0.001)
FEWEST_ACROSS = 30  # identities in several cameras
_QUERIES, _GALLERY = 300, 6000
_FAMILIAR = 0.1  # the squared distance of two cameras' means, in that of two strangers


class Shard(NamedTuple):
    """K cameras, and how their people are compared.

    Attributes:
        cameras: (K, D) the mean description in each.
        across: Whether labels showed the same people in several cameras. Such a metric helps in
            other places too.
        prompts: Those with which the embedder gave the descriptions, if any.
    """

    cameras: np.ndarray
    metric: Metric
    across: bool
    prompts: np.ndarray | None = None

    @classmethod
    def fit(cls, seen: Sightings, identities: np.ndarray, labelled: bool) -> 'Shard':
        """``identities`` (N,) are negative where unknown, and mere guesses unless ``labelled``."""
        cameras = Cameras.of(seen)
        new_people = cameras.people.sum() / len(identities)
        metric = Metric.principal(cameras.centred(seen), seen.pictures, new_people, _CUE_WIDTH)
        known = np.flatnonzero(identities >= 0)
        # The cameras' own looks stay in, so that the metric damps them for a query from anywhere.
        centred, places = seen.embeddings[known] - cameras.overall(), seen.cameras[known]
        people = np.unique(identities[known], return_inverse=True)[1]
        travellers = sum(np.ptp(places[rows]) > 0 for rows in groups_of(people))
        across, shrinkage = bool(labelled and travellers >= FEWEST_ACROSS), _SHRINKAGE
        if across:
            _, share, shrinkage = max(_trials(metric, centred, people, places))
            metric = metric._replace(share=share)
        metric = metric.damped(centred, _deviations(metric(centred), people), shrinkage)
        return cls(cameras.centres(), metric, across)

    def has_prompts(self, prompts: np.ndarray | None) -> bool:
        if self.prompts is None or prompts is None:
            return self.prompts is prompts
        return np.array_equal(self.prompts, prompts)

    def to_arrays(self) -> dict[str, np.ndarray]:
        parts = dict(self.metric._asdict(), cameras=self.cameras, across=self.across)
        parts |= {} if self.prompts is None else dict(prompts=self.prompts)
        return {name: np.array(part, np.float32, order='C') for name, part in parts.items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> 'Shard':
        share = arrays['share'].item()
        metric = Metric(arrays['network'], arrays['colours'], share, arrays['joint'])
        return cls(arrays['cameras'], metric, bool(arrays['across']), arrays.get('prompts'))


def choose_shards(shards: Mapping[str, Shard], cameras: Cameras) -> list[str]:
    """For each camera, the domain that has one like it.

    A camera that is like none takes the first domain that was learned ``across``, or else ``''``.
    """
    fallback = next((name for name, shard in shards.items() if shard.across), '')
    centres, names = cameras.centres(), [fallback, *shards]
    chance = 1 / cameras.people.sum()  # the mean of few people is off by their own looks
    distances = [np.full(len(centres), (_FAMILIAR + chance) * cameras.distance)]
    for shard in shards.values():
        distances.append(np.min([np.square(centres - own).sum(1) for own in shard.cameras], 0))
    return [names[number] for number in np.argmin(distances, 0)]


def _deviations(points: np.ndarray, people: np.ndarray) -> np.ndarray:
    """(N, k) from each person's own mean."""
    deviations = points.copy()
    for rows in groups_of(people):
        deviations[rows] -= points[rows].mean(0)
    return deviations


def _trials(
    metric: Metric, centred: np.ndarray, people: np.ndarray, cameras: np.ndarray
) -> Iterator[tuple[float, float, float]]:
    """The score of each share and shrinkage, fitted on half of the people and tried on the rest."""
    halves = [np.flatnonzero(people % 2 == side) for side in (0, 1)]
    for share in _SHARES:
        points = metric._replace(share=share).joined(centred)
        changes, scores = _deviations(points, people), dict.fromkeys(_SHRINKAGES, 0.0)
        for shrinkage, (fitted, tried) in product(_SHRINKAGES, (halves, halves[::-1])):
            joint, tried = damping(points[fitted], changes[fitted], shrinkage), tried[:_GALLERY]
            scores[shrinkage] += mean_ap(unit(points[tried] @ joint), people[tried], cameras[tried])
        yield from ((score, share, shrinkage) for shrinkage, score in scores.items())


def mean_ap(embeddings: np.ndarray, people: np.ndarray, cameras: np.ndarray) -> float:
    """Of searches in the other cameras. A query with no match there scores 0."""
    queries, total = in_runs(len(people), _QUERIES), 0.0
    for query, similarities in zip(queries, embeddings[queries] @ embeddings.T):
        elsewhere = cameras != cameras[query]
        if len(hits := similarities[elsewhere & (people == people[query])]):
            total += precision_sum(hits, similarities[elsewhere])[0] / len(hits)
    return total / len(queries)
