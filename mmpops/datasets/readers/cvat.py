"""CVAT's XML, for images and for video, of a job, a task or a project."""

import re
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from xml.etree.ElementTree import Element

from mmpops.datasets.readers.clips import Clip, numbered
from mmpops.datasets.readers.files import read_xml
from mmpops.datasets.readers.identities import identities_in
from mmpops.datasets.readers.labels import Mark, Picture, Reading, Sheet, stated_size
from mmpops.datasets.readers.locating import home_of, locate, media_folders
from mmpops.datasets.readers.shapes import Box, Key, enclosing, from_size, in_between, turned
from mmpops.datasets.readers.sniffing import Kind
from mmpops.datasets.readers.subsets import subset_named, subset_of_folder
from mmpops.errors import InputError, blame

_SHAPES = ('box', 'polygon', 'mask')


class _Task(NamedTuple):
    """In a project, a subset's tasks number their frames on from ``offset``."""

    key: str | None = None
    subset: str | None = None
    videos: tuple[str, ...] = ()
    size: tuple[int, int] | None = None
    offset: int = 0
    start: int = 0
    step: int = 1
    end: int = 2**31

    @property
    def frames(self) -> range:
        return range(self.offset + self.start, self.end, self.step)


def read_cvat(reading: Reading) -> list[Sheet]:
    sheets = []
    for name in reading.survey.of_kind(Kind.CVAT):
        reading.survey.take(name)
        sheet = Sheet(reading.survey.root / name)
        root = read_xml(sheet.source)
        with blame(sheet.source):
            tasks = _read_tasks(root)
        if root.find('image') is not None:
            _add_images(reading, sheet, root.findall('image'), tasks)
        else:
            _add_tracks(reading, sheet, root.findall('track'), tasks)
        path = PurePosixPath(name)
        by_path = subset_of_folder(path.parent / path.stem.removeprefix('annotations_'))
        for picture in sheet.pictures:
            picture.subset = by_path or picture.subset
        sheets.append(sheet)
    return sheets


def _read_tasks(root: Element) -> list[_Task]:
    in_project = root.findall('meta/project/tasks/task')
    offsets: dict[str | None, int] = defaultdict(int)
    tasks = []
    for meta in in_project or root.findall('meta/task') or root.findall('meta/job'):
        subset, start = meta.findtext('subset') or None, int(meta.findtext('start_frame') or 0)
        step = int((meta.findtext('frame_filter') or '').partition('=')[2] or 1)
        sources = meta.findtext('source'), root.findtext('meta/source'), meta.findtext('name')
        sides = (f'original_size/{side}' for side in ('width', 'height'))
        size = stated_size(*(meta.findtext(s) or root.findtext(f'meta/{s}') for s in sides))
        task = _Task(None, subset, tuple(filter(None, sources)), size, offsets[subset], start, step)
        if len(in_project) > 1:
            offsets[subset] += start + step * int(meta.findtext('size') or 0)
            task = task._replace(key=(meta.findtext('id') or '').strip(), end=offsets[subset])
        tasks.append(task)
    return tasks or [_Task()]


def _task_of(element: Element, tasks: list[_Task]) -> _Task:
    for task in tasks:
        if task.key in (None, element.get('task_id')):
            return task
    raise ValueError(f'there is no task with id {element.get("task_id")}')


def _box(shape: Element) -> Box:
    values = shape.attrib
    if shape.tag == 'polygon':
        points = [point.split(',') for point in values['points'].split(';')]
        return enclosing([[float(value) for value in point] for point in points])
    if shape.tag == 'mask':
        return from_size(*(float(values[key]) for key in ('left', 'top', 'width', 'height')))
    box = [float(values[key]) for key in ('xtl', 'ytl', 'xbr', 'ybr')]
    return turned(box, float(values.get('rotation') or 0))


def _mark(reading: Reading, shape: Element, name: str | None, track: str | None) -> Mark | None:
    if shape.tag not in _SHAPES:
        reading.tally.leave_out('shape', f'of the type {shape.tag}', shape.tag != 'tag')
    elif (label := reading.categories.label(name)) is not None:
        attributes = {a.attrib['name']: a.text for a in shape.iter('attribute') if a.text}
        return Mark(_box(shape), label, *identities_in(dict(track_id=track) | attributes))
    return None


def _picture_folders(reading: Reading, sheet: Sheet, subset: str | None) -> list[Path]:
    """Datumaro states a subset only in the name of its file."""
    stem = sheet.source.stem.removeprefix('annotations_')
    subset = subset or (stem if subset_named(stem) else 'default')
    return media_folders(home_of(sheet.source, reading.survey), subset)


