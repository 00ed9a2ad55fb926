"""What the readers of crop sets share. A crop is a picture of one person."""

import random
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from pathlib import Path
from re import Match, Pattern
from typing import NamedTuple

import numpy as np

from mmpops.datasets.readers.identities import as_id
from mmpops.datasets.readers.notes import Tally
from mmpops.datasets.records import Query, Scene, Split
from mmpops.errors import InputError, collect, some
from mmpops.media.images import image_size
from mmpops.media.listing import IMAGE_SUFFIXES, list_images, suffix_of

Identities = Collection[int | str] | int | str
_SAMPLE = 9
_FRAME_WIDTH = 480  # a picture this wide is a whole frame, even if it is upright


class Crop(NamedTuple):
    """``name`` is relative to the dataset's folder. A distractor has no ``person``."""

    name: str
    person: Hashable | None
    camera: Hashable


def holds_crops(paths: Iterable[Path], pattern: Pattern[str]) -> bool:
    """Whether most of the first few pictures have such names, and are upright and narrow."""
    pictures = (p for p in paths if p.name[0] != '.' and suffix_of(p) in IMAGE_SUFFIXES)
    sample, count = sorted(pictures, key=str)[:_SAMPLE], 0
    for path in filter(lambda path: pattern.match(path.name), sample):
        with collect([], path):
            width, height = image_size(path)
            count += width < min(height, _FRAME_WIDTH)
    return 2 * count > len(sample)


def named_like(
    root: Path, folder: Path, pattern: Pattern[str], form: str, tally: Tally
) -> Iterator[tuple[str, Match[str]]]:
    """The pictures below ``folder`` whose file names match. ``form`` describes such a name."""
    start = '' if folder == root else f'{folder.relative_to(root).as_posix()}/'
    matches = {start + name: pattern.match(name.rpartition('/')[2]) for name in list_images(folder)}
    others = [name for name, match in matches.items() if not match]
    if 2 * len(others) > len(matches):
        raise InputError(f'{folder}: its crops must be named like {form}, unlike {some(others)}')
    tally.leave_out('picture', f'not named like {form}: {some(others)}', len(others))
    return ((name, match) for name, match in matches.items() if match)


def drawn(people: Iterable[Hashable | None], share: float, seed: int) -> set[Hashable | None]:
    """A seeded choice of this share of the identities."""
    everyone = sorted(set(people) - {None}, key=str)
    return set(random.Random(seed).sample(everyone, round(share * len(everyone))))


def training_split(root: Path, crops: Sequence[Crop], excluded: Identities, tally: Tally) -> Split:
    """Without distractors, and without the ``excluded`` identities."""
    names = excluded.split(',') if isinstance(excluded, str) else excluded
    unwanted = set(map(as_id, names if isinstance(names, Collection) else [names])) - {None}
    found = unwanted & {crop.person for crop in crops}
    if unwanted:
        tally.remark(f'Of {len(unwanted)} excluded identities, {len(found)} would have trained.')
    kept = [crop for crop in crops if crop.person is not None and crop.person not in found]
    split = _split_of(root, kept)
    split.notes = tally.notes()
    return split


def search_split(
    root: Path, asked: Sequence[Crop], gallery: Sequence[Crop], tally: Tally, across: bool = True
) -> Split:
    """The ``gallery``, then the ``asked`` crops that are not in it.

    With ``across``, a query's gallery leaves out the same person in the same camera.
    """
    split = _split_of(root, list(dict.fromkeys([*gallery, *asked])))
    index = {scene.name: number for number, scene in enumerate(split.scenes)}
    searched = [index[crop.name] for crop in gallery if crop.name in index]
    shared, shown = np.array(searched, int), defaultdict(list)  # one array serves all queries
    for number in searched:
        shown[split.scenes[number].people[0]].append(number)
    shown.pop(None, None)
    for crop in asked:
        if (own := index.get(crop.name)) is None:
            continue
        same = shown[crop.person]
        near = [n for n in same if n == own or (across and split.scenes[n].camera == crop.camera)]
        if targets := [n for n in same if n not in near]:
            box, boxes = split.scenes[own].boxes[0], [split.scenes[n].boxes[0] for n in targets]
            split.queries.append(Query(own, box, np.array(targets), np.array(boxes), shared, near))
        else:
            tally.leave_out('query crop', 'with no match in the gallery')
    split.notes = tally.notes()
    return split


def _split_of(root: Path, crops: Sequence[Crop]) -> Split:
    split = Split(root, [], boxes_given=True)
    for name, person, camera in crops:
        with collect(split.problems, root / name):
            size = image_size(root / name)
            box = np.array([[0, 0, *size]], np.float64)
            split.scenes.append(Scene(name, root, box, [person], size, camera))
    return split
