"""Label Studio's own JSON and JSON-MIN, for images and for video. Boxes are in percent."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import PurePosixPath
from typing import cast

import numpy as np

from mmpops.datasets.readers.clips import Clip
from mmpops.datasets.readers.identities import identities_in
from mmpops.datasets.readers.labels import Mark, Picture, Reading, Sheet, stated_size
from mmpops.datasets.readers.locating import as_path, home_of, locate, media_folders
from mmpops.datasets.readers.shapes import (
    Box,
    Key,
    enclosing,
    from_size,
    in_between,
    scaled,
    turned,
)
from mmpops.datasets.readers.sniffing import Kind
from mmpops.datasets.readers.subsets import subset_of_folder
from mmpops.errors import InputError, some
from mmpops.files import Record
from mmpops.media.listing import MEDIA_SUFFIXES, is_video

_NAME_KEYS = ('rectanglelabels', 'polygonlabels', 'labels')
_GEOMETRY = {'x', 'points', 'sequence', 'rle'}
_REPEATED = 'of a task that has a later one, or one marked as ground truth'


def read_label_studio(reading: Reading) -> list[Sheet]:
    names = reading.survey.of_kind(Kind.LABEL_STUDIO)
    sheets = [_read_file(reading, name) for name in names]
    media = [{(p.folder, p.name) for p in sheet.pictures} for sheet in sheets]
    if sum(map(len, media)) > len(set().union(*media)):
        raise InputError(
            f'{reading.survey.root}: {some(names)} label the same pictures; '
            'choose one with --label-files'
        )
    return sheets


def _read_file(reading: Reading, name: str) -> Sheet:
    survey, sheet = reading.survey, Sheet(reading.survey.root / name)
    subset = subset_of_folder(PurePosixPath(name).with_suffix(''))
    tasks: dict[str, list[Record]] = {}

    def add_task(task: Record) -> None:
        if (regions := _regions(reading, task)) is None:
            return reading.tally.leave_out('task', 'that nobody has annotated')
        address = _address(task.get('data') or task)
        reading.tally.leave_out('annotation', _REPEATED, address in tasks)
        tasks[address] = regions

    sheet.each(f'{sheet.source}: tasks', cast(list[Record], survey.take(name)), add_task)
    places = locate(list(tasks), media_folders(home_of(sheet.source, survey)), survey)
    for regions, (folder, file) in zip(tasks.values(), places):
        where = f'{sheet.source}: {file}: regions'
        if not is_video(as_path(file)):
            sheet.pictures.append(picture := Picture(folder, file, subset))
            sheet.each(where, regions, partial(_add_region, reading, picture))
        elif (folder / file).is_file():
            clip = Clip(survey.root, survey.relative(folder / file), sheet, subset)
            numbered = [dict(r, track=f'{name} {file} {n}') for n, r in enumerate(regions)]
            sheet.each(where, numbered, partial(_add_track, reading, clip))
        else:
            sheet.problems.append(f'{sheet.source}: the video {file} is missing; put it beside it')
    return sheet


def _address(data: Record) -> str:
    texts = (value for value in data.values() if isinstance(value, str))
    for text in texts:
        if PurePosixPath(as_path(text)).suffix.lower() in MEDIA_SUFFIXES:
            return text
    raise ValueError('names no picture or video')


def _regions(reading: Reading, task: Record) -> list[Record] | None:
    """``None`` if the task has not been annotated."""
    if 'data' not in task:
        return _join(_results_of_min(task)) if task.get('annotation_id') else None
    annotations = task.get('annotations') or task.get('completions') or []
    if not (done := [entry for entry in annotations if not entry.get('was_cancelled')]):
        return None
    reading.tally.leave_out('annotation', _REPEATED, len(done) - 1)
    return _join(max(reversed(done), key=lambda entry: bool(entry.get('ground_truth')))['result'])


def _results_of_min(task: Record) -> Iterator[Record]:
    """JSON-MIN drops the regions' ids, but repeats a region's shape in each of its fields."""
    for field, values in task.items():
        seen = Counter[str]()
        for value in values if isinstance(values, list) else ():
            if isinstance(value, dict):
                shape = repr([value.get(key) for key in (*_GEOMETRY, 'y', 'width', 'height')])
                seen[shape] += 1
                yield dict(id=(shape, seen[shape]), from_name=field, value=value)


def _join(results: Iterable[Record]) -> list[Record]:
    """One region for the results that share an id, with their answers as its attributes."""
    joined: dict[object, Record] = defaultdict(lambda: dict(attributes={}))
    for number, result in enumerate(results):
        value = result.get('value') or {}
        region = joined[result.get('id', number)]
        region.update(result | value)
        answer = value.get('number', value.get('text', value.get('choices')))
        if isinstance(answer, list):
            answer = next(iter(answer), None)
        if answer is not None:
            region['attributes'][result['from_name']] = answer
    return [region for region in joined.values() if region.keys() & _GEOMETRY]


def _name(region: Record) -> str | None:
    return next((region[key][0] for key in _NAME_KEYS if region.get(key)), None)


def _box(shape: Record, size: tuple[int, int]) -> Box:
    percent = [side / 100 for side in size]
    if 'points' in shape:
        return scaled(enclosing(shape['points']), percent)
    box = scaled(from_size(*(shape[key] for key in ('x', 'y', 'width', 'height'))), percent)
    return turned(box, float(shape.get('rotation') or 0), box[:2])


def _add_region(reading: Reading, picture: Picture, region: Record) -> None:
    if 'points' not in region and 'height' not in region:
        reading.tally.leave_out('shape', 'of another type than rectangle or polygon')
    elif (label := reading.categories.label(_name(region))) is not None:
        stated = stated_size(region.get('original_width'), region.get('original_height'))
        # A picture that was turned in the editor may be stated with its sides swapped.
        picture.size = picture.size or (None if region.get('image_rotation') else stated)
        identities = identities_in(region['attributes'])
        picture.marks.append(Mark(_box(region, picture.measure()), label, *identities))


def _add_track(reading: Reading, clip: Clip, region: Record) -> None:
    if not region.get('sequence'):
        return reading.tally.leave_out('shape', 'of another type than video rectangle')
    number_of = _frame_numbers(reading, clip, region)
    keys = [
        Key(number_of(key['frame']), _box(key, clip.size), bool(key.get('enabled')))
        for key in sorted(region['sequence'], key=lambda key: int(key['frame']))
    ]
    boxes = {key.frame: key.box for key in keys}
    end = Key(len(clip), keys[-1].box, False)  # an enabled last key holds to the end
    filled = {frame: box for _, frame, box in in_between([*keys, end], range(len(clip)))}
    track, person = identities_in(region['attributes'])
    for frame, box in (filled | boxes).items():
        if (label := reading.categories.label(_name(region))) is not None:
            mark = Mark(box, label, region['track'] if track is None else track, person)
            clip.picture(frame).marks.append(mark)
            reading.tally.count('Filled in', 'box', 'between key frames', frame not in boxes)


def _frame_numbers(reading: Reading, clip: Clip, region: Record) -> Callable[[int], int]:
    """Label Studio counts from 1, at the rate that its project states, which may not be true."""
    first = 1 if reading.options.first_frame is None else reading.options.first_frame
    count, seconds = float(region.get('framescount') or 0), float(region.get('duration') or 0)
    is_true_rate = not (count and seconds) or abs(count - len(clip)) <= 1
    if not is_true_rate:
        reading.tally.remark(
            'Label Studio counted frames at another rate than the video has, '
            'so boxes are placed by their time.'
        )

    def number_of(frame: int) -> int:
        if (place := int(frame) - first) < 0:
            raise ValueError(f'has frame {frame}; if frames count from 0, add --first-frame 0')
        if is_true_rate:
            return min(place, len(clip) - 1) if place < count else place
        return int(np.abs(clip.video.times - place * seconds / count).argmin())

    return number_of
