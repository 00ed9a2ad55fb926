"""Finding and opening the files of a dataset."""

import os
from pathlib import Path

from mmpops.errors import InputError, blame

MAX_ANNOTATION_BYTES = 2**31


def find(folder: Path, *choices: str) -> Path | None:
    """The first of these relative paths that exists, in any letter case."""
    for choice in choices:
        path = folder
        for part in Path(choice).parts:
            if not (path / part).exists() and path.is_dir():
                part = next((n for n in os.listdir(path) if n.lower() == part.lower()), part)
            path = path / part
        if path.exists():
            return path
    return None


def need(folder: Path, *choices: str) -> Path:
    """Like :func:`find`, but an absent file is an error."""
    if found := find(folder, *choices):
        return found
    raise InputError(f'{folder}: has no {" or ".join(choices)}')


def read_bytes(path: Path) -> bytes:
    with blame(path):
        if path.stat().st_size > MAX_ANNOTATION_BYTES:
            raise ValueError('an annotation file may not be larger than 2 GiB')
        return path.read_bytes()


def read_text(path: Path) -> str:
    try:
        return read_bytes(path).decode('utf-8-sig')
    except UnicodeDecodeError:
        raise InputError(f'{path}: is not UTF-8 text; save it as UTF-8') from None
