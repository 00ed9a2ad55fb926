"""MOTChallenge sequences, which CVAT also exports."""

import re
from collections import defaultdict
from configparser import ConfigParser
from pathlib import Path

from mmpops.datasets.readers.coco import PERSON_CATEGORIES
from mmpops.datasets.readers.delimited import read_rows, to_number, to_whole_number
from mmpops.datasets.readers.files import find, need, read_text
from mmpops.datasets.records import Scene, Split, corners
from mmpops.datasets.splitting import cut, make_queries
from mmpops.errors import InputError, blame
from mmpops.media.listing import list_files


def _sequences(root: Path) -> list[Path]:
    """The annotated sequences in a folder. Of MOT17's three copies of each, one is kept."""
    if find(root, 'gt/gt.txt'):
        return [root]
    folders = sorted(path for path in (find(root, 'train') or root).iterdir() if path.is_dir())
    videos: dict[str, Path] = {}
    for folder in folders:
        if find(folder, 'gt/gt.txt'):
            videos.setdefault(re.sub(r'-(DPM|FRCNN|SDP)$', '', folder.name), folder)
    return list(videos.values())


def is_mot(root: Path) -> bool:
    return bool(_sequences(root))


def read_mot(root: Path, part: str, seed: int = 0, min_visibility: float = 0.25) -> Split:
    """A person who is less visible than ``min_visibility`` keeps a box, but has no identity."""
    whole = Split(root, [])
    for sequence in _sequences(root):
        _add_sequence(whole, sequence, min_visibility)
    split = cut(whole, part, seed)
    if part == 'test':
        split.queries = make_queries(split, seed)
    return split


def _add_sequence(split: Split, sequence: Path, min_visibility: float) -> None:
    root, info_file = split.source, find(sequence, 'seqinfo.ini')
    camera = sequence.relative_to(root).as_posix()
    with blame(info_file):
        info = _read_info(info_file) if info_file else {}
        rate = to_number(info.get('framerate') or '0')
        width, height = (to_whole_number(info.get(key) or '0') for key in ('imwidth', 'imheight'))
    folder = need(sequence, info.get('imdir') or 'img1')
    frames = _number_frames(folder)
    classes = _person_classes(sequence)
    people: dict[int, list] = defaultdict(list)

    def add(fields: list[str]) -> None:
        frame, track = map(to_whole_number, fields[:2])
        numbers = [to_number(field) for field in fields[2:]]
        # MOT15's ten columns end in world coordinates, not in a class and a visibility.
        box, extra = numbers[:4], numbers[4:5] if len(fields) == 10 else numbers[4:7]
        flag, kind, visibility = extra + [1.0, -1.0, -1.0][len(extra) :]
        if frame not in frames:
            raise ValueError(f'{folder} has no image for frame {frame}')
        if flag and (kind < 0 or kind in classes):
            hidden = track < 0 or 0 <= visibility < min_visibility
            people[frame].append((box, None if hidden else f'{camera}/{track}'))

    columns = 'frame, id, x, y, width, height'
    split.problems += read_rows(need(sequence, 'gt/gt.txt'), columns, add)
    for frame, image in frames.items():
        name = (folder / image).relative_to(root).as_posix()
        scene = Scene(name, root, corners([box for box, _ in people[frame]]), camera=camera)
        scene.people = [person for _, person in people[frame]]
        scene.size = (width, height) if width and height else None
        scene.time = frame / rate if rate else None
        split.scenes.append(scene)


def _read_info(file: Path) -> dict[str, str]:
    parser = ConfigParser(interpolation=None, inline_comment_prefixes=(';', '#'))
    parser.read_string('\n'.join(map(str.strip, read_text(file).splitlines())), file.name)
    for section in parser.sections():
        if section.strip().lower() == 'sequence':
            return {key: value.strip('"\'') for key, value in parser[section].items()}
    raise ValueError('has no [Sequence] section')


def _number_frames(folder: Path) -> dict[int, str]:
    """Frames count from 1. MOTChallenge's names say their number; CVAT's go by order."""
    names = list_files(folder)
    stems = [Path(name).stem for name in names]
    if all(stem.isdecimal() and int(stem) > 0 for stem in stems):
        return dict(zip(map(int, stems), names))
    return dict(enumerate(names, 1))


def _person_classes(sequence: Path) -> set[int]:
    """Class 1, unless CVAT's list of labels says otherwise."""
    if not (file := find(sequence, 'gt/labels.txt')):
        return {1}
    labels = [line.strip().lower() for line in read_text(file).splitlines() if line.strip()]
    if classes := {n for n, label in enumerate(labels, 1) if label in PERSON_CATEGORIES}:
        return classes
    raise InputError(f'{file}: no label is named person or pedestrian')
