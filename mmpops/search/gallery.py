"""An index's embeddings in memory, and the ranking of a query against every one of them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch

from mmpops.evaluation.calibration import calibrate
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


class Space(NamedTuple):
    """The people whose pictures went through one bank, and were all familiar to it or all not."""

    bank: str
    rows: np.ndarray
    embeddings: np.ndarray
    calibration: np.ndarray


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
        self.spaces, self.heights, first = {}, {}, 0
        for kind in np.unique(kinds[counts > 0]):
            rows, bank = np.flatnonzero(kinds[self.picture_of] == kind), banks[kind // 2]
            own, first = embeddings[first : first + len(rows)], first + len(rows)
            calibration = calibrate(own, self.picture_of[rows], priors[bank])
            self.spaces[kind] = Space(bank, rows, own, calibration)
            heights = pictures['height'][pictures['bank'] == kind // 2]
            self.heights[bank] = float(np.nanmedian(heights))

    def similarities(self, query: Mapping[str, np.ndarray]) -> np.ndarray:
        """(N,) calibrated, given the query's embedding (C,) under each bank."""
        similarities = np.empty(len(self.picture_of), np.float32)
        for bank, rows, embeddings, (factor, offset) in self.spaces.values():
            similarities[rows] = factor * _dot(embeddings, query[bank]) + offset
        return similarities

    def rank(
        self,
        query: Mapping[str, np.ndarray],
        top: int,
        threshold: float,
        sources: Sequence[int] | None = None,
    ) -> list[Hit]:
        """The ``top`` appearances, best first. A sighting belongs to one appearance at most."""
        left = self.similarities(query)
        if sources is not None:
            left[~np.isin(self.pictures['source'], sources)[self.picture_of]] = -np.inf
        hits: list[Hit] = []
        while len(hits) < top and len(left) and left.max() > -np.inf:
            for row in torch.from_numpy(left).topk(min(len(left), top + _CANDIDATES))[1].tolist():
                if left[row] > -np.inf and len(hits) < top:
                    hits.append(self._take_appearance(left, row, threshold))
        return hits

    def _take_appearance(self, left: np.ndarray, row: int, threshold: float) -> Hit:
        """Strike a sighting from ``left``, with the same person in the frames around it."""
        picture, similarity = int(self.picture_of[row]), float(left[row])
        left[row] = -np.inf
        times = [float(self.pictures['time'][picture])]
        for step in (-1, 1):
            times += self._follow(left, row, step, threshold)
        number = row - int(self.starts[picture])
        return Hit(int(self.pictures['id'][picture]), number, similarity, min(times), max(times))

    def _follow(self, left: np.ndarray, row: int, step: int, threshold: float) -> Iterator[float]:
        """Frame by frame, take whoever is like the sighting before, or is a hit of the query."""
        sources, times = self.pictures['source'], self.pictures['time']
        last = int(self.picture_of[row])
        for other in range(last + step, len(times) if step > 0 else -1, step):
            reach = _NEXT_FRAME_SECONDS if other == last + step else _GAP_SECONDS
            if sources[other] != sources[last] or abs(times[other] - times[last]) > reach:
                return
            people = left[self.starts[other] : self.starts[other + 1]]
            alike = self._likeness(row, other)
            fits = np.where(
                (alike >= _SAME_PERSON) | (people >= threshold), people + alike, -np.inf
            )
            if fits.max(initial=-np.inf) > -np.inf:
                row, last = self.starts[other] + fits.argmax(), other
                left[row] = -np.inf
                yield float(times[other])

    def _likeness(self, row: int, picture: int) -> np.ndarray:
        """(n,) a person's similarity to those in a nearby picture.

        It is 0 for whoever is more like one of the person's companions, or in another space.
        """
        origin = self.picture_of[row]
        count = self.pictures['count'][picture]
        if not count or self._kinds[picture] != self._kinds[origin]:
            return np.zeros(count)
        _, rows, embeddings, (factor, offset) = self.spaces[self._kinds[picture]]
        before, after = (
            embeddings[slice(*np.searchsorted(rows, self.starts[p : p + 2]))].astype(np.float32)
            for p in (origin, picture)
        )
        similarities = factor * (before @ after.T) + offset
        own = similarities[row - self.starts[origin]]
        return own * (own == similarities.max(0))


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


def _dot(embeddings: np.ndarray, query: np.ndarray) -> np.ndarray:
    """Float16 (N, C) by (C,). The best are computed in float32, and the rest to about 0.001."""
    rows, vector = torch.from_numpy(embeddings), torch.tensor(query, dtype=torch.float32)
    if torch.__version__ < '2.6':  # which has no fast float16 product on the CPU
        return torch.cat([own.float() @ vector for own in rows.split(_CANDIDATES)]).numpy()
    products = torch.mv(rows, vector.half()).float()
    best = products.topk(min(len(rows), _CANDIDATES), sorted=False).indices
    products[best] = rows[best].float() @ vector
    return products.numpy()
