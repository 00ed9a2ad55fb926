"""Labellers turn a model's own detections into the boxes and identities that it trains on."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from mmpops.adaptation import box_memory, tracks
from mmpops.adaptation.box_memory import People
from mmpops.adaptation.clustering import cluster
from mmpops.datasets.records import Scene, Split
from mmpops.models import ContinualDetector
from mmpops.models.losses.hybrid_memory import HybridMemory
from mmpops.models.losses.memory import Resizable
from mmpops.registry import MODELS

FEWEST_BOXES = 10
_UNSET = -1.0


@MODELS.register_module()
class DynamicClustering(Resizable):
    """DAPS's labeller. All its state is in buffers, so a checkpoint holds it.

    The memory's rows are the source identities, the pseudo boxes, the hard cases, and last one
    for the source's unlabelled people.

    Args:
        first_epoch: Labels are renewed before every epoch from this one. ``None`` is never.
        confident_score: The least score of a pseudo box.
        hard_score: The least score of a hard case, which is only a negative. ``None`` for none.
        duplicate_iou: A hard case overlaps no pseudo box by more than this.
        zoom: Detect at this multiple of the domain's size, to find people whom training would miss.
        momentum: The weight of the old value in the box and feature memories.
        temperature: Of the memory's loss.
        clustering: Keywords of :func:`mmpops.adaptation.clustering.cluster`.
    """

    scenes: Tensor
    boxes: Tensor
    threshold: Tensor
    num_identities: Tensor

    def __init__(
        self,
        first_epoch: int | None = 0,
        confident_score: float = 0.95,
        hard_score: float | None = 0.8,
        duplicate_iou: float = 0.5,
        zoom: float = 1.0,
        momentum: float = 0.2,
        temperature: float = 0.05,
        clustering: dict | None = None,
    ) -> None:
        super().__init__()
        self.first_epoch, self.duplicate_iou, self.zoom = first_epoch, duplicate_iou, zoom
        self.confident_score, self.hard_score = confident_score, hard_score
        self.clustering = dict(clustering or {})
        self.memory = HybridMemory(temperature, momentum)
        self.register_buffer('scenes', torch.zeros(0, dtype=torch.long))
        self.register_buffer('boxes', torch.zeros(0, 4))
        self.register_buffer('threshold', torch.tensor(_UNSET, dtype=torch.float64))
        self.register_buffer('num_identities', torch.tensor(0))

    def reset(self, source_rows: Tensor | None = None) -> None:
        """Forget the target. ``source_rows`` (S + 1, C) ends with the row of unlabelled people."""
        rows = torch.zeros(0, 0) if source_rows is None else source_rows
        self.memory.fill(rows, torch.arange(len(rows)))
        self.num_identities.fill_(max(len(rows) - 1, 0))
        self.scenes, self.boxes = self.scenes[:0], self.boxes[:0]
        self.threshold.fill_(_UNSET)

    def rounds(self, num_steps: int, epoch_length: int) -> range:
        """The steps before which labels are renewed."""
        first = num_steps if self.first_epoch is None else self.first_epoch * epoch_length
        return range(first, num_steps, epoch_length)

    def sees_people(self, scores: np.ndarray) -> bool:
        """Whether to go on after the first round. With a source, the detector may yet improve."""
        return True

    @property
    def classes(self) -> np.ndarray:
        """(N,) the pseudo identity of each pseudo box."""
        return self.memory.classes[self._target_rows].cpu().numpy()

    def relabel(
        self, model: ContinualDetector, scenes: Sequence[Scene], found: People, scores: np.ndarray
    ) -> None:
        """Renew the boxes, their classes and the hard cases from one round of raw detections."""
        width = model.loss_reid.channels
        rows = self.memory.rows.cpu().numpy().reshape(-1, width)
        stored = People(
            self.scenes.cpu().numpy(), self.boxes.cpu().numpy(), rows[self._target_rows]
        )
        confident = found.take(scores >= self.confident_score)
        embedded = confident._replace(features=confident.features[:, :width])
        people, origins = box_memory.update(stored, embedded, self.memory.momentum)
        classes = self._identify(model, scenes, people, confident.features[origins])

        unsure = (scores >= (self.hard_score or math.inf)) & (scores < self.confident_score)
        hard = found.take(unsure)
        hard = hard.take(box_memory.best_overlaps(hard, people)[1] <= self.duplicate_iou)
        first = int(self.num_identities)
        unlabelled = rows[-1:] if first else rows[:0]
        rows = np.concatenate([rows[:first], people.features, hard.features[:, :width], unlabelled])
        numbers = np.arange(len(rows))
        numbers[first : first + len(classes)] = first + classes
        self.memory.fill(torch.from_numpy(rows), torch.from_numpy(numbers))
        self.scenes = torch.from_numpy(people.scenes).to(self.scenes)
        self.boxes = torch.from_numpy(people.boxes).to(self.boxes)

    def label(self, split: Split, people: Sequence[int] | None = None) -> Split:
        """``split`` with the pseudo boxes. By default each is labelled with its own number."""
        people = range(len(self.boxes)) if people is None else people
        boxes = self.boxes.cpu().double().numpy()
        edges = np.searchsorted(self.scenes.cpu().numpy(), range(len(split.scenes) + 1))
        scenes = [
            replace(scene, boxes=boxes[start:end], people=list(people[start:end]))
            for scene, start, end in zip(split.scenes, edges, edges[1:])
        ]
        return replace(split, scenes=scenes)

    @property
    def _target_rows(self) -> slice:
        return slice(int(self.num_identities), int(self.num_identities) + len(self.boxes))

    def _identify(
        self,
        model: ContinualDetector,
        scenes: Sequence[Scene],
        people: People,
        descriptions: np.ndarray,
    ) -> np.ndarray:
        """Classes (N,), each below N. ``descriptions`` (N, D) are this round's raw embeddings."""
        return self._cluster(torch.from_numpy(people.features))

    def _cluster(self, features: Tensor) -> np.ndarray:
        known = None if self.threshold == _UNSET else float(self.threshold)
        classes, threshold = cluster(features.to(self.boxes.device), known, **self.clustering)
        self.threshold.fill_(_UNSET if threshold is None else threshold)
        return classes


