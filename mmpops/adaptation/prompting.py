"""Teaches a frozen transformer to tell people apart, through a few tokens in each later block."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional as F

from mmpops.datasets.records import Split, cameras_of, identity_numbers
from mmpops.datasets.turning import read_scene
from mmpops.inference.networks.hub_embedder import HubEmbedder
from mmpops.media.images import cut_out
from mmpops.progress_bar import with_progress
from mmpops.runtime.spaces import Sightings
from mmpops.two_step.cameras import Cameras
from mmpops.two_step.gallery import fit_space
from mmpops.two_step.model import describe
from mmpops.two_step.shard import mean_ap
from mmpops.vectors import groups_of

_PAIRS, _TEMPERATURE, _RATE, _FIRST_SPREAD = 12, 0.1, 0.1, 0.3
_HELD_OUT, _MOST_HELD_OUT = 5, 1000  # one identity in so many, and their crops


class Crops(NamedTuple):
    """N labelled people: their BGR pictures, identities (N,) and cameras (N,)."""

    pixels: Sequence[np.ndarray]
    people: np.ndarray
    cameras: np.ndarray

    @classmethod
    def of(cls, split: Split, embedder: HubEmbedder) -> 'Crops':
        """Only as sharp as the embedder takes them, which keeps them small."""
        pixels, people, cameras = [], [], []
        labels = identity_numbers([split])[0], cameras_of(split.scenes)
        for scene, numbers, camera in zip(split.scenes, *labels):
            if len(known := np.flatnonzero(numbers >= 0)):
                picture = read_scene(scene)
                pixels += [embedder.blurred(cut_out(picture, scene.boxes[n])).copy() for n in known]
                people += numbers[known].tolist()
                cameras += [camera] * len(known)
        return cls(pixels, np.array(people), np.array(cameras))

    def take(self, rows: np.ndarray) -> 'Crops':
        return Crops([self.pixels[row] for row in rows], self.people[rows], self.cameras[rows])


def learn_prompts(
    embedder: HubEmbedder, split: Split, steps: int, start: np.ndarray | None
) -> np.ndarray | None:
    """New prompts if they find held-out people better, or else those that it starts from."""
    crops = Crops.of(split, embedder)
    is_held_out = crops.people % _HELD_OUT == 0
    is_held_out &= np.cumsum(np.bincount(crops.people, is_held_out))[crops.people] <= _MOST_HELD_OUT
    held_out = crops.take(np.flatnonzero(is_held_out))
    prompts = train(embedder, crops.take(np.flatnonzero(~is_held_out)), steps, start)
    before, after = (_score(embedder, own, held_out) for own in (start, prompts))
    verdict = 'They are kept' if after > before else 'They do not help, and are dropped'
    print(
        f'Prompts: {100 * after:.1f} mAP on held-out people, against {100 * before:.1f}. {verdict}.'
    )
    return prompts if after > before else start


def train(embedder: HubEmbedder, crops: Crops, steps: int, start: np.ndarray | None) -> np.ndarray:
    """(blocks, tokens, C). In each batch of pairs, a crop must pick out its partner."""
    rng, people = np.random.default_rng(0), groups_of(crops.people)
    first = rng.normal(0, _FIRST_SPREAD, embedder.prompt_shape) if start is None else start
    prompts = torch.tensor(first, dtype=torch.float32, requires_grad=True)
    optimiser = torch.optim.Adam([prompts])
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, _RATE, max(steps, 20), pct_start=0.1)
    for _ in with_progress(range(steps), 'Learning prompts'):
        chosen = rng.choice(len(people), min(_PAIRS, len(people)), replace=False)
        rows = np.concatenate([rng.choice(people[n], 2, len(people[n]) < 2) for n in chosen])
        batch = [crops.pixels[row][:, :: rng.choice([-1, 1])] for row in rows]
        features = embedder.features(batch, prompts)
        features = F.normalize(features - features.mean(0))
        logits = (features @ features.T / _TEMPERATURE).fill_diagonal_(-torch.inf)
        optimiser.zero_grad()
        F.cross_entropy(logits, torch.arange(len(rows), device=logits.device) ^ 1).backward()
        optimiser.step()
        schedule.step()
    return prompts.detach().numpy()


def _score(embedder: HubEmbedder, prompts: np.ndarray | None, crops: Crops) -> float:
    """The mAP in an index of these crops: across cameras, if there are several."""
    if not len(rows := np.arange(len(crops.people))):
        return 0
    descriptions = describe(embedder.with_prompts(prompts), crops.pixels)
    seen = Sightings(descriptions, rows, crops.cameras, np.full(len(rows), np.nan))
    embeddings = fit_space(seen, Cameras.of(seen), '', None).embeddings.astype(np.float32)
    return mean_ap(embeddings, crops.people, crops.cameras if np.ptp(crops.cameras) else rows)
