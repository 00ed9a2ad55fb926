"""An index's embeddings in memory, and the ranking of a query against every one of them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from mmpops.runtime.spaces import Space, calibrate, compare
from mmpops.runtime.tracking import Tracker
from mmpops.search.store import Store

_CANDIDATES = 4096
_SAME_PERSON = 0.45  # the least similarity between sightings in neighbouring frames
_GAP_SECONDS, _NEXT_FRAME_SECONDS = 2.0, 15.0


class Hit(NamedTuple):
    """The best sighting of an appearance, and the times of its first and last."""

    picture: int
    number: int
    similarity: float
    start: float
    end: float


class Gallery:
    """People are numbered in the order of source and time.

    Args:
        store: Inside a transaction.
        width: Of an embedding.
        priors: For each bank in use, the mean and spread of strangers in training.

    Attributes:
        heights: For each bank with people, their median height as the network saw them.
    """

    def __init__(self, store: Store, width: int, priors: Mapping[str, Sequence[float]]) -> None:
        banks = list(priors)
        pictures = self.pictures = store.pictures(banks)
        counts = pictures['count']
        self.starts = np.append(0, counts.cumsum())
        self.picture_of = np.repeat(np.arange(len(pictures)), counts)
        kinds = self._kinds = 2 * pictures['bank'] + pictures['unfamiliar']
        embeddings = _embeddings_by_kind(store, pictures, kinds, width)
        self.spaces: dict[int, Space] = {}
        self.heights, self.banks, first = {}, banks, 0
        for kind in np.unique(kinds[counts > 0]).tolist():
            rows, bank = np.flatnonzero(kinds[self.picture_of] == kind), banks[kind // 2]
            own, first = embeddings[first : first + len(rows)], first + len(rows)
            self.spaces[kind] = Space(
                rows, own, calibrate(own, self.picture_of[rows], priors[bank])
            )
            heights = pictures['height'][pictures['bank'] == kind // 2]
            self.heights[bank] = float(np.nanmedian(heights))
        self._tracker = Tracker(self.starts, self._likeness, self._is_near, _SAME_PERSON)

    def rank(
        self,
        query: Mapping[str, np.ndarray],
        top: int,
        threshold: float,
        sources: Sequence[int] | None = None,
    ) -> list[Hit]:
        """The ``top`` appearances, best first. A sighting belongs to one appearance at most.

        ``query`` has the person's embedding (C,) under each bank.
        """
        by_space = np.array([[query[self.banks[kind // 2]] for kind in self.spaces]])
        (left,) = compare(list(self.spaces.values()), by_space)
        if sources is not None:
            left[~np.isin(self.pictures['source'], sources)[self.picture_of]] = -np.inf
        hits: list[Hit] = []
        while len(hits) < top and len(left) and left.max() > -np.inf:
            best = np.argpartition(left, -min(len(left), top + _CANDIDATES))[-top - _CANDIDATES :]
            for row in best[np.argsort(-left[best])].tolist():
                if left[row] > -np.inf and len(hits) < top:
                    hits.append(self._take_appearance(left, row, threshold))
        return hits

    def _take_appearance(self, left: np.ndarray, row: int, threshold: float) -> Hit:
        """Strike a sighting from ``left``, with the same person in the frames around it."""
        picture, similarity = int(self.picture_of[row]), float(left[row])
        left[row] = -np.inf
        rows = [
            other for step in (-1, 1) for other in self._tracker.follow(row, step, left, threshold)
        ]
        times = self.pictures['time'][self.picture_of[[row, *rows]]].tolist()
        number = row - int(self.starts[picture])
        return Hit(int(self.pictures['id'][picture]), number, similarity, min(times), max(times))

    def _is_near(self, last: int, other: int) -> bool:
        sources, times = self.pictures['source'], self.pictures['time']
        reach = _NEXT_FRAME_SECONDS if abs(other - last) == 1 else _GAP_SECONDS
        return bool(sources[other] == sources[last] and abs(times[other] - times[last]) <= reach)

    def _likeness(self, first: int, second: int) -> np.ndarray:
        """(n, m) of the people in two pictures. Those in different spaces are strangers."""
        if self._kinds[first] != self._kinds[second]:
            return np.zeros(self.pictures['count'][[first, second]])
        rows, embeddings, (factor, offset) = self.spaces[self._kinds[first]]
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
