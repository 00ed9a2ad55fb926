"""COCO JSON, with the identities that this project, CVAT, FiftyOne and CocoVID add to it."""

from collections import defaultdict
from collections.abc import Hashable
from pathlib import Path, PurePosixPath
from typing import TypeVar, cast

from mmpops.datasets.readers.files import find
from mmpops.datasets.readers.identities import as_id, as_identity, identities_in
from mmpops.datasets.readers.labels import ListedQuery, Mark, Picture, Reading, Sheet, stated_size
from mmpops.datasets.readers.locating import home_of, locate, media_folders
from mmpops.datasets.readers.shapes import from_size, turned
from mmpops.datasets.readers.sniffing import Kind
from mmpops.datasets.readers.subsets import subset_in_name, subset_named, subset_of_folder
from mmpops.datasets.readers.survey import Survey
from mmpops.errors import InputError, blame, some
from mmpops.files import Record

T = TypeVar('T')


def read_coco(reading: Reading) -> list[Sheet]:
    names, sheets = _choose_files(reading.survey), []
    for name in names:
        sheet = read_coco_file(reading, str(name))
        # One file is a whole dataset, whatever words its name has.
        is_named = len(names) > 1 or name.stem.lower() == 'test' or _is_instances(name)
        subset = subset_of_folder(name.parent) or (subset_in_name(name.stem) if is_named else None)
        for picture in sheet.pictures:
            picture.subset = 'test' if sheet.queries and len(names) == 1 else subset
        sheets.append(sheet)
    return sheets


def _is_instances(name: PurePosixPath) -> bool:
    return name.stem.lower().startswith('instances_')


def _choose_files(survey: Survey) -> list[PurePosixPath]:
    """Those at the top hide those below. A damaged subset is chosen, so that it is reported."""
    unreadable = map(PurePosixPath, survey.of_kind(Kind.UNREADABLE))
    damaged = [
        name
        for name in unreadable
        if name.suffix.lower() == '.json'
        and (subset_named(name.stem) or _is_instances(name) or '.coco' in name.suffixes)
    ]
    folders = defaultdict(list)
    for name in [*map(PurePosixPath, survey.of_kind(Kind.COCO)), *damaged]:
        folders[str(name.parent).lower()].append(name)
    top = folders.get('.') or folders.get('annotations')
    groups = [top] if top else folders.values()
    return [name for names in groups for name in _choose_in_folder(names, survey)]


def _choose_in_folder(names: list[PurePosixPath], survey: Survey) -> list[PurePosixPath]:
    if len(names) == 1 or survey.label_files:
        return names
    if chosen := [name for name in names if subset_named(name.stem)]:
        return chosen
    if chosen := list(filter(_is_instances, names)):
        return chosen
    chosen = [name for name in names if subset_in_name(name.stem)]
    if chosen and len({subset_in_name(name.stem) for name in chosen}) == len(chosen):
        return chosen
    raise InputError(
        f'{survey.root}: cannot choose among {some(names)}; name them train.json and test.json, '
        'or give those to read with --label-files'
    )


def read_coco_file(reading: Reading, name: str, folder: Path | None = None) -> Sheet:
    """``folder`` has the images. By default they are sought where tools put them."""
    file, content = reading.survey.root / name, cast(Record, reading.survey.take(name))
    with blame(file):
        parser = _Parser(reading, file, content)
        sections = {key: list(content.get(key) or []) for key in ('annotations', 'queries')}
    sheet = parser.sheet
    sheet.each(f'{file}: images', content['images'], parser.add_image)
    sheet.each(f'{file}: annotations', sections['annotations'], parser.add_annotation)
    sheet.each(f'{file}: queries', sections['queries'], parser.add_query)
    names = [picture.name for picture in sheet.pictures]
    if folder:
        places = [(folder, name) for name in names]
    else:
        subset = file.stem.partition('_')[2] if _is_instances(PurePosixPath(name)) else None
        folders = media_folders(home_of(file, reading.survey), subset or subset_in_name(file.stem))
        places = locate(names, folders, reading.survey)
    for picture, place in zip(sheet.pictures, places):
        picture.folder, picture.name = place
    return sheet


