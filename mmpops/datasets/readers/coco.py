"""COCO JSON: the project's own layout, which adds identities and queries, and COCO itself."""

import json
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mmpops.datasets.readers.files import find, need, read_bytes
from mmpops.datasets.records import Scene, Split, corners
from mmpops.datasets.splitting import cut, make_queries
from mmpops.errors import InputError, blame

PERSON_CATEGORIES = {'person', 'persons', 'people', 'pedestrian', 'pedestrians'}
_COCO_FILES = {'train': 'train2017', 'test': 'val2017'}
_LARGEST_SIDECAR = 2**20

Classes = Sequence[str] | None


def _json_files(root: Path) -> list[Path]:
    """Those that may be annotations. Cameras and photo libraries leave others beside footage."""
    for folder in (root, root / 'annotations'):
        files = (file for file in folder.glob('[!.]*.[jJ][sS][oO][nN]') if not _is_sidecar(file))
        if found := sorted(files):
            return found
    return []


def _is_sidecar(file: Path) -> bool:
    """A damaged file is not one: it may be a failed export, of which the user must hear."""
    if file.stem.lower() in ('train', 'test') or file.stat().st_size > _LARGEST_SIDECAR:
        return False
    try:
        content = json.loads(read_bytes(file), object_pairs_hook=_record)
    except ValueError:
        return False
    return isinstance(content, dict) and not content.keys() & {'images', 'annotations'}


def is_own_layout(root: Path) -> bool:
    return bool(_json_files(root))


def read_own_layout(root: Path, part: str, seed: int = 0, classes: Classes = None) -> Split:
    """``train.json`` and ``test.json``, or one JSON file that is split by rule."""
    files = _json_files(root)
    named = {file.stem.lower(): file for file in files}
    if len(files) == 1 and 'test' not in named:
        split = read_json(files[0], root, classes)
        if not split.queries:
            split = cut(split, part, seed)
        elif part == 'train':  # a file that lists queries is a test set
            split = Split(root, [])
    elif part in named:
        split = read_json(named[part], root, classes)
    elif named.keys() & {'train', 'test'}:
        split = Split(root, [])
    else:
        names = ', '.join(file.name for file in files)
        raise InputError(f'{root}: cannot choose among {names}; name them train.json and test.json')
    if part == 'test' and not split.queries:
        split.queries = make_queries(split, seed)
    return split


def is_coco(root: Path) -> bool:
    return bool(find(root, *(f'annotations/instances_{s}.json' for s in _COCO_FILES.values())))


def read_coco(root: Path, part: str, classes: Classes = None) -> Split:
    """The images of COCO 2017 that show a person, or one of ``classes``."""
    name = _COCO_FILES[part]
    file = find(root, f'annotations/instances_{name}.json')
    if not file or (part == 'test' and not find(root, name, f'images/{name}')):
        return Split(root, [])  # the annotations come in one archive, and the images apart
    split = read_json(file, need(root, name, f'images/{name}'), classes)
    for scene in split.scenes:  # COCO has a few boxes with no area
        kept = (scene.boxes[:, 2:] > scene.boxes[:, :2]).all(1)
        scene.labels = scene.box_classes[kept] if classes else None
        scene.boxes, scene.people = scene.boxes[kept], [None] * kept.sum()
    return replace(split, scenes=[scene for scene in split.scenes if scene.people], queries=[])