@MODELS.register_module()
class FootageLabeller(DynamicClustering):
    """The labeller of PoPS and PoPS+, which has no source and so leans on tracks.

    Where the model has a metric, it is fitted to the tracks, and people are clustered under it.

    Args:
        num_rounds: Of labelling in a stage.
        sure_score: A person often scores this much, and scenery seldom does.
        **kwargs: Of :class:`DynamicClustering`.
    """

    def __init__(self, num_rounds: int = 2, sure_score: float = 0.95, **kwargs: Any) -> None:
        clustering = dict(k1=20, k2=4)
        defaults: dict = dict(confident_score=0.8, hard_score=None, zoom=1.5, clustering=clustering)
        super().__init__(**defaults | kwargs)
        self.num_rounds, self.sure_score = num_rounds, sure_score

    def sees_people(self, scores: np.ndarray) -> bool:
        """Scenery also gives confident detections, but few of them are sure ones."""
        sure = (scores >= self.sure_score).sum()
        return bool(sure >= FEWEST_BOXES and 3 * sure >= (scores >= self.confident_score).sum())

    def rounds(self, num_steps: int, epoch_length: int) -> range:
        return range(0, num_steps, -(-num_steps // self.num_rounds))

    def _identify(
        self,
        model: ContinualDetector,
        scenes: Sequence[Scene],
        people: People,
        descriptions: np.ndarray,
    ) -> np.ndarray:
        if not len(descriptions):
            return np.zeros(0, int)
        cues = torch.from_numpy(descriptions).to(self.boxes.device)
        features = model.metric.unfitted(cues) if model.metric else F.normalize(cues - cues.mean(0))
        cameras = [scene.camera for scene in scenes]
        found = tracks.link(people._replace(features=features.cpu().numpy()), cameras)
        if model.metric and len(np.unique(found)) < len(found):
            state = model.metric.new_state().to(cues.device)
            model.metric.fit(cues, torch.from_numpy(found).to(cues.device), state)
            features = model.metric(cues, state)
        return tracks.join(found, self._cluster(features), people.scenes)
