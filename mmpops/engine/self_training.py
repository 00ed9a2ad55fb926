"""Runs a model's labeller over the images of a stage that has no labels."""

from dataclasses import dataclass

import numpy as np
import torch
from mmengine.logging import MMLogger

from mmpops.adaptation.box_memory import People
from mmpops.datasets.records import Split, identity_numbers
from mmpops.engine.processes import from_main_process, share_batch_statistics
from mmpops.engine.stages import Stage
from mmpops.engine.testing import Scale, Tester
from mmpops.errors import InputError


@dataclass
class SelfTraining:
    """If the stage's scenes have boxes, those are used, and only the identities are made up."""

    tester: Tester
    stage: Stage
    scale: Scale
    logger: MMLogger

    def __post_init__(self) -> None:
        self.model, self.labeller = self.tester.model, self.tester.model.labeller
        first = self.stage.train_splits[0]
        self.images = Split(
            first.source, [s for own in self.stage.train_splits for s in own.scenes]
        )
        self._has_boxes = bool(self.images.num_boxes)
        self.rounds = self.labeller.rounds(self.stage.num_steps, self.stage.epoch_length)
        if alignment := getattr(self.model, 'alignment', None):
            alignment.set_sizes(self.stage.num_source_images, self.stage.num_images)

    def remember_source(self) -> None:
        """Start each source identity's row, and that of unlabelled people, at their mean."""
        splits = self.stage.source_splits
        if not splits:
            return
        rows = np.concatenate([own for numbers in identity_numbers(splits) for own in numbers])
        scenes = [scene for split in splits for scene in split.scenes]
        embeddings = self._embed(Split(splits[0].source, scenes))
        sums = embeddings.new_zeros(rows.max() + 2, embeddings.shape[1])
        self.labeller.reset(sums.index_add_(0, torch.tensor(rows) % len(sums), embeddings))

    def relabel(self) -> None:
        """All processes detect, the first clusters, and all then have its result."""
        share_batch_statistics(self.model)
        found, scores = self._find_people()
        if not len(self.labeller.boxes) and not self.labeller.sees_people(scores):
            raise nobody_in(self.images)

        def new_state() -> dict[str, torch.Tensor]:
            self.labeller.relabel(self.model, self.images.scenes, found, scores)
            return {name: value.cpu() for name, value in self.labeller.state_dict().items()}

        self.labeller.load_state_dict(from_main_process(new_state))
        self.model.train()

        sizes = np.unique(self.labeller.classes, return_counts=True)[1]
        if not len(sizes) and not self.stage.source_splits:
            raise nobody_in(self.images)
        self.logger.info(
            f'{self.stage.name}: found {sizes.sum()} boxes; {(sizes > 1).sum()} identities hold '
            f'{sizes[sizes > 1].sum()} of them'
        )

    def with_rows(self) -> Split:
        """The images to train on, with each pseudo box labelled by its row of the memory.

        One with no pseudo box may hold people who were missed. Only DAPS has a use for it.
        """
        split = self.labeller.label(self.images)
        if self.stage.source_splits or self._has_boxes or not len(self.labeller.boxes):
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
            scale = [round(self.labeller.zoom * side) for side in self.stage.test_scale]
            zoomed = self.scale if self.labeller.zoom == 1 else scale
            found = self.tester.detect(self.images.scenes, self.stage.name, zoomed, raw=True)
            boxes = [output['boxes'] for output in found]
            scores, features = (
                np.concatenate([o[k] for o in found]) for k in ('scores', 'embeddings')
            )
        scenes = np.repeat(np.arange(len(boxes)), list(map(len, boxes)))
        return People(scenes, np.concatenate(boxes), features), scores

    def _embed(self, split: Split) -> torch.Tensor:
        scenes = [scene for scene in split.scenes if len(scene.boxes)]
        boxes = [scene.boxes for scene in scenes]
        return torch.cat(self.tester.embed(scenes, boxes, self.stage.name, self.scale, raw=True))


def nobody_in(footage: Split) -> InputError:
    return InputError(
        f'{footage.source}: found no people, or too few that are clear, in {len(footage.scenes)} '
        'frames. Nothing was learned'
    )