def _add_images(reading: Reading, sheet: Sheet, images: list[Element], tasks: list[_Task]) -> None:
    subsets = defaultdict(list)

    def add(image: Element) -> None:
        task = _task_of(image, tasks)
        subset = image.get('subset') or task.subset
        picture = Picture(sheet.source.parent, image.attrib['name'], subset_named(subset))
        picture.size = stated_size(image.get('width'), image.get('height'))
        if task.key:
            picture.sequence = f'{reading.survey.relative(sheet.source)}/task {task.key}'
        marks = [_mark(reading, shape, shape.get('label'), None) for shape in image]
        picture.marks = [mark for mark in marks if mark]
        subsets[subset].append(picture)

    sheet.each(f'{sheet.source}: image', images, add)
    for subset, pictures in subsets.items():
        folders = _picture_folders(reading, sheet, subset)
        # The frames of a video are listed without the suffix that their files have.
        files = {f.stem: f.name for folder in reversed(folders) for f in folder.glob('frame_*')}
        names = [files.get(picture.name, picture.name) for picture in pictures]
        for picture, place in zip(pictures, locate(names, folders, reading.survey)):
            picture.folder, picture.name = place
        sheet.pictures += pictures


def _add_tracks(reading: Reading, sheet: Sheet, tracks: list[Element], tasks: list[_Task]) -> None:
    finders: dict[_Task, Callable[[int], Picture]] = {}
    by_task = defaultdict(list)
    sheet.each(f'{sheet.source}: track', tracks, lambda t: by_task[_task_of(t, tasks)].append(t))
    for task in by_task or tasks[:1]:
        subset = by_task[task][0].get('subset') if task in by_task else None
        finders[task] = _frame_finder(reading, sheet, task, subset or task.subset)

    def add(track: Element) -> None:
        task, keys, marks = _task_of(track, tasks), [], {}
        for shape in track:
            if shape.tag in _SHAPES and shape.get('outside', '0').lower() in ('1', 'true'):
                keys.append(Key(int(shape.attrib['frame']), _box(shape), False))
                reading.tally.leave_out('box', 'marked as outside the picture')
            elif mark := _mark(reading, shape, track.get('label'), track.attrib['id']):
                keys.append(Key(int(shape.attrib['frame']), mark.box, True))
                marks[keys[-1].frame] = mark
        for frame, mark in marks.items():
            finders[task](frame).marks.append(mark)
        for key, frame, box in in_between(keys, task.frames):
            try:
                finders[task](frame).marks.append(marks[key.frame]._replace(box=box))
            except ValueError:  # it was deleted in CVAT, or the footage has ended
                break
            reading.tally.count('Filled in', 'box', 'between key frames')

    sheet.each(f'{sheet.source}: track', [t for found in by_task.values() for t in found], add)


def _frame_finder(
    reading: Reading, sheet: Sheet, task: _Task, subset: str | None
) -> Callable[[int], Picture]:
    """Adds the task's pictures to the sheet, and gives the one for a frame number."""
    survey, home = reading.survey, home_of(sheet.source, reading.survey)
    folders = _picture_folders(reading, sheet, subset)
    listed = (survey.picture_folders.get(PurePosixPath(survey.relative(f))) for f in folders)
    names = next(filter(None, listed), [])
    videos = [video for video in survey.videos if (survey.root / video).is_relative_to(home)]
    video = _video_of(task, sheet.source, videos)
    if video and len(names) < 2:  # a lone picture is a preview
        clip = Clip(survey.root, video, sheet, subset_named(subset))
        return lambda frame: clip.picture(frame - task.offset)
    if not names:
        raise InputError(
            f'{sheet.source}: has no frames. Export it with its images, or put the video '
            f'{task.videos[0] + " " if task.videos else ""}beside it'
        )
    matches = [re.fullmatch(r'frame_(\d+)', Path(name).stem, re.IGNORECASE) for name in names]
    frames = [int(match[1]) for match in matches if match]
    if len(frames) < len(names) and task.offset:
        raise InputError(f'{sheet.source}: export a project of pictures as "CVAT for images"')
    sequence = survey.relative(sheet.source) + (f'/task {task.key}' if task.key else '')
    pictures = {
        frame: Picture(survey.root, name, subset_named(subset), task.size, sequence)
        for frame, name in zip(frames if len(frames) == len(names) else task.frames, names)
        if task.offset <= frame < task.end
    }
    return numbered(pictures, sheet)


def _video_of(task: _Task, file: Path, videos: list[str]) -> str | None:
    """The one that is named after the task's source, the task or the file, or the only one."""
    for name in (*task.videos, file.name):
        if len(found := [v for v in videos if Path(v).stem == Path(name.strip()).stem]) == 1:
            return found[0]
    return videos[0] if len(videos) == 1 and not task.key else None
