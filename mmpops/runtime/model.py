"""All that ``eval``, ``index``, ``search`` and the inferencer know of a model."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from mmpops.runtime.peers import Peers
from mmpops.runtime.spaces import Sightings, Space
from mmpops.storage.model_files import Fingerprint

USUAL_HEIGHT = 112  # of a person, as a model sees them


class Route(NamedTuple):
    """The domain that a picture goes through, and whether it is unlike every learned one."""

    domain: str
    unfamiliar: bool = False


Routes = Sequence[Route | None] | None
"""For each picture its route, or ``None`` to let the model choose."""


class Found(NamedTuple):
    """The n people in one picture.

    Attributes:
        boxes, scores, labels: (n, 4) corners in the picture's pixels, (n,) and (n,).
        embeddings: (n, C), comparable within the route's domain.
        zoom: The size at which the model saw the picture, relative to its own.
        asked: (k, C) the embeddings of the boxes that were given.
    """

    boxes: np.ndarray
    scores: np.ndarray
    labels: np.ndarray
    embeddings: np.ndarray
    route: Route
    zoom: float
    asked: np.ndarray

    @classmethod
    def given(cls, boxes: np.ndarray, embeddings: np.ndarray, route: Route) -> 'Found':
        """People whose boxes were not detected but known."""
        scores, labels = np.ones(len(boxes), np.float32), np.zeros(len(boxes), int)
        return cls(boxes.astype(np.float32), scores, labels, embeddings, route, 1.0, embeddings)


class SearchModel(Protocol):
    """Pictures are uint8 BGR arrays (H, W, 3). No result depends on the others in a call."""

    @property
    def domains(self) -> Sequence[str]: ...

    @property
    def classes(self) -> Sequence[str] | None:
        """What a plain detector finds in place of people."""

    @property
    def embedding_width(self) -> int:
        """C, which is 0 for a model that only detects."""

    @property
    def shares_space(self) -> bool:
        """Whether it is made to compare embeddings across domains, as PoPS is."""

    @property
    def can_route(self) -> bool:
        """False if its domains need different input sizes, and it cannot tell them apart."""

    @property
    def peers(self) -> Peers:
        """The processes that run copies of it, and share a job out."""

    def fingerprint(self) -> Fingerprint: ...

    def spaces(self, domain: str, seen: Sightings) -> list[Space]:
        """How to compare queries with a gallery's people whose pictures took one route."""

    def expect(self, count: int) -> None:
        """Says that so many pictures will follow, which may repay a costly preparation."""

    def route(self, pictures: Sequence[np.ndarray]) -> list[Route]: ...

    def route_camera(self, pictures: Iterable[np.ndarray]) -> Route:
        """One route for a camera, from at least one of its pictures."""

    def find(
        self,
        pictures: Sequence[np.ndarray],
        routes: Routes = None,
        boxes: Sequence[np.ndarray] | None = None,
    ) -> list[Found]:
        """Detect and embed people. Each picture's ``boxes`` (k, 4) are embedded as well."""

    def embed(
        self, pictures: Sequence[np.ndarray], boxes: Sequence[np.ndarray], routes: Routes = None
    ) -> list[Found]:
        """Each picture's ``boxes`` (n, 4) as its people, without detecting."""

    def is_crop(self, picture: np.ndarray) -> bool:
        """Whether one person fills the picture."""

    def embed_crops(self, crops: Sequence[np.ndarray], domain: str, height: float) -> np.ndarray:
        """(n, C), to compare with people whom the model saw at about that height in pixels."""


def routes_for(model: SearchModel, pictures: Sequence[np.ndarray], routes: Routes) -> list[Route]:
    """The given routes, and the model's choice for each picture that has none."""
    pins = routes or [None] * len(pictures)
    routed = iter(model.route([pixels for pixels, pin in zip(pictures, pins) if not pin]))
    return [pin or next(routed) for pin in pins]


def find_in_crops(
    model: SearchModel, crops: Sequence[np.ndarray], routes: Routes = None
) -> list[Found]:
    """Each picture as one person who fills it."""
    chosen, found = routes_for(model, crops, routes), {}
    for route in dict.fromkeys(chosen):
        numbers = [number for number, own in enumerate(chosen) if own == route]
        rows = model.embed_crops([crops[n] for n in numbers], route.domain, USUAL_HEIGHT)
        for number, row in zip(numbers, rows):
            height, width = crops[number].shape[:2]
            person = Found.given(np.array([[0, 0, width, height]]), row[None], route)
            found[number] = person._replace(zoom=USUAL_HEIGHT / height)
    return [found[number] for number in range(len(crops))]
