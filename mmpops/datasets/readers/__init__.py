"""Recognises a dataset's layout from its contents, and reads it as it was downloaded."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from mmpops.datasets.readers import sysu
from mmpops.datasets.readers.export import Export
from mmpops.datasets.readers.folder import footage_split
from mmpops.datasets.readers.labels import Reading
from mmpops.datasets.readers.layouts import Layout, Public, Tool, recognise, survey_file
from mmpops.datasets.readers.leftovers import notes_on_footage, refuse_crops
from mmpops.datasets.readers.notes import counted
from mmpops.datasets.readers.options import Options
from mmpops.datasets.readers.subsets import subset_of_folder
from mmpops.datasets.readers.survey import Survey
from mmpops.datasets.records import Split
from mmpops.errors import InputError
from mmpops.media.listing import check_not_url, is_video

__all__ = ['Dataset', 'read_dataset', 'read_split', 'read_training_data', 'read_without_labels']


class Dataset(NamedTuple):
    """A dataset whose files are found and parsed once, however many splits are asked for.

    Attributes:
        layout: Its name, for the user.
        split: Gives the split of a name. ``train`` and ``test`` can always be asked for.
        parts: The names of its splits.
        whole: All scenes with all their identities, for a tool's export.
        videos: Those of a bare folder. An annotated dataset has none.
    """

    layout: str
    split: Callable[[str], Split]
    parts: Sequence[str] = ('train', 'test')
    whole: Split | None = None
    videos: Sequence[Path] = ()


def read_split(data: str | Path, part: str, **options: Any) -> Split:
    """The ``train`` or ``test`` part of :func:`read_dataset`. One that it lacks has no scenes."""
    return read_dataset(data, **options).split(part)


def read_dataset(data: str | Path, **options: Any) -> Dataset:
    """Read a dataset's folder, a video, or one JSON, XML or ``TestG`` file that is every split.

    ``options`` are those of the layout: :class:`Options` for the export of a tool.
    """
    check_not_url(data)
    path = Path(data).expanduser()
    if is_video(path) and not path.is_dir():
        return Dataset('one video', lambda _: footage_split(path, [], []), videos=[path])
    is_file = path.suffix.lower() in ('.json', '.mat', '.xml') and not path.is_dir()
    if is_file and path.suffix.lower() == '.mat':
        _check_options(path, Layout('a single file'), options)
        return Dataset('one annotation file', lambda _: sysu.read_protocol(path), ['test'])
    layout, survey = survey_file(path) if is_file else recognise(path, options.get('label_files'))
    _check_options(path, layout, options)
    if isinstance(layout, Public):
        return Dataset(layout.name, lambda part: layout.read(survey.root, part, **options))
    if isinstance(layout, Tool):
        reading = Reading(survey, Options(**options))
        export = Export(reading, layout.read(reading))
        if is_file:
            return Dataset('one annotation file', export.split, ['test'])
        name = layout.name + (' with identities' if export.whole.appearances else '')
        return Dataset(name, export.split, export.parts, export.whole)

    def split(part: str) -> Split:
        names = survey.pictures if part == 'train' else []
        return footage_split(path, names, notes_on_footage(survey))

    return Dataset(layout.name, split, videos=[path / name for name in survey.videos])


def read_training_data(
    data: str | Path, labelled: bool, **options: Any
) -> tuple[Split, list[Path]]:
    """The training split of a dataset, with its labels or without, and its videos."""
    if not labelled:
        return read_without_labels(data, **options)
    dataset = read_dataset(data, **options)
    return dataset.split('train'), list(dataset.videos)


def read_without_labels(data: str | Path, **options: Any) -> tuple[Split, list[Path]]:
    """The training pictures of a dataset, with no boxes, and its videos.

    A crop keeps the box that covers it.
    If the annotations cannot be read, that is all footage outside validation and test folders.
    """
    root = Path(data).expanduser()
    try:
        dataset = read_dataset(data, **options)
        split = dataset.split('train')
    except InputError:
        if not root.is_dir():
            raise
        return _all_footage(Survey(root))
    if split.boxes_given:
        return replace(split, scenes=[replace(s, people=[None]) for s in split.scenes]), []
    is_found = any(scene.frame or scene.path.is_file() for scene in split.scenes)
    if not is_found and (split.scenes or split.problems) and root.is_dir():
        return _all_footage(Survey(root))
    scenes = [replace(s, boxes=s.boxes[:0], people=[], labels=None) for s in split.scenes]
    notes = [] if split.all_boxes_known else split.notes
    return Split(split.source, scenes, all_boxes_known=False, notes=notes), list(dataset.videos)


def _all_footage(survey: Survey) -> tuple[Split, list[Path]]:
    def trains(name: str) -> bool:
        return subset_of_folder(PurePosixPath(name).parent) not in ('val', 'test')

    refuse_crops(survey)
    pictures, videos = (list(filter(trains, names)) for names in (survey.pictures, survey.videos))
    notes = ['The labels cannot be read, so any split that they make is not kept.']
    notes += notes_on_footage(survey)
    if held_out := len(survey.pictures) + len(survey.videos) - len(pictures) - len(videos):
        notes.append(f'Left out {counted(held_out, "file")} in validation and test folders.')
    return footage_split(survey.root, pictures, notes), [survey.root / name for name in videos]


def _check_options(path: Path, layout: Layout, options: dict[str, object]) -> None:
    if unknown := sorted(options.keys() - set(layout.options)):
        known = ', '.join(layout.options) or 'none'
        raise InputError(f'{path}: {layout.name} has no option {unknown[0]} (it has: {known})')
