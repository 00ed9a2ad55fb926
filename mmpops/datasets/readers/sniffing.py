"""Tells from a file's name and contents what kind of annotations it holds, if any."""

import re
import zipfile
from contextlib import suppress
from enum import Enum
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from mmpops.datasets.readers.delimited import split_rows, to_number
from mmpops.datasets.readers.files import read_head, read_json
from mmpops.datasets.readers.mot_columns import Columns
from mmpops.datasets.readers.subsets import subset_named
from mmpops.errors import InputError
from mmpops.media.listing import MEDIA_SUFFIXES, suffix_of

_TABLES = ('.csv', '.tsv', '.txt')
_OTHER_TEXT = ('.jsonl', '.manifest', '.ndjson', '.odgt', '.yaml', '.yml')
_PROSE = ('.txt', '.yaml', '.yml')
_BINARY = ('.h5', '.mat', '.npy', '.parquet', '.pkl', '.record', '.tfrecord', '.xlsx')
_ARCHIVES = ('.7z', '.gz', '.rar', '.tar', '.tgz', '.zip')
SUFFIXES = frozenset(['.json', '.xml', *_TABLES, *_OTHER_TEXT, *_BINARY, *_ARCHIVES])
CLASS_LISTS = ('classes.txt', 'labels.txt', 'obj.names', '_darknet.labels')

PACKED = 'is an archive of labels, which is read only when unpacked'

_LABEL_NAME = re.compile(r'(?i)annotat|label|instances|ground.?truth|^gt$|^result$|^project-\d')
_LABEL_FOLDER = re.compile(r'(?i)ann|annos?|annotations?|labels?|gt')
# A picture's name and a box, or a class and the many numbers of KITTI.
_NAMED_NUMBERS = re.compile(
    r'(?i).{0,300}\.(jpe?g|png) ([a-z]+ )?(-?[\d.]+[ ,]){4}|[a-z_]+ (-?[\d.]+ ){8}'
)
_BOX_WORDS = (
    r'b?box(es|2d)?|bnd_?box|bounding.?box(es)?|[xy]_?(min|max)|xtl|bb_left|x1'
    r'|polygons?|shape_attributes|exterior|rectanglelabels|track_?id'
)


class Kind(Enum):
    COCO = 'COCO JSON'
    CVAT = 'CVAT XML'
    LABEL_STUDIO = 'Label Studio JSON'
    FIFTYONE = 'FiftyOne JSON'
    LABELME = 'LabelMe JSON'
    YOLO = 'YOLO text'
    EMPTY_YOLO = 'YOLO text with no rows'
    MOT = 'MOT text'
    UNREADABLE = 'annotations that cannot be read'
    DOUBTFUL = 'probably no annotations'


class Sniffed(NamedTuple):
    """``content`` is a JSON file's, so that it is parsed once. ``cause`` says why it is unread."""

    kind: Kind
    content: object = None
    cause: str = ''


def _unread(what: str) -> Sniffed:
    return Sniffed(Kind.UNREADABLE, cause=f'is {what}, which mmpops does not read')


def sniff(path: Path, name: PurePosixPath, is_sidecar: bool) -> Sniffed:
    """``name`` is the path within the dataset. A sidecar is named after the media beside it."""
    if not path.is_file():
        return Sniffed(Kind.DOUBTFUL, cause='is not a regular file')
    suffix = name.suffix.lower()
    is_filed_as_labels = bool(_LABEL_FOLDER.fullmatch(name.parent.name))
    try:
        if suffix == '.json':
            found = _sniff_json(path, name, is_sidecar, is_filed_as_labels)
        elif suffix in _BINARY:
            found = _unread('TFRecord') if suffix.endswith('record') else None
        elif suffix in _ARCHIVES:
            found = _sniff_archive(path)
        elif (head := read_head(path)).strip():
            found = _sniff_text(head, name, is_sidecar)
        else:
            found = _sniff_blank(path, name, is_sidecar)
    except OSError as error:
        return Sniffed(Kind.UNREADABLE, cause=str(error.strerror))
    is_named = suffix not in ('.json', *_PROSE) and not is_sidecar and _LABEL_NAME.search(name.stem)
    if not found and (is_filed_as_labels or is_named):
        return Sniffed(Kind.UNREADABLE, cause='is empty, damaged or in an unknown format')
    return found or Sniffed(Kind.DOUBTFUL)


def _sniff_archive(path: Path) -> Sniffed | None:
    """It goes by the names of the archive and of a ZIP's members. Nothing is unpacked."""
    names = [path.name]
    with (
        suppress(zipfile.BadZipFile, NotImplementedError, ValueError),
        zipfile.ZipFile(path) as file,
    ):
        names += (name for name in file.namelist() if suffix_of(name) not in MEDIA_SUFFIXES)
    for name in map(PurePosixPath, names):
        is_named = any(map(_LABEL_NAME.search, (*name.parent.parts, name.stem)))
        if is_named or name.name in (*CLASS_LISTS, 'samples.json'):
            return Sniffed(Kind.UNREADABLE, cause=PACKED)
    return None


def _sniff_blank(path: Path, name: PurePosixPath, is_sidecar: bool) -> Sniffed | None:
    """YOLO's file for a picture of nobody is known by where it lies."""
    if name.name.lower() == 'gt.txt':
        return Sniffed(Kind.MOT)
    lists = (folder / file for folder in (path.parent, path.parent.parent) for file in CLASS_LISTS)
    is_filed = 'labels' in str(name.parent).lower().split('/')
    is_yolo = is_filed or (is_sidecar and any(file.is_file() for file in lists))
    return Sniffed(Kind.EMPTY_YOLO) if is_yolo and name.suffix.lower() == '.txt' else None


