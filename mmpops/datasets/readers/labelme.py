"""LabelMe and X-AnyLabeling: one JSON file for each picture."""

import os
from functools import partial
from pathlib import PurePosixPath
from typing import cast

from mmpops.datasets.readers.identities import as_identity, identities_in
from mmpops.datasets.readers.labels import Mark, Picture, Reading, Sheet, stated_size
from mmpops.datasets.readers.locating import Namesakes
from mmpops.datasets.readers.shapes import enclosing
from mmpops.datasets.readers.sniffing import Kind
from mmpops.datasets.readers.subsets import subset_of_folder
from mmpops.errors import collect
from mmpops.files import Record

_SHAPES = ('rectangle', 'polygon', 'rotation', 'oriented_rectangle', 'quadrilateral', 'mask')


def read_labelme(reading: Reading) -> list[Sheet]:
    survey, namesakes = reading.survey, Namesakes(reading.survey)
    sheet = Sheet(survey.root)
    for name in survey.of_kind(Kind.LABELME):
        content, file = cast(Record, survey.take(name)), survey.root / name
        with collect(sheet.problems, file):
            stated = str(content.get('imagepath') or '').replace('\\', '/')
            image = survey.relative(file.parent / stated)
            if not os.path.isfile(survey.root / image) or namesakes.beside(name):
                image = namesakes.picture_for(name) or image
            picture = Picture(survey.root, image, subset_of_folder(PurePosixPath(name).parent))
            picture.size = stated_size(content.get('imagewidth'), content.get('imageheight'))
            sheet.each(
                f'{file}: shapes', content['shapes'], partial(_add_shape, reading, picture, {})
            )
            sheet.pictures.append(picture)
    labelled = {picture.name for picture in sheet.pictures}
    folders = {os.path.dirname(name) for name in survey.used}
    for name, found in survey.documents.items():
        is_among_labels = name.lower().endswith('.json') and os.path.dirname(name) in folders
        shown = namesakes.picture_for(name) if is_among_labels else None
        if shown and shown not in labelled and name not in survey.used:
            survey.used.add(name)
            sheet.problems.append(f'{survey.root / name}: {found.cause or "has no shapes"}')
    return [sheet]


def _add_shape(
    reading: Reading, picture: Picture, outlines: dict[Mark, int], shape: Record
) -> None:
    """``outlines`` has the row of each group's polygon: a partly hidden person has several."""
    kind = str(shape.get('shape_type') or 'polygon').strip().lower()
    if kind not in _SHAPES:
        reading.tally.leave_out('shape', f'of the type {kind}')
    elif (label := reading.categories.label(shape['label'])) is not None:
        track, person = identities_in(shape.get('attributes') or {})
        if track is None and (track := as_identity(shape.get('group_id'))) is not None:
            reading.tally.remark('A group_id is taken to mean one person in all frames of a video.')
        mark, row = Mark(enclosing(shape['points']), label, track, person), len(picture.marks)
        if kind == 'polygon' and track is not None:
            row = outlines.setdefault(mark._replace(box=()), row)
        if row < len(picture.marks):
            other = picture.marks[row].box
            mark = mark._replace(box=enclosing([*shape['points'], other[:2], other[2:]]))
        picture.marks[row : row + 1] = [mark]
