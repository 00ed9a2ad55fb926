"""MOT text: MOTChallenge, DanceTrack, SportsMOT, CVAT's export and trackers' output."""

from collections.abc import Callable, Collection
from pathlib import Path, PurePosixPath

from mmpops.datasets.readers.clips import Clip, numbered
from mmpops.datasets.readers.delimited import to_number
from mmpops.datasets.readers.files import find, read_lines
from mmpops.datasets.readers.labels import Mark, Picture, Reading, Sheet, stated_size
from mmpops.datasets.readers.mot_rows import Row, read_mot_rows
from mmpops.datasets.readers.mot_sequences import MotSequence, find_sequences
from mmpops.datasets.readers.subsets import subset_of_folder
from mmpops.errors import InputError, blame


def read_mot(reading: Reading) -> list[Sheet]:
    tables = [
        (sequence, *read_mot_rows(sequence.file, reading.tally))
        for sequence in find_sequences(reading)
    ]
    kinds = {row.kind for _, rows, _ in tables for row in rows if row.kind >= 0}
    return [_read_sequence(reading, *table, kinds) for table in tables]


def _read_sequence(
    reading: Reading, sequence: MotSequence, rows: list[Row], problems: list[str], kinds: set[float]
) -> Sheet:
    sheet = Sheet(sequence.file, problems=problems, has_fixed_rules=not sequence.video)
    names = _class_names(reading, sequence.file, kinds)
    picture_of = _frame_finder(reading, sequence, sheet, {row.frame for row in rows}, bool(names))
    # MOTChallenge's people are class 1 and COCO's are class 0, so with both it is unclear.
    people = None if names or (0 in kinds and len(kinds) > 1) else 0 if 0 in kinds else 1
    for row in rows:
        try:
            picture = picture_of(row.frame)
        except ValueError as error:
            sheet.problems.append(f'{sequence.file}: line {row.line}: {error}')
            continue
        name = row.name if row.kind < 0 else names.get(row.kind, f'{row.kind:g}')
        if not row.flag:
            reading.tally.leave_out('row', 'with 0 in column 7, which means to ignore it')
        elif (label := reading.categories.label(name, row.kind == people)) is not None:
            track = reading.if_visible(row.track if row.track >= 0 else None, row.visibility)
            picture.marks.append(Mark(row.box, label, track))
    return sheet


def _class_names(reading: Reading, file: Path, kinds: Collection[float]) -> dict[float, str]:
    """CVAT lists them beside the rows, and counts them from 1. Other tools count from 0."""
    if not (labels := find(file.parent, 'labels.txt', 'classes.txt')):
        return {}
    reading.survey.used.add(reading.survey.relative(labels))
    return dict(enumerate(read_lines(labels), 0 if 0 in kinds else 1))


def _frame_finder(
    reading: Reading, sequence: MotSequence, sheet: Sheet, frames: set[int], is_cvat: bool
) -> Callable[[int], Picture]:
    """Adds the sequence's pictures to the sheet, and gives the one for a row's frame number."""
    survey = reading.survey
    subset = subset_of_folder(sequence.folder or PurePosixPath(str(sequence.video)).parent)
    if sequence.video:
        clip = Clip(survey.root, sequence.video, sheet, subset)
        first = _first_frame(reading, sequence, frames, len(clip))
        return lambda frame: clip.picture(frame - first)

    stems = [PurePosixPath(name).stem for name in sequence.pictures]
    places, named_from_0 = list(range(len(stems))), False
    if all(map(str.isdecimal, stems)):
        named_from_0 = min(map(int, stems)) == 0
        places = [int(stem) - (not named_from_0) for stem in stems]
    first = _first_frame(reading, sequence, frames, max(places) + 1, named_from_0, is_cvat)
    with blame(sequence.home / 'seqinfo.ini'):
        rate = to_number(sequence.info.get('framerate') or '0')
        size = stated_size(
            *(to_number(sequence.info.get(k) or '0') for k in ('imwidth', 'imheight'))
        )
    pictures = {}
    for place, name in zip(places, sequence.pictures):
        name = (survey.root / name).relative_to(sequence.base).as_posix()
        picture = Picture(sequence.base, name, subset, size, sequence.name)
        picture.time = (place + 1) / rate if rate else None
        pictures[place + first] = picture
    return numbered(pictures, sheet)


def _first_frame(
    reading: Reading,
    sequence: MotSequence,
    frames: set[int],
    length: int,
    named_from_0: bool = False,
    is_cvat: bool = False,
) -> int:
    """The number that the rows give to the first of ``length`` frames."""
    if reading.options.first_frame is not None:
        return reading.options.first_frame
    if not frames or (0 not in frames and max(frames) >= length):
        return 1
    if 0 in frames and length in frames:
        raise InputError(
            f'{sequence.file}: has rows for frames 0 and {length}, but there are only {length} '
            'frames. Say which number the first one has with --first-frame 0 or --first-frame 1'
        )
    # CVAT gives a picture whose name is a number that number.
    if 0 in frames or (named_from_0 and is_cvat):
        reading.tally.remark('Frames are counted from 0. --first-frame 1 counts them from 1.')
        return 0
    if named_from_0:
        raise InputError(
            f'{sequence.file}: the images are numbered from 0 and the rows run from frame '
            f'{min(frames)} to {max(frames)}, so frames may count from 0 or from 1. Say which '
            'number the first image has with --first-frame 0 or --first-frame 1'
        )
    if sequence.file.name.lower() != 'gt.txt':
        reading.tally.remark('Frames are counted from 1. --first-frame 0 counts them from 0.')
    return 1
