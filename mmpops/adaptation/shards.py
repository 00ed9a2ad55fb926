"""Fits a two-step model's shard to a split, with its identities or with guessed ones."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, cast

import numpy as np

from mmpops.adaptation import tracks
from mmpops.adaptation.box_memory import People
from mmpops.datasets.records import Scene, Split, identity_numbers
from mmpops.errors import InputError
from mmpops.evaluation.running import find_in, given_in, sightings_in
from mmpops.runtime.model import Found
from mmpops.runtime.spaces import Sightings
from mmpops.two_step.cameras import Cameras
from mmpops.two_step.gallery import fit_space
from mmpops.two_step.model import TwoStepModel
from mmpops.two_step.networks import Embedder
from mmpops.two_step.shard import FEWEST_ACROSS, Shard
from mmpops.vectors import in_runs

if TYPE_CHECKING:
    from mmpops.inference.networks.hub_embedder import HubEmbedder

FEWEST_PEOPLE, STEPS = 10, 200
_MOST_SCENES, _RUN = 20_000, 20


def learn_shard(model: TwoStepModel, split: Split, name: str, steps: int | None = None) -> Shard:
    """Prints what it found. Unlabelled footage is as ``sample_footage`` gives it.

    ``steps`` train prompts. By default only a first domain with labels from several cameras does.
    """
    scenes = [split.scenes[n] for n in in_runs(len(split.scenes), _MOST_SCENES, _RUN)]
    split = replace(split, scenes=scenes, queries=[])
    prompts = _prompts_for(model, split, name, steps)
    embed = model.embedder_with(prompts)
    viewer = replace(model, open_embedder=lambda: cast(Embedder, embed), shards={})
    found = (given_in if split.num_boxes else find_in)(viewer, split)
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
    return shard._replace(prompts=prompts)


def _prompts_for(
    model: TwoStepModel, split: Split, name: str, steps: int | None
) -> np.ndarray | None:
    """A later domain starts from those of the first."""
    is_first = model.domains[:1] in ([], [name])
    start = None if is_first else model.prompts_of(model.domains[0])
    can_learn = bool(split.appearances) and getattr(model.embedder, 'prompt_shape', None)
    if steps and not can_learn:
        raise InputError('--steps trains prompts, which need labels and a transformer as embedder')
    if steps is None:
        seen_by = ({split.scenes[n].camera for n in own} for own in split.appearances.values())
        steps = STEPS * (is_first and sum(len(own) > 1 for own in seen_by) >= FEWEST_ACROSS)
    if not (steps and can_learn):
        return start
    from mmpops.adaptation.prompting import learn_prompts

    prompts = learn_prompts(cast('HubEmbedder', model.embedder), split, steps, start)
    if prompts is not start:
        flag = '' if is_first else f', with --domain {name}'
        print(f'Footage gains from them if it is indexed from now on{flag}.')
    return prompts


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
