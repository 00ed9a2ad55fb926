"""Runs a model's labeller over the images of a stage that has no labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch

from mmpops.adaptation.box_memory import People
from mmpops.datasets.records import Split, identity_numbers
from mmpops.errors import InputError
from mmpops.evaluation.running import embed_in, find_in
from mmpops.inference.detector import DetectorModel
from mmpops.inference.processes import share_batch_statistics
from mmpops.models import DAPS
from mmpops.runtime.model import Route


@dataclass
class SelfTraining:
    """Labels the model's newest domain. Boxes that it has are kept, and only identities made up.

    Attributes:
        viewer: The detector, as it looks at pictures in testing.
        targets, sources: The splits without labels, and DAPS's splits with them.
    """

    viewer: DetectorModel
    targets: Sequence[Split]
    sources: Sequence[Split]
    batch_size: int

    def __post_init__(self) -> None:
        self.model, self.labeller = self.viewer.detector, self.viewer.detector.labeller
        self.domain = self.model.domains[-1]
        self.images = Split(self.targets[0].source, [s for t in self.targets for s in t.scenes])
        self._has_boxes = bool(self.images.num_boxes)
        if isinstance(self.model, DAPS) and (alignment := self.model.alignment):
            alignment.set_sizes(sum(len(s.scenes) for s in self.sources), len(self.images.scenes))

    def remember_source(self) -> None:
        """Start each source identity's row, and that of unlabelled people, at their mean."""
        splits = self.sources
        if not splits:
            return
        rows = np.concatenate([own for numbers in identity_numbers(splits) for own in numbers])
        scenes = [scene for split in splits for scene in split.scenes]
        embeddings = self._embed(Split(splits[0].source, scenes))
        sums = embeddings.new_zeros(rows.max() + 2, embeddings.shape[1])
        self.labeller.reset(sums.index_add_(0, torch.tensor(rows) % len(sums), embeddings))

    def relabel(self) -> str:
        """All processes detect, and the first clusters for all. Returns what was found, as text."""
        share_batch_statistics(self.model)
        found, scores = self._find_people()
        if not len(self.labeller.boxes) and not self.labeller.sees_people(scores):
            raise nobody_in(self.images)

        def new_state() -> dict[str, torch.Tensor]:
            self.labeller.relabel(self.model, self.images.scenes, found, scores)
            return {name: value.cpu() for name, value in self.labeller.state_dict().items()}

        self.labeller.load_state_dict(self.viewer.peers.from_first(new_state))
        self.model.train()

        sizes = np.unique(self.labeller.classes, return_counts=True)[1]
        if not len(sizes) and not self.sources:
            raise nobody_in(self.images)
        return (
            f'{self.domain.name}: found {sizes.sum()} boxes; {(sizes > 1).sum()} identities hold '
            f'{sizes[sizes > 1].sum()} of them'
        )

    def with_rows(self) -> Split:
        """The images to train on, with each pseudo box labelled by its row of the memory.

        One with no pseudo box may hold people who were missed. Only DAPS has a use for it.
        """
        split = self.labeller.label(self.images)
        if self.sources or self._has_boxes or not len(self.labeller.boxes):
            return split
        return Split(split.source, [scene for scene in split.scenes if len(scene.boxes)])

    def with_identities(self) -> Split:
        return self.labeller.label(self.images, self.labeller.classes.tolist())

    def _find_people(self) -> tuple[People, np.ndarray]:
        boxes = [scene.boxes for scene in self.images.scenes]
        if self._has_boxes:
            features = self._embed(self.images).numpy()
            scores = np.ones(len(features))
        else:
            scale = [round(self.labeller.zoom * side) for side in self.domain.scale]
            zoomed = self.viewer.scale if self.labeller.zoom == 1 else scale
            viewer, routes = replace(self.viewer, scale=zoomed, raw=True), [Route(self.domain.name)]
            found = find_in(viewer, self.images, routes * len(boxes), self.batch_size)
            boxes, scores = [own.boxes for own in found], np.concatenate([f.scores for f in found])
            features = np.concatenate([own.embeddings for own in found])
        scenes = np.repeat(np.arange(len(boxes)), list(map(len, boxes)))
        return People(scenes, np.concatenate(boxes), features), scores

    def _embed(self, split: Split) -> torch.Tensor:
        scenes = [scene for scene in split.scenes if len(scene.boxes)]
        boxes = [scene.boxes for scene in scenes]
        viewer, routes = replace(self.viewer, raw=True), [Route(self.domain.name)] * len(scenes)
        found = embed_in(viewer, scenes, boxes, routes, self.batch_size)
        embeddings = [own.embeddings for own in found]
        return torch.from_numpy(np.concatenate(embeddings))


def nobody_in(footage: Split) -> InputError:
    return InputError(
        f'{footage.source}: found no people, or too few that are clear, in {len(footage.scenes)} '
        'frames. Nothing was learned'
    )
