"""An index's embeddings in memory, and the ranking of a query against every one of them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from mmpops.runtime.model import SearchModel
from mmpops.runtime.spaces import UNKNOWN_CAMERA, Sightings, Space, compare
from mmpops.runtime.tracking import Tracker
from mmpops.runtime.verdicts import Judge, Verdict
from mmpops.search.store import Store
from mmpops.storage.model_files import Fingerprint
from mmpops.vectors import unit

_CANDIDATES = 4096
_SAME_PERSON = 0.45  # the least similarity between sightings in neighbouring frames
_LIKE_THE_QUERY = 0.55  # an appearance goes on with such a sighting, whatever came before
_GAP_SECONDS, _NEXT_FRAME_SECONDS = 2.0, 15.0


class Probe(NamedTuple):
    """One picture of a person: an embedding (C,) under each bank, and its source if indexed."""

    embeddings: Mapping[str, np.ndarray]
    source: int | None = None


class Hit(NamedTuple):
    """The best sighting of an appearance, and the times of its first and last."""

    picture: int
    number: int
    similarity: float
    start: float
    end: float
    probability: float
    verdict: Verdict
    domain: str


def served_by(bank: str, saved: Fingerprint) -> str:
    """A pinned domain that is gone leaves its pictures to the route ``''``, if there is one."""
    return '' if bank not in saved.domains and '' in saved.domains else bank


class Gallery:
    """People are numbered in the order of source and time.

    Args:
        store: Inside a transaction.
        model: Whose embeddings the store holds.

    Attributes:
        heights: For each bank with people, their median height as the network saw them.
    """

    def __init__(self, store: Store, model: SearchModel) -> None:
        pictures = self.pictures = store.pictures(stored := list(store.banks()))
        banks = [served_by(name, model.fingerprint()) for name in stored]
        counts, kinds = pictures['count'], 2 * pictures['bank'] + pictures['unfamiliar']
        self.starts = np.append(0, counts.cumsum())
        self.picture_of = np.repeat(np.arange(len(pictures)), counts)
        self._camera_of = store.footage.cameras()
        cameras = np.array([self._camera_of[own] for own in pictures['source'].tolist()], np.int32)
        self._cameras = cameras[self.picture_of]
        embeddings = _embeddings_by_kind(store, pictures, kinds, model.embedding_width)
        self.spaces: list[Space] = []
        self.heights, self._banks, first = {}, [], 0
        self._space_of = np.zeros(len(pictures), int)
        for kind in np.unique(kinds[counts > 0]).tolist():
            rows, bank = np.flatnonzero(kinds[self.picture_of] == kind), banks[kind // 2]
            own, first = embeddings[first : first + len(rows)], first + len(rows)
            shown = self.picture_of[rows]
            seen = Sightings(own, shown, cameras[shown], pictures['time'][shown])
            for space in model.spaces(bank, seen):
                self._space_of[shown[space.rows]] = len(self.spaces)
                self.spaces.append(space._replace(rows=rows[space.rows]))
                self._banks.append(bank)
            heights = pictures['height'][pictures['bank'] == kind // 2]
            self.heights[bank] = float(np.nanmedian(heights))
        self._tracker = Tracker(self.starts, self._likeness, self._is_near, _SAME_PERSON)

    def rank(
        self,
        probes: Sequence[Probe],
        top: int,
        threshold: float | None = None,
        sources: Sequence[int] | None = None,
    ) -> list[Hit]:
        """One person's ``top`` appearances, best first. A sighting is in one of them at most."""
        if not self.spaces:
            return []
        left, judge = self.compare(probes)
        if sources is not None:
            left[~np.isin(self.pictures['source'], sources)[self.picture_of]] = -np.inf
        sure, hits = _LIKE_THE_QUERY if threshold is None else threshold, list[Hit]()
        while len(hits) < top and left.max() > -np.inf:
            best = np.argpartition(left, -min(len(left), top + _CANDIDATES))[-top - _CANDIDATES :]
            for row in best[np.argsort(-left[best])].tolist():
                if left[row] > -np.inf and len(hits) < top:
                    hits.append(self._take_appearance(left, row, sure, judge))
        return hits

    def compare(self, probes: Sequence[Probe]) -> tuple[np.ndarray, Judge]:
        """Everyone's similarity (N,) to the mean of the probes, and what it is worth."""
        cameras = np.array([self._camera_of.get(own.source or 0, UNKNOWN_CAMERA) for own in probes])
        queries = []
        for space, bank in zip(self.spaces, self._banks):
            placed = space.place(np.array([own.embeddings[bank] for own in probes]), cameras)
            length = np.linalg.norm(placed, axis=1).mean()
            queries.append(length * unit(placed.mean(0, keepdims=True)))
        (similarities,) = compare(self.spaces, queries)
        same_camera = np.logical_or.reduce([self._cameras == own for own in cameras.tolist()])
        return similarities, Judge(similarities, same_camera, self.spaces)

    def _take_appearance(self, left: np.ndarray, row: int, sure: float, judge: Judge) -> Hit:
        """Strike a sighting from ``left``, with the same person in the frames around it."""
        picture, similarity = int(self.picture_of[row]), float(left[row])
        left[row] = -np.inf
        rows = [other for step in (-1, 1) for other in self._tracker.follow(row, step, left, sure)]
        times = self.pictures['time'][self.picture_of[[row, *rows]]].tolist()
        space = self.spaces[self._space_of[picture]]
        return Hit(
            int(self.pictures['id'][picture]),
            row - int(self.starts[picture]),
            similarity,
            min(times),
            max(times),
            *judge(row, space.weakness),
            space.domain,
        )

    def _is_near(self, last: int, other: int) -> bool:
        sources, times = self.pictures['source'], self.pictures['time']
        reach = _NEXT_FRAME_SECONDS if abs(other - last) == 1 else _GAP_SECONDS
        return bool(sources[other] == sources[last] and abs(times[other] - times[last]) <= reach)

    def _likeness(self, first: int, second: int) -> np.ndarray:
        """(n, m) of the people in two pictures. Those in different spaces are strangers."""
        counts = self.pictures['count'][[first, second]]
        if self._space_of[first] != self._space_of[second] or not counts.all():
            return np.zeros(counts)
        rows, embeddings, (factor, offset), *_ = self.spaces[self._space_of[first]]
        before, after = (
            embeddings[slice(*np.searchsorted(rows, self.starts[p : p + 2]))].astype(np.float32)
            for p in (first, second)
        )
        return factor * (before @ after.T) + offset


def _embeddings_by_kind(
    store: Store, pictures: np.ndarray, kinds: np.ndarray, width: int
) -> np.ndarray:
    """(N, width) float16, with the people of each kind of picture together."""
    order = np.argsort(kinds, kind='stable')
    sizes = 2 * width * pictures['count'][order]
    places = dict(zip(pictures['id'][order].tolist(), (sizes.cumsum() - sizes).tolist()))
    buffer = np.empty(sizes.sum(), np.uint8)
    for picture, content in store.embeddings():
        buffer.data[places[picture] : places[picture] + len(content)] = content
    return buffer.view('<f2').reshape(-1, width)
