"""Fits a two-step model's shard to a split, with its identities or with guessed ones."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mmpops.adaptation import tracks
from mmpops.adaptation.box_memory import People
from mmpops.datasets.records import Scene, Split, identity_numbers
from mmpops.errors import InputError
from mmpops.evaluation.running import find_in, given_in, sightings_in
from mmpops.runtime.model import Found, SearchModel
from mmpops.runtime.spaces import Sightings
from mmpops.two_step.cameras import Cameras
from mmpops.two_step.gallery import fit_space
from mmpops.two_step.shard import Shard
from mmpops.vectors import in_runs

FEWEST_PEOPLE = 10
_MOST_SCENES, _RUN = 20_000, 20


def learn_shard(model: SearchModel, split: Split) -> Shard:
    """Prints what it found. Unlabelled footage is as ``sample_footage`` gives it."""
    scenes = [split.scenes[n] for n in in_runs(len(split.scenes), _MOST_SCENES, _RUN)]
    split = replace(split, scenes=scenes, queries=[])
    found = (given_in if split.num_boxes else find_in)(model, split)
    is_footage = not (split.appearances or split.boxes_given)
    seen = sightings_in(list(map(_in_its_camera, scenes)) if is_footage else scenes, found)
    if len(seen.pictures) < FEWEST_PEOPLE:
        raise InputError(
            f'{split.source}: found {len(seen.pictures)} people, and learning needs {FEWEST_PEOPLE}'
        )
    if split.appearances:
        identities = np.concatenate(identity_numbers([split])[0])
    else:
        identities = _guessed(seen, found, scenes if is_footage else None)
    shard = Shard.fit(seen, identities, labelled=bool(split.appearances))
    print(
        f'Fitted {len(identities)} sightings of {"about " * (not split.appearances)}'
        f'{len(np.unique(identities[identities >= 0]))} people. Cameras: {len(shard.cameras)}. '
        f'Share of colour: {shard.metric.share:.2f}.'
    )
    return shard


def _in_its_camera(scene: Scene) -> Scene:
    """A sampled frame names its camera and its run of frames."""
    return replace(scene, camera=scene.camera[0]) if isinstance(scene.camera, tuple) else scene


def _guessed(seen: Sightings, found: Sequence[Found], frames: Sequence[Scene] | None) -> np.ndarray:
    """Identities (N,): tracks through the ``frames``, joined by DAPS's clustering."""
    import torch

    from mmpops.adaptation.clustering import cluster

    features = fit_space(seen, Cameras.of(seen), '', None).embeddings.astype(np.float32)
    own = np.arange(len(features))
    if frames:
        people = People(seen.pictures, np.concatenate([f.boxes for f in found]), features)
        own = tracks.link(people, [frame.camera for frame in frames])
    clusters, _ = cluster(torch.from_numpy(features), k1=20, k2=4)
    return tracks.join(own, clusters, seen.pictures)
