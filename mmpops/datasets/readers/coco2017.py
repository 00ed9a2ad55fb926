"""COCO 2017 itself, for training detectors."""

from collections.abc import Sequence
from pathlib import Path

from mmpops.datasets.readers.building import build_split
from mmpops.datasets.readers.coco import read_coco_file
from mmpops.datasets.readers.files import find, need
from mmpops.datasets.readers.labels import Reading
from mmpops.datasets.readers.options import Options
from mmpops.datasets.readers.survey import Survey
from mmpops.datasets.records import Split

_SUBSETS = {'train': 'train2017', 'test': 'val2017'}


def is_coco(root: Path) -> bool:
    return bool(find(root, *(f'annotations/instances_{s}.json' for s in _SUBSETS.values())))


def read_coco(root: Path, part: str, classes: Sequence[str] | None = None) -> Split:
    """The images that show a person, or one of ``classes``."""
    subset = _SUBSETS[part]
    file = find(root, f'annotations/instances_{subset}.json')
    if not file or (part == 'test' and not find(root, subset, f'images/{subset}')):
        return Split(root, [])  # the annotations come in one archive, and the images apart
    name = file.relative_to(root).as_posix()
    reading = Reading(Survey(root, only=name), Options(classes=classes))
    sheet = read_coco_file(reading, name, need(root, subset, f'images/{subset}'))
    for picture in sheet.pictures:
        kept = [m for m in picture.marks if m.box[2] > m.box[0] and m.box[3] > m.box[1]]
        reading.tally.leave_out('box', 'with no area', len(picture.marks) - len(kept))
        reading.tally.leave_out('image', 'with no box', not kept)
        picture.marks = [mark._replace(track=None, person=None) for mark in kept]
    split = build_split(reading, [sheet], [picture for picture in sheet.pictures if picture.marks])
    split.notes = reading.categories.conclude(file) + reading.tally.notes()
    return split
