"""FiftyOne's own formats for images. Boxes are fractions of the picture."""

from functools import partial
from pathlib import PurePosixPath
from typing import NamedTuple, cast

from mmpops.datasets.readers.identities import as_identity, identities_in
from mmpops.datasets.readers.labels import Mark, Picture, Reading, Sheet
from mmpops.datasets.readers.locating import locate, media_folders
from mmpops.datasets.readers.shapes import from_size, scaled
from mmpops.datasets.readers.sniffing import Kind
from mmpops.datasets.readers.subsets import subset_of_folder
from mmpops.errors import blame
from mmpops.files import Record


class _Sample(NamedTuple):
    name: str
    tags: list[str]
    detections: list[Record]


def read_fiftyone(reading: Reading) -> list[Sheet]:
    survey, sheets = reading.survey, []
    for name in survey.of_kind(Kind.FIFTYONE):
        content, sheet = cast(Record, survey.take(name)), Sheet(survey.root / name)
        folders = media_folders(sheet.source.parent)
        with blame(sheet.source):
            if 'samples' in content:
                samples = _whole_dataset(reading, content['samples'])
            else:  # keys are the pictures' names without their suffixes
                files = {f.stem.lower(): f.name for folder in folders for f in folder.iterdir()}
                labels = content['labels'].items()
                samples = [_Sample(files.get(key, key), [], boxes or []) for key, boxes in labels]
        for sample, place in zip(samples, locate([s.name for s in samples], folders, survey)):
            subset = subset_of_folder(PurePosixPath(name).parent.joinpath(*sample.tags))
            sheet.pictures.append(picture := Picture(*place, subset))
            add = partial(_add_detection, reading, picture, content.get('classes'))
            sheet.each(f'{sheet.source}: {picture.name}: detections', sample.detections, add)
        sheets.append(sheet)
    return sheets


def _whole_dataset(reading: Reading, samples: list[Record]) -> list[_Sample]:
    """Of several fields of boxes, such as a model's predictions, ``ground_truth`` is read."""
    objects = ((key, value) for sample in samples for key, value in sample.items())
    fields = sorted(
        {k for k, value in objects if isinstance(value, dict) and 'detections' in value}
    )
    if len(fields) > 1 and 'ground_truth' not in fields:
        raise ValueError(f'has boxes in {", ".join(fields)}; export one, or name it ground_truth')
    field = fields[0] if len(fields) == 1 else 'ground_truth'
    if others := ', '.join(name for name in fields if name != field):
        reading.tally.remark(f'Read the field {field}, and not {others}.')
    labelled = [sample for sample in samples if sample.get(field)]
    reading.tally.leave_out('sample', f'with no {field}', len(samples) - len(labelled))
    return [
        _Sample(str(s['filepath']), list(map(str, s.get('tags') or [])), s[field]['detections'])
        for s in labelled
    ]


def _add_detection(
    reading: Reading, picture: Picture, classes: list[str] | None, detection: Record
) -> None:
    name = detection['label']
    label = reading.categories.label(
        classes[name] if classes and isinstance(name, int) else str(name)
    )
    if label is None:
        return
    if detection.get('iscrowd'):
        return reading.tally.leave_out('box', 'marked iscrowd or ignore')
    attributes = detection | (detection.get('attributes') or {})
    track, person = identities_in({k: v for k, v in attributes.items() if not isinstance(v, dict)})
    track = as_identity(attributes.get('index')) if track is None else track
    instance = (attributes.get('instance') or {}).get('_id')  # unique in the whole dataset
    if person is None and instance:
        person = instance['$oid'] if isinstance(instance, dict) else instance
    box = scaled(from_size(*detection['bounding_box']), picture.measure())
    picture.marks.append(Mark(box, label, track, person))
