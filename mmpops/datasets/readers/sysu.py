"""CUHK-SYSU, and MovieNet-PS, which copies its MATLAB files with variations."""

from collections.abc import Hashable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mmpops.datasets.readers.files import find, need
from mmpops.datasets.readers.matlab import read_variable, records, text, texts
from mmpops.datasets.readers.notes import Tally
from mmpops.datasets.records import Query, Scene, Split, corners
from mmpops.errors import InputError, blame

_ANNOTATIONS = ('annotation', 'anno_mvn-cs')
_CUHK_SYSU_FILES = ('Images.mat', 'pool.mat', 'Person.mat', 'test/train_test')


def is_cuhk_sysu(root: Path) -> bool:
    return bool(find(root, *(f'annotation/{name}' for name in _CUHK_SYSU_FILES)))


def is_movienet(root: Path) -> bool:
    folder = find(root, *_ANNOTATIONS)
    return bool(folder and any(folder.glob('pool_*.mat')))


def read_cuhk_sysu(root: Path, part: str, gallery: int | str = 100) -> Split:
    """``gallery`` is a size from 50 to 4000, ``occlusion`` or ``resolution``."""
    folder = need(root, 'annotation')
    scenes, notes = _read_scenes(root, folder)
    pool = texts(read_variable(need(folder, 'pool.mat')))
    if part == 'train':
        training = {name: scenes[name] for name in sorted(scenes.keys() - set(pool))}
        file = need(folder, 'test/train_test/Train.mat')
        return replace(_training_split(file, training, False), notes=notes)
    protocol = f'train_test/TestG{gallery}' if str(gallery).isdigit() else f'subset/{gallery}'
    return replace(_test_split(need(folder, f'test/{protocol}.mat'), scenes, pool), notes=notes)


def read_movienet(root: Path, part: str, gallery: int = 2000, appearances: int = 10) -> Split:
    """``gallery`` is 2000, 4000 or 10000. ``appearances`` caps those of a training identity."""
    folder = need(root, *_ANNOTATIONS)
    scenes, notes = _read_scenes(root, folder)
    if part == 'train':
        file = need(folder, f'test/train_test/Train_app{appearances}.mat')
        return replace(_training_split(file, scenes, True), notes=notes)
    pool = texts(read_variable(need(folder, f'pool_{gallery}.mat')))
    file = need(folder, f'test/train_test/TestG{gallery}.mat')
    return replace(_test_split(file, scenes, pool), notes=notes)


def read_protocol(file: Path) -> Split:
    """A ``TestG`` file alone, which has the boxes of queried people only."""
    index: dict[str, int] = {}
    queries = _read_queries(file, index)
    return Split(file, [Scene(name, file.parent) for name in index], queries, False)


def _read_scenes(root: Path, folder: Path) -> tuple[dict[str, Scene], list[str]]:
    """The scenes by name, and a note on the boxes that are left out."""
    images = find(root, 'Image/SSM', 'Image') or root / 'Image/SSM'
    file = need(root, f'{folder.name}/Images.mat')
    table, scenes = read_variable(file), {}
    tally = Tally()
    with blame(file):
        for name, _, people, *_ in records(table):
            boxes = corners([np.ravel(person[0]) for person in records(people)])
            kept = (boxes[:, 2:] > boxes[:, :2]).all(1)
            tally.leave_out('box', 'with no area', len(boxes) - kept.sum())
            boxes = boxes[kept]
            scenes[text(name)] = Scene(text(name), images, boxes, [None] * len(boxes))
    return scenes, tally.notes()


def _label(scene: Scene, box: np.ndarray, person: Hashable) -> None:
    """Identities are stored apart from the boxes, and matched by equal coordinates."""
    for row in np.flatnonzero((scene.boxes == box).all(1))[:1]:
        scene.people[row] = person


def _training_split(file: Path, scenes: dict[str, Scene], named_only: bool) -> Split:
    table, problems = read_variable(file), []
    named: dict[str, Scene] = {}
    with blame(file):
        for person, (_, _, appearances, *_) in enumerate(records(table)):
            for name, box, *_ in records(appearances):
                if scene := scenes.get(text(name)):
                    _label(named.setdefault(scene.name, scene), corners(box), person)
                else:
                    problems.append(f'{file}: person {person}: no training image {text(name)}')
    return Split(file, list((named if named_only else scenes).values()), problems=problems)


def _test_split(file: Path, scenes: dict[str, Scene], pool: Iterable[str]) -> Split:
    index = {name: number for number, name in enumerate(dict.fromkeys(pool))}
    queries = _read_queries(file, index)
    if unknown := [name for name in index if name not in scenes]:
        raise InputError(f'{file}: Images.mat lacks {len(unknown)} images, such as {unknown[0]}')
    split = Split(file, [scenes[name] for name in index], queries)
    for number, query in enumerate(queries):
        for scene, box in [(query.scene, query.box), *zip(query.targets, query.target_boxes)]:
            _label(split.scenes[scene], box, f'query {number}')
    return split


def _read_queries(file: Path, index: dict[str, int]) -> list[Query]:
    """Adds the images that ``index`` lacks to it."""

    def number(name: Any) -> int:
        return index.setdefault(text(name), len(index))

    table, queries = read_variable(file), []
    with blame(file):
        for query, entries, *_ in records(table):
            name, box, *_ = records(query)[0]
            entries = records(entries)
            gallery = np.array([number(entry[0]) for entry in entries], np.int32)
            shown = [row for row, entry in enumerate(entries) if entry[1].size]
            boxes = corners([np.ravel(entries[row][1]) for row in shown])
            queries.append(Query(number(name), corners(box)[0], gallery[shown], boxes, gallery))
    return queries
