"""A detector, an embedder and their shards, as a ``SearchModel``."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from mmpops.errors import InputError
from mmpops.media.images import cut_out
from mmpops.runtime.driver import batches
from mmpops.runtime.model import Found, Route, Routes, routes_for
from mmpops.runtime.peers import Peers
from mmpops.runtime.spaces import UNFITTED, Sightings, Space, calibrated
from mmpops.storage.model_files import UNPINNED, Fingerprint
from mmpops.two_step.cameras import Cameras, Usual
from mmpops.two_step.colour import colour_bands
from mmpops.two_step.gallery import fit_space
from mmpops.two_step.networks import Detector, Embed, Embedder, Promptable
from mmpops.two_step.shard import Shard, choose_shards
from mmpops.two_step.tiles import SMALLEST, find_people
from mmpops.vectors import unit

_CROPS_AT_ONCE = 32
_COLOUR_SHARE = 0.2  # for whoever compares descriptions as they are
_FILLS = 0.6  # the least share of a picture that a person covers who fills it


@dataclass
class TwoStepModel:
    """Its embeddings are descriptions. A camera's shard is chosen later, in :meth:`spaces`.

    So that all cameras can be compared, pictures share one route unless a domain is pinned. That
    is ``''``, or ``NAME+`` if the first domain has prompts: those, with any shard that shares them.

    Attributes:
        open_detector, open_embedder: Each is called once, when it is first needed.
        smallest: The height in pixels from which people must be found.
    """

    open_detector: Callable[[], Detector]
    open_embedder: Callable[[], Embedder]
    embedding_width: int
    smallest: int = SMALLEST
    shards: Mapping[str, Shard] = field(default_factory=dict)
    saved: Fingerprint | None = None
    peers: Peers = field(default_factory=Peers)
    usual: Usual | None = None

    classes, shares_space, can_route = None, False, True

    @cached_property
    def detector(self) -> Detector:
        return self.open_detector()

    @cached_property
    def embedder(self) -> Embedder:
        return self.open_embedder()

    @property
    def domains(self) -> list[str]:
        return list(self.shards)

    def fingerprint(self) -> Fingerprint:
        if self.saved is None:
            raise ValueError('only a saved model has a fingerprint')
        return self.saved

    def expect(self, count: int) -> None:
        pass

    def route(self, pictures: Sequence[np.ndarray]) -> list[Route]:
        return [self.route_camera(())] * len(pictures)

    def route_camera(self, pictures: Iterable[np.ndarray]) -> Route:
        first = next(iter(self.shards), '')
        return Route('' if self.prompts_of(first) is None else first + UNPINNED)

    def prompts_of(self, domain: str) -> np.ndarray | None:
        if domain and (name := domain.removesuffix(UNPINNED)) not in self.shards:
            names = ', '.join(self.shards) or 'a base'
            raise InputError(f'the model has no domain {name}, only {names}')
        return self.shards[name].prompts if domain else None

    def find(
        self,
        pictures: Sequence[np.ndarray],
        routes: Routes = None,
        boxes: Sequence[np.ndarray] | None = None,
    ) -> list[Found]:
        people = [find_people(self.detector, pixels, self.smallest) for pixels in pictures]
        found = self.embed(pictures, [own for own, _ in people], routes)
        asked = self.embed(pictures, boxes or [np.zeros((0, 4))] * len(pictures), routes)
        return [
            own._replace(scores=scores, asked=other.embeddings)
            for own, other, (_, scores) in zip(found, asked, people)
        ]

    def embed(
        self, pictures: Sequence[np.ndarray], boxes: Sequence[np.ndarray], routes: Routes = None
    ) -> list[Found]:
        chosen, rows = routes_for(self, pictures, routes), {}
        for route in dict.fromkeys(chosen):
            members = (pair for *pair, own in zip(pictures, boxes, chosen) if own == route)
            crops = [cut_out(pixels, box) for pixels, own in members for box in own]
            rows[route] = iter(self.embed_crops(crops, route.domain, 0))
        row = np.dtype((np.float32, self.embedding_width))
        return [
            Found.given(own, np.fromiter(rows[route], row, len(own)), route)
            for own, route in zip(boxes, chosen)
        ]

    def is_crop(self, picture: np.ndarray) -> bool:
        boxes, _ = find_people(self.detector, picture, self.smallest)
        areas = (boxes[:, 2:] - boxes[:, :2]).prod(1)
        return bool((areas >= _FILLS * picture[..., 0].size).any())

    def embed_crops(self, crops: Sequence[np.ndarray], domain: str, height: float) -> np.ndarray:
        prompts = self.prompts_of(domain)
        if not crops:
            return np.zeros((0, self.embedding_width), np.float32)
        return describe(self.embedder_with(prompts), crops)

    def embedder_with(self, prompts: np.ndarray | None) -> Embed:
        embedder = self.embedder
        return embedder.with_prompts(prompts) if isinstance(embedder, Promptable) else embedder

    def spaces(self, domain: str, seen: Sightings) -> list[Space]:
        if not len(seen.cameras):
            return calibrated(domain.removesuffix(UNPINNED), seen, UNFITTED)
        cameras, prompts = Cameras.of(seen, self.usual), self.prompts_of(domain)
        fitting = {name: own for name, own in self.shards.items() if own.has_prompts(prompts)}
        is_pinned = domain in self.shards
        chosen = np.array(
            [domain] * len(cameras.numbers) if is_pinned else choose_shards(fitting, cameras)
        )
        spaces = []
        for name in dict.fromkeys(chosen.tolist()):
            own = cameras.take(chosen == name)
            rows = np.flatnonzero(np.isin(seen.cameras, own.numbers))
            members = seen if len(rows) == len(seen.cameras) else seen.take(rows)
            space = fit_space(members, own, name, self.shards.get(name))
            spaces.append(space._replace(rows=rows))
        return spaces


def describe(embed: Embed, crops: Sequence[np.ndarray]) -> np.ndarray:
    """(n, D) of length 1: the embedder's output and then the colours, for n > 0 BGR crops."""
    network, colour = (1 - _COLOUR_SHARE) ** 0.5, _COLOUR_SHARE**0.5
    groups = batches(crops, _CROPS_AT_ONCE)
    return np.block([[network * unit(embed(own)), colour * colour_bands(own)] for own in groups])