def _sniff_json(
    path: Path, name: PurePosixPath, is_sidecar: bool, is_filed: bool
) -> Sniffed | None:
    is_named = not is_sidecar and (subset_named(name.stem) or _LABEL_NAME.search(name.stem))
    try:
        content = read_json(path)
    except InputError as error:  # it may be a failed export, of which the user must hear
        is_export = is_named or is_filed or '"shapes"' in read_head(path)
        is_export = is_export or (not is_sidecar and len(name.parts) == 1)
        cause = str(error).removeprefix(f'{path}: ')
        return Sniffed(Kind.UNREADABLE if is_export else Kind.DOUBTFUL, cause=cause)
    if kind := _kind_of_json(content):
        return Sniffed(kind, content)
    keys = content.keys() if isinstance(content, dict) else set()
    if keys >= {'items', 'categories'}:
        return _unread('Datumaro JSON')
    if name.stem == 'frames' and path.with_name('samples.json').exists():
        return _unread("FiftyOne's own format for video")
    has_boxes = not is_sidecar and _lists_boxes(read_head(path), isinstance(content, list))
    is_list = is_named and isinstance(content, list)
    if has_boxes or is_list or 'annotations' in keys or subset_named(name.stem):
        return Sniffed(Kind.UNREADABLE, cause='is not COCO JSON, nor other JSON that mmpops reads')
    return None


def _lists_boxes(head: str, is_list: bool) -> bool:
    """A camera's settings may have a box or two as well, but name no pictures."""
    count = len(re.findall(rf'"(?:{_BOX_WORDS})"\s*:\s*[-\[{{\d]', head, re.IGNORECASE))
    return count >= (1 if is_list or re.search(r'(?i)\.(jpe?g|png)', head) else 9)


def _kind_of_json(content: object) -> Kind | None:
    if isinstance(content, list):
        keys = {key for task in content[:9] if isinstance(task, dict) for key in task}
        is_full = 'data' in keys and keys & {'annotations', 'completions', 'predictions'}
        return Kind.LABEL_STUDIO if is_full or keys >= {'annotation_id', 'annotator'} else None
    if not isinstance(content, dict):
        return None
    images, samples, labels = (content.get(key) for key in ('images', 'samples', 'labels'))
    if isinstance(images, list) and ('annotations' in content or _lists(images, 'file_name')):
        return Kind.COCO
    if isinstance(content.get('shapes'), list):
        return Kind.LABELME
    if isinstance(labels, dict) and labels:
        is_empty = 'classes' in content and all(boxes in ([], None) for boxes in labels.values())
        if is_empty or any(_lists(boxes, 'bounding_box') for boxes in labels.values()):
            return Kind.FIFTYONE
    if isinstance(samples, list) and _lists(samples, 'filepath'):
        has_boxes = any('detections' in v for s in samples for v in _objects_in(s))
        return Kind.FIFTYONE if has_boxes else None
    return None


def _lists(records: object, key: str) -> bool:
    return isinstance(records, list) and any(isinstance(r, dict) and key in r for r in records[:9])


def _objects_in(record: object) -> list[dict]:
    return [v for v in record.values() if isinstance(v, dict)] if isinstance(record, dict) else []


def _sniff_text(head: str, name: PurePosixPath, is_sidecar: bool) -> Sniffed | None:
    suffix = name.suffix.lower()
    if suffix == '.xml':
        if re.search(r'(?i)<annotations[\s>]', head):
            return Sniffed(Kind.CVAT)
        if re.search(r'(?i)<annotation[\s>]', head):
            return _unread('LabelMe XML' if '<pt>' in head else 'Pascal VOC XML')
    if suffix in _TABLES and (found := _sniff_table(head, name, is_sidecar)):
        return found
    is_prose = suffix in _PROSE
    if not is_prose and re.search(rf'(?i)(?<![a-z])({_BOX_WORDS}|gtboxes)(?![a-z])', head):
        return _unread('a list of boxes in an unknown format')
    return None


def _sniff_table(head: str, name: PurePosixPath, is_sidecar: bool) -> Sniffed | None:
    if name.name.lower() == 'gt.txt':
        return Sniffed(Kind.MOT)
    if name.name.lower() == 'det.txt':
        return Sniffed(Kind.DOUBTFUL, cause="holds a detector's guesses")
    header, rows = split_rows(head[:2000])
    columns = Columns(header)
    # Words that are not known may be those of a log, such as a GPS track.
    may_be_tracks = columns.has_box or not header or 'frame' in ' '.join(header).lower()
    for _, cells in rows[:8]:
        try:
            fields = columns.in_mot_order(cells)
            numbers = [to_number(field) for field in fields[:6]]
        except ValueError:
            if _NAMED_NUMBERS.match(' '.join(cells) + ' '):
                return _unread('a table of boxes')
            continue
        if len(numbers) < 5 or not numbers[0].is_integer():
            continue
        is_text = name.suffix.lower() == '.txt'
        if is_text and max(map(abs, numbers[1:5])) < 2 and min(numbers[3:5]) >= 0:
            return Sniffed(Kind.YOLO)
        is_row = 6 <= len(fields) <= 11 and numbers[1].is_integer() and min(numbers[4:6]) > 1
        if is_row and may_be_tracks:
            return Sniffed(Kind.MOT)
        if is_sidecar and is_text:
            return _unread('a table of boxes')
    has_numbers = any(sum(cell[-1:].isdigit() for cell in cells) > 3 for _, cells in rows)
    return _unread('a table of boxes') if columns.has_box and has_numbers else None
