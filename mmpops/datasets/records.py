"""The one record format that every reader produces."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from mmpops.datasets.frames import StoredFrame


def corners(boxes: ArrayLike) -> np.ndarray:
    """Boxes as x, y, width, height, of any numeric type, to float64 corners (n, 4)."""
    wide = np.array(boxes, dtype=np.float64).reshape(-1, 4)
    wide[:, 2:] += wide[:, :2]
    return wide


@dataclass
class Scene:
    """One image and the people in it.

    Attributes:
        name: Unique in its split, and its key in a results file.
        folder: What ``name`` is relative to.
        boxes: (n, 4) corners in pixels.
        people: The identity of each box, or ``None`` where it has no label.
        size: Width and height, where the annotation states them.
        camera: Where it is known.
        time: In seconds, for a frame of the camera's video.
        labels: (n,) each box's place among the split's ``classes``, if it has any.
        rotation: Degrees by which to turn the file's picture clockwise. ``boxes`` and ``size``
            are those of the turned picture.
        frame: Where the picture is a frame of a video, and so has no file under ``folder``.
    """

    name: str
    folder: Path
    boxes: np.ndarray = field(default_factory=lambda: np.zeros((0, 4)))
    people: list[Hashable | None] = field(default_factory=list)
    size: tuple[int, int] | None = None
    camera: Hashable | None = None
    time: float | None = None
    labels: np.ndarray | None = None
    rotation: int = 0
    frame: StoredFrame | None = None

    @property
    def path(self) -> Path:
        """The picture file. For a frame, the first call decodes its video's part of the split."""
        return self.frame.store.path(self.frame.number) if self.frame else self.folder / self.name

    @property
    def box_classes(self) -> np.ndarray:
        """(n,) ``labels``, or zeros where all boxes are people."""
        return np.zeros(len(self.boxes), np.int64) if self.labels is None else self.labels


@dataclass
class Query:
    """A person to search for. Scenes are given by their index in the split.

    Attributes:
        scene: Where the query's box is.
        box: (4,) corners.
        targets: (G,) the gallery entries that show the person. A scene may repeat.
        target_boxes: (G, 4) the person in each.
        gallery: The scenes to search. ``None`` is all but the query's own.
        left_out: Scenes too like the query's, which are not searched in either case.
    """

    scene: int
    box: np.ndarray
    targets: np.ndarray
    target_boxes: np.ndarray
    gallery: np.ndarray | None = None
    left_out: Sequence[int] = ()

    def gallery_mask(self, num_scenes: int) -> np.ndarray:
        """(num_scenes,) true for the scenes to search."""
        mask = np.full(num_scenes, self.gallery is None)
        if self.gallery is None:
            mask[self.scene] = False
        else:
            mask[self.gallery] = True
        mask[list(self.left_out)] = False
        return mask


@dataclass(eq=False)
class Split:
    """The training or test part of a dataset.

    Attributes:
        source: The file or folder to name in messages.
        scenes: Its images.
        queries: Empty in a training split.
        all_boxes_known: Every person in every scene has a box, so detection can be scored.
        problems: Faulty records that the reader had to leave out.
        classes: For plain detection, the names of the kinds of box. By default all are people.
        notes: What the user should hear although it is no fault, such as rows left out by rule.
        boxes_given: People are embedded in their true boxes, and detection is not scored. In a
            crop set, each scene is one person's crop with one box that covers it.
    """

    source: Path
    scenes: list[Scene]
    queries: list[Query] = field(default_factory=list)
    all_boxes_known: bool = True
    problems: list[str] = field(default_factory=list)
    classes: Sequence[str] | None = None
    notes: list[str] = field(default_factory=list)
    boxes_given: bool = False

    @cached_property
    def appearances(self) -> dict[Hashable, dict[int, np.ndarray]]:
        """For each identity, its first box in each scene that shows it."""
        seen: dict[Hashable, dict[int, np.ndarray]] = defaultdict(dict)
        for index, scene in enumerate(self.scenes):
            for person, box in zip(scene.people, scene.boxes):
                if person is not None:
                    seen[person].setdefault(index, box)
        return dict(seen)

    @property
    def num_boxes(self) -> int:
        return sum(len(scene.boxes) for scene in self.scenes)

    @property
    def gallery_size(self) -> float:
        """The mean length of a listed gallery, or else the number of scenes."""
        sizes = [len(self.scenes if q.gallery is None else q.gallery) for q in self.queries]
        return float(np.mean(sizes or [len(self.scenes)]))

    def query_for(
        self,
        person: Hashable | None,
        scene: int,
        box: np.ndarray,
        gallery: np.ndarray | None = None,
        left_out: Iterable[int] = (),
    ) -> Query:
        """A query whose targets are the boxes with that identity in its gallery."""
        query = Query(scene, box, np.zeros(0, int), np.zeros((0, 4)), gallery, sorted(left_out))
        if seen := self.appearances.get(person):
            scenes = np.fromiter(seen, int)
            searched = query.gallery_mask(len(self.scenes))[scenes]
            query.targets = scenes[searched]
            query.target_boxes = np.array(list(seen.values()))[searched]
        return query


def cameras_of(scenes: Sequence[Scene]) -> np.ndarray:
    """Each scene's camera (n,), numbered from 0. Scenes that state none share one."""
    return np.unique([str(scene.camera) for scene in scenes], return_inverse=True)[1]


def identity_numbers(splits: Sequence[Split]) -> list[list[np.ndarray]]:
    """For each split and scene, its people's identities (n,) from 0, and -1 where unlabelled.

    Splits share no identity.
    """
    numbered, first = [], 0
    for split in splits:
        numbers = {person: number for number, person in enumerate(split.appearances, first)}
        first += len(numbers)
        numbered.append(
            [np.array([numbers.get(p, -1) for p in s.people], np.int64) for s in split.scenes]
        )
    return numbered
