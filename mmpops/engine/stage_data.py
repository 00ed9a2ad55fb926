"""Reads and checks the data that a stage names."""

import weakref
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mmpops.datasets.check import find_problems, problems_for_training
from mmpops.datasets.footage import sample_footage
from mmpops.datasets.readers import read_split, read_training_data
from mmpops.datasets.records import Split
from mmpops.errors import InputError
from mmpops.scratch import discard, scratch_folder


def read_data(
    stage: Any, data_root: str | None, parts: Sequence[str], classes: Sequence[str] | None
) -> list[str]:
    """Fill a stage's ``train`` or ``test`` splits. Returns their problems."""
    problems: list[str] = []
    datasets = list(_datasets(stage.data, data_root, problems))
    for root, options in datasets:
        options |= dict(classes=classes) if classes else {}
        try:
            if 'train' in parts:
                stage.train_splits.append(_training_split(stage, root, options))
                problems += problems_for_training(stage.train_splits[-1], stage.labelled)
            if 'test' in parts and stage.is_domain:
                name = root.name if len(datasets) > 1 else stage.name
                problems += _add_test_split(stage, name, read_split(root, 'test', **options))
        except InputError as error:
            problems.append(str(error))
    if stage.source and 'train' in parts:
        for root, options in _datasets(stage.source, data_root, problems):
            stage.source_splits.append(read_split(root, 'train', **options))
            problems += problems_for_training(stage.source_splits[-1], True)
    return list(dict.fromkeys(problems))


def _datasets(data: Any, data_root: str | None, problems: list[str]) -> Iterator[tuple[Path, dict]]:
    """The path and reader options of each dataset that exists."""
    for entry in data if isinstance(data, list | tuple) else [data]:
        options = dict(entry) if isinstance(entry, dict) else dict(root=entry)
        root, origin = options.pop('root'), options.pop('origin', None)
        if not isinstance(root, str):
            raise ValueError(f'must be a path, not {root!r}')
        path = Path(data_root or '').expanduser() / Path(root).expanduser()
        if path.exists():
            yield path, options
        else:
            problems.append(f'{path} does not exist' + (f': put {origin} there' if origin else ''))


def _training_split(stage: Any, root: Path, options: dict) -> Split:
    split, videos = read_training_data(root, stage.labelled, **options)
    if not stage.labelled:
        frames = scratch_folder()
        weakref.finalize(stage, discard, frames)
        split = sample_footage(split, videos, stage.max_frames, frames)
    if isinstance(stage.data_share, float) and 0 < stage.data_share < 1:
        order = np.random.default_rng(0).permutation(len(split.scenes))
        kept = sorted(order[: int(np.ceil(stage.data_share * len(order)))])
        split = replace(split, scenes=[split.scenes[index] for index in kept])
    return split


def _add_test_split(stage: Any, name: str, split: Split) -> list[str]:
    if not split.scenes:
        return [f'{split.source} has no test images'] if stage.labelled else []
    if name in stage.test_splits:
        return [f'2 test sets are named {name}']
    stage.test_splits[name] = split
    trained_on = {scene.path for own in stage.train_splits for scene in own.scenes}
    if all(scene.path in trained_on for scene in split.scenes):
        return [f'{split.source} would be tested on its training images; name its folder instead']
    return find_problems(split)
