"""The parts of a domain that are computed, not trained: router statistics and the metric."""

from collections.abc import Sequence

import torch

from mmpops.datasets.records import Split
from mmpops.engine.testing import Scale, Tester, evenly
from mmpops.models.roi_heads.person_search_roi_head import with_jitter

MAX_SCENES, MAX_PEOPLE = 4000, 20_000
_DETECTOR_ERROR = 0.7  # as a share of the training jitter


def fit_domain(tester: Tester, splits: Sequence[Split], scale: Scale) -> None:
    """Fit the model's newest domain to its training splits."""
    model = tester.model
    domain = model.domains[-1]
    if model.router and model.router.fits_statistics:
        scenes = [
            tester.describe(s, evenly(range(len(s.scenes)), MAX_SCENES), scale) for s in splits
        ]
        model.router.fit(torch.cat(scenes), domain.signature)
    if model.metric:
        model.metric.fit(*describe_people(tester, splits, domain.name, scale), domain.metric)


def describe_people(
    tester: Tester, splits: Sequence[Split], domain: str, scale: Scale
) -> tuple[torch.Tensor, torch.Tensor]:
    """The metric's input (N, C) and the identity (N,) of each labelled box and a shifted copy."""
    descriptions: list[torch.Tensor] = []
    identities = []
    numbers: dict[tuple, int] = {}
    for source, split in enumerate(splits):
        labelled = sorted({scene for seen in split.appearances.values() for scene in seen})
        num_people = sum(map(len, split.appearances.values()))
        affordable = max(1, len(labelled) * MAX_PEOPLE // max(num_people, 1))
        scenes = evenly(labelled, min(MAX_SCENES, affordable))
        people = Split(split.source, split.scenes)
        for index in scenes:
            scene = split.scenes[index]
            true, moved = with_jitter(torch.from_numpy(scene.boxes), 1, (2**20, 2**20)).chunk(2)
            boxes = torch.cat([true, true.lerp(moved, _DETECTOR_ERROR)]).numpy()
            for person, box in zip(scene.people * 2, boxes):
                if person is not None:
                    people.queries.append(people.query_for(None, index, box))
                    identities.append(numbers.setdefault((source, person), len(numbers)))
        descriptions += tester.embed_queries(people, scenes, domain, scale, raw=True).values()
    device = tester.model.device
    return torch.stack(descriptions).to(device), torch.tensor(identities, device=device)
