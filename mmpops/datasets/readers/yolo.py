"""YOLO: a text file for each picture, with boxes, polygons or poses as fractions of it."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

from mmpops.datasets.readers.clips import Clip
from mmpops.datasets.readers.delimited import read_rows, to_number, to_whole_number
from mmpops.datasets.readers.identities import as_identity
from mmpops.datasets.readers.labels import Mark, Picture, Reading, Sheet
from mmpops.datasets.readers.locating import Namesakes, nearest
from mmpops.datasets.readers.shapes import Box, enclosing, from_size, scaled
from mmpops.datasets.readers.sniffing import Kind
from mmpops.datasets.readers.yolo_project import Project
from mmpops.errors import collect


class _Row(NamedTuple):
    kind: int
    numbers: list[float]


def read_yolo(reading: Reading) -> list[Sheet]:
    survey, project, sheet = reading.survey, Project(reading), Sheet(reading.survey.root)
    files = _label_files(reading, project, sheet)
    rows = {name: _read_file(reading, name, sheet) for name in files}
    columns = _Columns(rows, project)
    if columns.has_scores:
        reading.tally.remark('The last column is read as a confidence, not as a track id.')
    kinds = {row.kind for found in rows.values() for row in found}
    for name, (picture, clip) in files.items():
        names = project.classes_for(name).names
        is_only_class = not names and kinds == {0}
        if is_only_class:
            reading.tally.remark('The only class has no name, and is taken to be people.')
        with collect(sheet.problems, survey.root / name):
            for row in rows[name]:
                label = reading.categories.label(names.get(row.kind, str(row.kind)), is_only_class)
                if label is not None:
                    box, track = columns.read(name, row.numbers)
                    box = scaled(box, clip.size if clip else picture.measure())
                    picture.marks.append(Mark(box, label, as_identity(track)))
    return [sheet]


def _label_files(
    reading: Reading, project: Project, sheet: Sheet
) -> dict[str, tuple[Picture, Clip | None]]:
    """The picture of each label file. One that has no file, in a labelled folder, shows nobody."""
    survey, namesakes = reading.survey, Namesakes(reading.survey)
    sniffed = set(survey.of_kind(Kind.YOLO))
    folders = {PurePosixPath(name).parent for name in (*sniffed, *survey.of_kind(Kind.EMPTY_YOLO))}
    files: dict[str, tuple[Picture, Clip | None]] = {}
    pictures: dict[str, Picture] = {}
    clips: dict[str, Clip] = {}
    for name in survey.documents:
        path = PurePosixPath(name)
        if path.suffix.lower() != '.txt' or path.parent not in folders or name in survey.used:
            continue
        if not (survey.root / name).is_file():
            continue
        with collect(sheet.problems, survey.root / name):
            if image := namesakes.picture_for(name):
                if image in pictures:
                    raise ValueError(f'{image} has another label file; choose with --label-files')
                pictures[image] = Picture(survey.root, image, project.subset_of(image))
                files[name] = pictures[image], None
            elif frame := _frame_named(reading, path):
                video, number = frame
                if video not in clips:
                    clips[video] = Clip(survey.root, video, sheet, project.subset_of(video))
                files[name] = clips[video].picture(number), clips[video]
            elif name in sniffed:
                raise ValueError('there is no image of this name')
    survey.used |= {*files, *sniffed}
    for images in survey.picture_folders.values():
        if any(image in pictures for image in images):
            bare = [image for image in images if image not in pictures]
            reading.tally.count('Took', 'image', 'with no label file to show nobody', len(bare))
            pictures |= {i: Picture(survey.root, i, project.subset_of(i)) for i in bare}
            sheet.pictures += [pictures[image] for image in images]
    return files


def _frame_named(reading: Reading, label: PurePosixPath) -> tuple[str, int] | None:
    """Ultralytics names a frame's file ``VIDEO_1`` onwards, and CVAT ``frame_000000`` onwards."""
    videos, first = reading.survey.videos, reading.options.first_frame
    if found := re.fullmatch(r'(.+)_(\d+)', label.stem):
        own = [video for video in videos if PurePosixPath(video).stem == found[1]]
        if video := nearest(own, label):
            return video, int(found[2]) - (1 if first is None else first)
        if found[1] == 'frame' and (video := nearest(videos, label)):
            return video, int(found[2]) - (first or 0)
    return None


def _read_file(reading: Reading, name: str, sheet: Sheet) -> list[_Row]:
    rows = []

    def add(_: int, fields: list[str]) -> None:
        numbers = [to_number(field) for field in fields[1:]]
        if not all(abs(number) < 2 for number in numbers[:4]):
            raise ValueError('x, y, width and height must be fractions of the image, not pixels')
        rows.append(_Row(to_whole_number(fields[0]), numbers))

    columns = 'class, x, y, width, height'
    sheet.problems += read_rows(reading.survey.root / name, columns, add, may_be_empty=True)
    return rows


class _Columns:
    """What follows a row's class. One row cannot tell, so all of the dataset's are weighed."""

    def __init__(self, files: dict[str, list[_Row]], project: Project) -> None:
        self._pose_values = {name: project.classes_for(name).pose_values for name in files}
        long = [row.numbers for rows in files.values() for row in rows if len(row.numbers) > 5]
        # Six numbers are a triangle, or a box with a confidence and a track id.
        self._has_polygons = any(len(numbers) > 6 or numbers[5] % 1 for numbers in long)
        self._has_poses = bool(long) and all(_looks_like_pose(numbers) for numbers in long)
        lasts = [list(self._last_extras(name, rows)) for name, rows in files.items()]
        values = {value for found in lasts for value in found}
        are_all_certain = values == {1} and any(len(found) > 1 for found in lasts)
        self.has_scores = any(value % 1 for value in values) or are_all_certain

    def read(self, name: str, numbers: list[float]) -> tuple[Box, float | None]:
        """A row's box, in fractions, and its track id."""
        length, is_polygon = self._shape(name, numbers)
        track = numbers[-1] if len(numbers) > length and not self.has_scores else None
        if is_polygon:
            return enclosing(list(zip(numbers[:length:2], numbers[1:length:2]))), track
        x, y, width, height = numbers[:4]
        return from_size(x - width / 2, y - height / 2, width, height), track

    def _last_extras(self, name: str, rows: list[_Row]) -> Iterator[float]:
        return (r.numbers[-1] for r in rows if len(r.numbers) > self._shape(name, r.numbers)[0])

    def _shape(self, name: str, numbers: list[float]) -> tuple[int, bool]:
        """How many of the numbers give the shape, and whether it is a polygon."""
        count = len(numbers)
        if pose_values := self._pose_values[name]:
            return (4 + pose_values if count >= 4 + pose_values else 4), False
        if count < 6 or not self._has_polygons:
            return 4, False
        if self._has_poses:
            return count - (count - 4) % 3, False
        has_score_and_id = count % 2 == 0 and numbers[-1] >= 2
        return count - (2 if has_score_and_id else count % 2), True


def _looks_like_pose(numbers: list[float]) -> bool:
    """Each key point ends in a visibility of 0, 1 or 2."""
    return len(numbers) >= 10 and set(numbers[6::3]) <= {0, 1, 2}