def _look_up(table: dict[Hashable, T | None], kind: str, key: object) -> T:
    if as_id(key) not in table:
        raise ValueError(f'there is no {kind} with id {key!r}')
    if (found := table[as_id(key)]) is None:
        raise ValueError(f'several of the {kind}s have the id {key!r}')
    return found


class _Parser:
    def __init__(self, reading: Reading, file: Path, content: Record) -> None:
        self.sheet, self._reading = Sheet(file), reading
        self._name = reading.survey.relative(file)
        self._categories = {as_id(c['id']): str(c['name']) for c in content.get('categories') or []}
        self._videos = {as_id(video['id']): video for video in content.get('videos') or []}
        self._pictures: dict[Hashable, Picture | None] = {}
        self._marks: dict[Hashable, tuple[Picture, int] | None] = {}
        self._is_fiftyone = file.stem == 'labels' and bool(find(file.parent, 'data'))
        self._has_person_ids = any(
            isinstance(record, dict) and record.get('person_id') not in (None, '')
            for record in content.get('annotations') or []
        )
        self.sheet.has_fixed_rules = self._has_person_ids

    def add_image(self, record: Record) -> None:
        key, name = as_id(record['id']), record['file_name'].replace('\\', '/')
        if key in self._pictures:
            raise ValueError(f'an earlier image has the id {key!r} too')
        picture = Picture(self.sheet.source.parent, name)
        picture.size = stated_size(record.get('width'), record.get('height'))
        camera = as_id(record.get('camera_id'))
        picture.camera = camera.casefold() if isinstance(camera, str) else camera
        if (video := as_id(record.get('video_id'))) is not None:
            picture.sequence = f'{self._name}/video {video}'
            rate = float(self._videos.get(video, {}).get('fps') or 0)
            frame = record.get('frame_id', record.get('frame_index'))
            if rate > 0 and frame is not None and camera is None:
                picture.time = float(frame) / rate
        self._pictures[key] = picture
        self.sheet.pictures.append(picture)

    def add_annotation(self, record: Record) -> None:
        label = self._reading.categories.label(self._category(record))
        if label is None:
            return
        if as_id(record.get('iscrowd')) or as_id(record.get('ignore')):
            return self._reading.tally.leave_out('box', 'marked iscrowd or ignore')
        picture, box = _look_up(self._pictures, 'image', record['image_id']), record['bbox']
        if not isinstance(box, list) or len(box) != 4:
            raise ValueError(f'bbox must be [x, y, width, height], not {box!r}')
        attributes = record['attributes'] if isinstance(record.get('attributes'), dict) else {}
        if attributes.get('outside') is True:
            return self._reading.tally.leave_out('box', 'marked as outside the picture')
        box = turned(from_size(*box), float(attributes.get('rotation') or 0))
        mark = Mark(box, label, *self._identities(record, attributes, picture))
        key = as_id(record.get('id'))
        self._marks[key] = None if key in self._marks else (picture, len(picture.marks))
        picture.marks.append(mark)

    def add_query(self, record: Record) -> None:
        picture, row = _look_up(self._marks, 'person annotation', record['annotation_id'])
        if (gallery := record.get('gallery')) is not None:
            gallery = [_look_up(self._pictures, 'image', key) for key in gallery]
        self.sheet.queries.append(ListedQuery(picture, row, gallery))

    def _category(self, record: Record) -> str | None:
        key = as_id(record.get('category_id'))
        if key is None and len(self._categories) == 1:
            key = next(iter(self._categories))
        if self._categories and key not in self._categories:
            raise ValueError(f'there is no category with id {key!r}')
        return self._categories.get(key)

    def _identities(
        self, record: Record, attributes: Record, picture: Picture
    ) -> tuple[Hashable | None, Hashable | None]:
        if self._has_person_ids:
            return None, as_identity(record.get('person_id'))
        track, person = identities_in(attributes) if attributes else (None, None)
        # Elsewhere, the last two may merely count the boxes of one picture.
        keys = ['track_id']
        keys += ['instance_id'] if picture.sequence or self._is_fiftyone else []
        keys += ['index'] if self._is_fiftyone else []
        for key in keys:
            track = as_identity(record.get(key)) if track is None else track
        if isinstance(visibility := record.get('visibility'), int | float):
            track = self._reading.if_visible(track, visibility)
        return track, person