def read_json(file: Path, root: Path, classes: Classes = None) -> Split:
    """One COCO file, whose images are in ``root`` or in its ``images`` folder.

    It keeps the people or, for plain detection, the categories that ``classes`` names.
    """
    text = read_bytes(file)
    with blame(file):
        content = json.loads(text, object_pairs_hook=_record)
        if not isinstance(content, dict) or not isinstance(content.get('images'), list):
            raise ValueError('is not COCO JSON: it has no list of "images"')
        class_of = _class_finder(content.get('categories') or [], classes)
    split = Split(file, [], classes=classes)
    folder = find(root, 'images') or root
    scene_of: dict[Hashable, int] = {}
    boxes: list[list] = []
    annotations: dict[Hashable, tuple[int, int] | None] = {}

    def look_up(table: dict, kind: str, key: Any) -> Any:
        if (found := table.get(_key(key), ...)) is ...:
            raise ValueError(f'there is no {kind} with id {key!r}')
        if found is None:
            raise ValueError(f'several of the {kind}s have the id {key!r}')
        return found

    def add_image(record: dict) -> None:
        key, name = _key(record['id']), record['file_name'].replace('\\', '/')
        if key in scene_of:
            raise ValueError(f'an earlier image has the id {key!r} too')
        if folder != root and name.startswith(f'{folder.name}/') and not (folder / name).exists():
            name = name.partition('/')[2]
        size = record.get('width'), record.get('height')
        camera = _key(record.get('camera_id'))
        scene = Scene(name, folder, camera=camera.casefold() if isinstance(camera, str) else camera)
        scene.size = (int(float(size[0])), int(float(size[1]))) if all(size) else None  # type: ignore
        scene_of[key] = len(split.scenes)
        split.scenes.append(scene)
        boxes.append([])

    def add_annotation(record: dict) -> None:
        label = class_of(record)
        if label is None or _key(record.get('iscrowd')) or _key(record.get('ignore')):
            return
        scene, box = look_up(scene_of, 'image', record['image_id']), record['bbox']
        if not isinstance(box, list) or len(box) != 4:
            raise ValueError(f'bbox must be [x, y, width, height], not {box!r}')
        box, person = list(map(float, box)), _key(record.get('person_id'))
        key = _key(record.get('id'))
        annotations[key] = None if key in annotations else (scene, len(boxes[scene]))
        boxes[scene].append([*box, label])
        unlabelled = isinstance(person, int | float) and not person >= 0
        split.scenes[scene].people.append(None if unlabelled else person)

    def add_query(record: dict) -> None:
        index, row = look_up(annotations, 'person annotation', record['annotation_id'])
        scene, gallery = split.scenes[index], record.get('gallery')
        if gallery is not None:
            gallery = np.array([look_up(scene_of, 'image', key) for key in gallery], int)
        split.queries.append(split.query_for(scene.people[row], index, scene.boxes[row], gallery))

    def read_all(section: str, add: Callable[[dict], None]) -> None:
        with blame(f'{file}: {section}'):
            records = list(content.get(section) or [])
        for number, record in enumerate(records):
            try:
                add(record)
            except (AttributeError, KeyError, OverflowError, TypeError, ValueError) as error:
                cause = f'{error} is missing' if isinstance(error, KeyError) else error
                split.problems.append(f'{file}: {section}[{number}]: {cause}')

    read_all('images', add_image)
    read_all('annotations', add_annotation)
    for scene, scene_boxes in zip(split.scenes, boxes):
        rows = np.array(scene_boxes).reshape(-1, 5)
        scene.boxes = corners(rows[:, :4])
        scene.labels = rows[:, 4].astype(np.int64) if classes else None
    read_all('queries', add_query)
    return split


def _record(pairs: list[tuple[str, Any]]) -> dict:
    """Keys may have any letter case. Masks are most of COCO's bulk, and are not needed."""
    return {key.lower(): value for key, value in pairs if key != 'segmentation'}


def _key(value: Any) -> Hashable | None:
    """An id as one value, whether it was saved as 7, 7.0 or "7". A blank is ``None``."""
    if isinstance(value, str):
        value = value.strip()
        whole = value.removesuffix('.0')
        return int(whole) if whole.removeprefix('-').isdecimal() else value or None
    if isinstance(value, list | dict):
        raise TypeError(f'an id must be a number or a string, not {value!r}')
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _class_finder(categories: list[dict], classes: Classes) -> Callable[[dict], int | None]:
    """The function that gives an annotation's class, or ``None`` to leave it out."""
    names = {_key(c['id']): str(c['name']).strip().casefold() for c in categories}
    numbers = dict.fromkeys(PERSON_CATEGORIES, 0)
    if classes:
        numbers = {name.strip().casefold(): number for number, name in enumerate(classes)}
    kept = {key: numbers[name] for key, name in names.items() if name in numbers}
    if not kept and (categories or classes):
        wanted = ' or '.join(classes or ('person', 'pedestrian'))
        raise ValueError(f'no category is named {wanted}: {", ".join(names.values())}')
    only_people = not classes and len(kept) == len(names)

    def class_of(record: dict) -> int | None:
        category = _key(record.get('category_id'))
        if not categories or (category is None and only_people):
            return 0
        if category not in names:
            raise ValueError(f'there is no category with id {category!r}')
        return kept.get(category)

    return class_of
