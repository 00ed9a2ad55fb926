"""PRW. Boxes are clipped at 0 and truncated as SeqNet does it, to match published scores."""

from pathlib import Path

import numpy as np

from mmpops.datasets.readers.delimited import read_rows, to_number, to_whole_number
from mmpops.datasets.readers.files import find, need
from mmpops.datasets.readers.matlab import read_variable, texts
from mmpops.datasets.records import Scene, Split, corners
from mmpops.errors import InputError, blame


def is_prw(root: Path) -> bool:
    return bool(find(root, 'frame_train.mat', 'frame_test.mat'))


def read_prw(root: Path, part: str) -> Split:
    file = need(root, f'frame_{part}.mat')
    split = Split(file, [])
    frames, annotations = find(root, 'frames') or root / 'frames', need(root, 'annotations')
    for stem in texts(read_variable(file)):
        scene = Scene(f'{stem}.jpg', frames, camera=stem.partition('s')[0])
        split.scenes.append(scene)
        try:
            _annotate(scene, annotations / f'{scene.name}.mat')
        except InputError as error:
            split.problems.append(str(error))
    if part == 'test':
        _add_queries(split, need(root, 'query_info.txt'))
    return split


def _annotate(scene: Scene, file: Path) -> None:
    table = read_variable(file, 'box_new', 'anno_file', 'anno_previous')
    with blame(file):
        rows = table.astype(np.float64).reshape(-1, 5)
    scene.boxes = np.trunc(corners(rows[:, 1:].clip(min=0)))
    scene.people = [int(person) if person >= 0 else None for person in rows[:, 0]]


def _add_queries(split: Split, file: Path) -> None:
    index = {scene.name.lower(): number for number, scene in enumerate(split.scenes)}

    def add(_: int, fields: list[str]) -> None:
        scene = index.get(fields[5].lower().removesuffix('.jpg') + '.jpg')
        if scene is None:
            raise ValueError(f'{fields[5]} is not a test frame')
        box = np.trunc(corners([to_number(field) for field in fields[1:5]])[0]).clip(min=0)
        split.queries.append(split.query_for(to_whole_number(fields[0]), scene, box))

    split.problems += read_rows(file, 'id, x, y, width, height, frame', add)
