"""Finds identities in a box's attributes, and the videos within which a track id holds."""

import re
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from pathlib import PurePosixPath

_PERSON_KEYS = ('person_id', 'personid', 'identity')
_TRACK_KEYS = ('track_id', 'trackid', 'instance_id', 'object_id', 'id')
# What Label Studio puts before a file's name, and Roboflow after it.
UPLOAD_PREFIX = re.compile(r'^[0-9a-f]{8}(-|__)')
_EXPORT_SUFFIX = re.compile(r'(_[a-zA-Z]+)?\.rf\.\w+$')


def as_id(value: object) -> Hashable | None:
    """An id as one value, whether it was saved as 7, 7.0 or "7". A blank is ``None``."""
    if isinstance(value, str):
        value = value.strip()
        whole = value.removesuffix('.0')
        return int(whole) if whole.removeprefix('-').isdecimal() else value or None
    if not isinstance(value, Hashable):
        raise TypeError(f'an id must be a number or a string, not {value!r}')
    return int(value) if isinstance(value, float) and value.is_integer() else value


def as_identity(value: object) -> Hashable | None:
    """A negative number stands for none, and so does CVAT's word for an unset choice."""
    key = as_id(value)
    is_unset = key == '__undefined__' or (isinstance(key, int | float) and not key >= 0)
    return None if is_unset else key


def identities_in(attributes: Mapping[str, object]) -> tuple[Hashable | None, Hashable | None]:
    """The track and the person that a box's attributes name."""
    plain = {re.sub(r'[ -]', '_', name.strip().lower()): v for name, v in attributes.items()}

    def first(keys: Sequence[str]) -> Hashable | None:
        found = (as_identity(plain.get(key)) for key in keys)
        return next((value for value in found if value is not None), None)

    return first(_TRACK_KEYS), first(_PERSON_KEYS)


def sequences_by_name(paths: Sequence[str]) -> list[str]:
    """For each picture, a name for the video that it comes from.

    In one folder, frames of one video have the same name but for one number: ``gate_*``.
    A folder whose names mostly follow no such pattern is one video.
    """
    folders: dict[PurePosixPath, dict[str, list[str]]] = defaultdict(dict)
    for text in paths:
        path = PurePosixPath(text)
        stem = _EXPORT_SUFFIX.sub('', path.stem)
        stem = stem if stem[:8].isdecimal() else UPLOAD_PREFIX.sub('', stem)
        folders[path.parent][text] = re.split(r'(\d+)', stem)
    sequences = {}
    for folder, pieces in folders.items():
        patterns = _without_frame_numbers(list(pieces.values()))
        if 2 * len(set(patterns)) > len(patterns):
            patterns = ['*'] * len(patterns)
        sequences.update({text: str(folder / name) for text, name in zip(pieces, patterns)})
    return [sequences[text] for text in paths]


def _without_frame_numbers(names: list[list[str]]) -> list[str]:
    """Names are text and numbers in turn. The frame's is the number that varies most."""
    places = range(-2, -min(map(len, names)), -2)
    if not places:
        return ['*'] * len(names)
    place = max(places, key=lambda place: len({name[place] for name in names}))
    return [''.join([*name[:place], '*', *name[place + 1 :]]) for name in names]
