"""Tells mmpops' own files by how they begin, so that no other is ever replaced or deleted."""

import re
from pathlib import Path

from mmpops.errors import InputError, blame

MARK = 'Written by mmpops'

_HEAD_BYTES = 2**16
_JSON = rb'\{\n "format_version": \d+,\n "%b"'
_SIGNATURES = {
    'progress': _JSON % b'settings',
    'report': _JSON % b'domains',
    'table': rb'\| Domain +\|.*\n\| Weighted by gallery ',
    'weights': rb'.{8}\{"__metadata__":\{"mmpops":',
    'checkpoint': rb'PK\x03\x04.{26}archive/data\.pkl',
    'results': rb'PK\x03\x04.{26}format_version\.npy',
    'prediction': rb'\{\n "bboxes": ',
    'page': rb'<!doctype html>\n.{,400}<title>Person search</title>',
    'picture': rb'(\x89PNG.{37}Software\x00|\xff\xd8.{18}\xff\xfe..)' + MARK.encode(),
    'config': b'# ' + MARK.encode(),
    # A user may have edited this one, and saved it in another layout.
    'manifest': rb'(?=.*"format_version"\s*:).*"base"\s*:\s*"[0-9a-f]{64}"',
}


def kind_of(path: Path) -> str | None:
    """Which kind of mmpops' files this is, if it is one."""
    if not path.is_file():
        return None
    with blame(path), path.open('rb') as file:
        head = file.read(_HEAD_BYTES)
    kinds = (kind for kind, start in _SIGNATURES.items() if re.match(start, head, re.DOTALL))
    return next(kinds, None)


def is_replaceable(path: Path, kind: str | None) -> bool:
    """True if nothing is there, or an empty file, or one that mmpops wrote for the same purpose."""
    if not path.exists():
        return True
    return path.is_file() and (not path.stat().st_size or kind_of(path) == (kind or 'none'))


def check_replaceable(path: Path, kind: str | None) -> None:
    if path.is_dir():
        raise InputError(f'{path}: is a folder; name a file')
    if not is_replaceable(path, kind):
        raise InputError(
            f'{path}: exists, and mmpops did not write it for this, so it is left as it is. '
            'Move it away, or write elsewhere'
        )


def delete_own(path: Path, kind: str) -> None:
    """Any other file stays."""
    if kind_of(path) == kind:
        path.unlink()
