"""Names the files that look like annotations but were not read."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable

from mmpops.datasets.readers.labels import Picture
from mmpops.datasets.readers.notes import counted
from mmpops.datasets.readers.sniffing import PACKED, Kind
from mmpops.datasets.readers.survey import Survey
from mmpops.errors import InputError, some
from mmpops.media.listing import ignored_notes

_CROP_NAME = re.compile(r'(-1|\d{4})_c\d+(s\d+_\d+_\d+|_f\d+)\.')  # Market-1501's, DukeMTMC's
_CROP_FOLDERS = ('bounding_box_train', 'bounding_box_test')


def _by_cause(survey: Survey, names: Iterable[str]) -> dict[str, list[str]]:
    causes = defaultdict(list)
    for name in names:
        found = survey.documents[name]
        causes[found.cause or f'is {found.kind.value}, but other labels come first'].append(name)
    return causes


def notes_on_unread(survey: Survey, paths: Collection[str], pictures: list[Picture]) -> list[str]:
    """For a labelled dataset whose ``pictures`` have these ``paths``."""
    if survey.only:
        return []
    names = [
        name
        for name, found in survey.documents.items()
        if name not in survey.used and (found.kind is not Kind.DOUBTFUL or found.cause)
    ]
    notes = [
        f'Did not read {some(files)}: {cause}.' for cause, files in _by_cause(survey, names).items()
    ]
    if any(survey.documents[name].kind not in (Kind.DOUBTFUL, Kind.UNREADABLE) for name in names):
        notes.append('--label-files chooses which annotation files are read.')
    used = {*paths, *(os.path.normpath(p.frame[0].path) for p in pictures if p.frame)}
    for noun, media in (('image', survey.pictures), ('video', survey.videos)):
        if rest := [n for n in media if os.path.normpath(os.path.join(survey.root, n)) not in used]:
            notes.append(f'Left out {counted(len(rest), noun)} with no annotations: {some(rest)}.')
    return notes + _unreadable_folders(survey)


def notes_on_footage(survey: Survey) -> list[str]:
    notes = _unreadable_folders(survey) + ignored_notes(survey.listing.ignored(survey.documents))
    if names := list(survey.documents):
        notes.append(f'Took no labels from {counted(len(names), "file")}: {some(names)}.')
    return notes


def _unreadable_folders(survey: Survey) -> list[str]:
    return [f'Unreadable: {problem}' for problem in survey.listing.problems]


def check_is_footage(survey: Survey) -> None:
    """Refuse a folder in which no known layout was found, unless it is bare footage."""
    refuse_crops(survey)
    if causes := _by_cause(survey, survey.of_kind(Kind.UNREADABLE)):
        faults = [
            f'{survey.root / first}: {cause}' + (f' (so too {some(rest)})' if rest else '')
            for cause, (first, *rest) in causes.items()
        ]
        advice = 'Export the labels again as COCO, YOLO, MOT or CVAT XML'
        raise InputError(
            f'{"; ".join(faults)}. {"Unpack the labels" if PACKED in causes else advice}. '
            'To learn without them, add --ignore-labels'
        )
    if not survey.pictures and not survey.videos:
        others = f' (it has {some(survey.documents)})' if survey.documents else ''
        raise InputError(
            f'{survey.root}: holds no images, video or annotations in a known layout{others}'
        )


def refuse_crops(survey: Survey) -> None:
    matches = [_CROP_NAME.match(os.path.basename(name)) for name in survey.pictures]
    people = [match[1] for match in matches if match]
    has_folders = any(folder.name.lower() in _CROP_FOLDERS for folder in survey.picture_folders)
    if has_folders or 2 * len(people) > len(matches):
        identities = set(people) - {'-1', '0000'}  # junk and distractors
        of_whom = f' of {counted(len(identities), "identity")}' if identities else ''
        raise InputError(
            f'{survey.root}: holds {counted(len(matches), "crop")}{of_whom}, laid out like '
            'Market-1501 but not as one set. Name the folder that holds bounding_box_train, or '
            'the one that holds the crops themselves'
        )
