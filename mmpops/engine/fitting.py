"""The parts of a domain that are computed, not trained: router statistics and the metric."""

from collections.abc import Sequence

import numpy as np
import torch

from mmpops.datasets.records import Split, identity_numbers
from mmpops.datasets.splitting import evenly
from mmpops.engine.testing import Scale, Tester
from mmpops.models.roi_heads.person_search_roi_head import with_jitter

MAX_SCENES, MAX_PEOPLE = 4000, 20_000
_DETECTOR_ERROR = 0.7  # as a share of the training jitter


def fit_domain(tester: Tester, splits: Sequence[Split], scale: Scale) -> None:
    """Fit the model's newest domain to its training splits."""
    model = tester.model
    domain = model.domains[-1]
    if model.router and model.router.fits_statistics:
        scenes = [tester.describe(evenly(s.scenes, MAX_SCENES), scale) for s in splits]
        model.router.fit(torch.cat(scenes), domain.signature)
    if model.metric:
        model.metric.fit(*describe_people(tester, splits, domain.name, scale), domain.metric)


def describe_people(
    tester: Tester, splits: Sequence[Split], domain: str, scale: Scale
) -> tuple[torch.Tensor, torch.Tensor]:
    """The metric's input (N, C) and the identity (N,) of each labelled box and a shifted copy."""
    descriptions: list[torch.Tensor] = []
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
        descriptions += tester.embed(scenes, boxes, domain, scale, raw=True)
    device = tester.model.device
    return torch.cat(descriptions).to(device), torch.tensor(identities, device=device)
