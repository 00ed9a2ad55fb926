"""The parts of a domain that are computed, not trained: router statistics and the metric."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from mmpops.datasets.records import Scene, Split, identity_numbers
from mmpops.datasets.splitting import evenly
from mmpops.datasets.turning import read_scene
from mmpops.evaluation.running import embed_in
from mmpops.inference.detector import DetectorModel
from mmpops.models.roi_heads.person_search_roi_head import with_jitter
from mmpops.runtime.driver import run_over
from mmpops.runtime.model import Route

MAX_SCENES, MAX_PEOPLE = 4000, 20_000
_DETECTOR_ERROR = 0.7  # as a share of the training jitter


def fit_domain(viewer: DetectorModel, splits: Sequence[Split], batch_size: int) -> None:
    """Fit the detector's newest domain to its training splits."""
    model = viewer.detector.eval()
    domain = model.domains[-1]
    if model.router and model.router.fits_statistics:
        scenes = [scene for split in splits for scene in evenly(split.scenes, MAX_SCENES)]
        model.router.fit(describe_scenes(viewer, scenes, batch_size), domain.signature)
    if model.metric and domain.metric:
        people = _describe_people(replace(viewer, raw=True), splits, domain.name, batch_size)
        model.metric.fit(*people, domain.metric)


def describe_scenes(viewer: DetectorModel, scenes: Sequence[Scene], batch_size: int) -> Tensor:
    """The router's features (N, C)."""

    def describe(_: list[int], pictures: list[np.ndarray]) -> Tensor:
        return viewer.describe(pictures).cpu()

    rows = run_over(viewer, scenes, read_scene, describe, 'Reading', batch_size)
    return torch.stack(list(rows)).to(viewer.detector.device)


def _describe_people(
    viewer: DetectorModel, splits: Sequence[Split], domain: str, batch_size: int
) -> tuple[Tensor, Tensor]:
    """The metric's input (N, C) and the identity (N,) of each labelled box and a shifted copy."""
    descriptions: list[np.ndarray] = []
    identities = []
    for split, numbers in zip(splits, identity_numbers(splits)):
        labelled = sorted({scene for seen in split.appearances.values() for scene in seen})
        num_people = sum(map(len, split.appearances.values()))
        affordable = max(1, len(labelled) * MAX_PEOPLE // max(num_people, 1))
        chosen = evenly(labelled, min(MAX_SCENES, affordable))
        scenes, boxes = [split.scenes[index] for index in chosen], []
        for scene, index in zip(scenes, chosen):
            true, moved = with_jitter(torch.from_numpy(scene.boxes), 1, (2**20, 2**20)).chunk(2)
            both = torch.cat([true, true.lerp(moved, _DETECTOR_ERROR)]).numpy()
            people = np.tile(numbers[index], 2)
            boxes.append(both[people >= 0])
            identities += people[people >= 0].tolist()
        found = embed_in(viewer, scenes, boxes, [Route(domain)] * len(scenes), batch_size)
        descriptions += [own.embeddings for own in found]
    rows, device = torch.from_numpy(np.concatenate(descriptions)), viewer.detector.device
    return rows.to(device), torch.tensor(identities, device=device)
