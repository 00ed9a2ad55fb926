"""Reads and checks the data that a stage names."""

import weakref
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from mmengine import Config

from mmpops.datasets.check import find_problems, problems_for_training
from mmpops.datasets.footage import sample_footage
from mmpops.datasets.readers import read_split, read_training_data
from mmpops.datasets.records import Split
from mmpops.engine.settings import Data, DataSettings
from mmpops.errors import InputError, noting
from mmpops.scratch import discard, scratch_folder


@dataclass(eq=False)
class StageData:
    """A stage's training splits, DAPS's labelled ``sources``, and its test splits by name."""

    train: list[Split] = field(default_factory=list)
    sources: list[Split] = field(default_factory=list)
    test: dict[str, Split] = field(default_factory=dict)

    @property
    def num_images(self) -> int:
        return sum(len(split.scenes) for split in self.train)

    @property
    def num_source_images(self) -> int:
        return sum(len(split.scenes) for split in self.sources)

    @property
    def num_identities(self) -> int:
        return sum(len(split.appearances) for split in self.train)

    @property
    def notes(self) -> list[str]:
        return [n for s in (*self.sources, *self.train, *self.test.values()) for n in s.notes]


def read_data(
    data: StageData,
    name: str,
    wanted: DataSettings,
    parts: Sequence[str],
    cfg: Config,
    takes_crops: bool = False,
) -> list[str]:
    """Fill a stage's ``train`` or ``test`` splits. Returns their problems."""
    problems: list[str] = []
    data_root, classes = cfg.get('data_root'), cfg.model.get('classes')
    datasets = list(_datasets(wanted.data, data_root, problems))
    for root, options in datasets:
        options |= dict(classes=classes) if classes else {}
        with noting(problems):
            if 'train' in parts:
                data.train.append(_training_split(data, wanted, root, options))
                problems += problems_for_training(data.train[-1], wanted.labelled, takes_crops)
            if 'test' in parts:
                own_name = root.name if len(datasets) > 1 else name
                problems += _add_test_split(data, own_name, root, options, wanted.labelled)
    if wanted.source and 'train' in parts:
        for root, options in _datasets(wanted.source, data_root, problems):
            data.sources.append(read_split(root, 'train', **options))
            problems += problems_for_training(data.sources[-1], True)
    return list(dict.fromkeys(problems))


def _datasets(
    data: Data, data_root: str | None, problems: list[str]
) -> Iterator[tuple[Path, dict]]:
    """The path and reader options of each dataset that exists."""
    for entry in data if isinstance(data, list) else [data]:
        options = dict(entry) if isinstance(entry, dict) else dict(root=entry)
        root, origin = options.pop('root'), options.pop('origin', None)
        if not isinstance(root, str):
            raise ValueError(f'must be a path, not {root!r}')
        path = Path(data_root or '').expanduser() / Path(root).expanduser()
        if path.exists():
            yield path, options
        else:
            problems.append(f'{path} does not exist' + (f': put {origin} there' if origin else ''))


def _training_split(data: StageData, wanted: DataSettings, root: Path, options: dict) -> Split:
    split, videos = read_training_data(root, wanted.labelled, **options)
    if not wanted.labelled:
        frames = scratch_folder()
        weakref.finalize(data, discard, frames)
        split = sample_footage(split, videos, wanted.max_frames, frames)
    if wanted.data_share < 1:
        order = np.random.default_rng(0).permutation(len(split.scenes))
        kept = sorted(order[: int(np.ceil(wanted.data_share * len(order)))])
        split = replace(split, scenes=[split.scenes[index] for index in kept])
    return split


def _add_test_split(
    data: StageData, name: str, root: Path, options: dict, labelled: bool
) -> list[str]:
    try:
        split = read_split(root, 'test', **options)
    except InputError as error:
        if labelled or not data.train:
            raise
        data.train[-1].notes.append(f'{name} is not tested: {error}')
        return []
    if not split.scenes:
        return [f'{split.source} has no test images'] if labelled else []
    if name in data.test:
        return [f'2 test sets are named {name}']
    data.test[name] = split
    trained_on = {scene.path for own in data.train for scene in own.scenes}
    if all(scene.path in trained_on for scene in split.scenes):
        return [f'{split.source} would be tested on its training images; name its folder instead']
    return find_problems(split)
