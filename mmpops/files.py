"""Writing a file so that a kill, a full disk or a rival leaves the old one whole."""

import json
import os
import re
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from mmpops.errors import InputError, blame
from mmpops.ownership import check_replaceable, kind_of

Record = dict[str, Any]
"""Named values of mixed types, as a file stores them."""


def partial_of(path: Path) -> Path:
    """Where it is written before it is moved into place. The next try replaces a leftover."""
    return path.parent / f'.{path.name}.mmpops-partial'


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a temporary path, which takes the place of ``path`` once it is safely on disk.

    It replaces only a file of the same kind that mmpops wrote.
    """
    target = Path(os.path.realpath(path))
    partial = partial_of(target)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield partial
            check_replaceable(path, kind_of(partial))
            with partial.open('rb+') as file:
                os.fsync(file.fileno())
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f'{path}: {error.strerror or error}') from error


def lock_of(folder: str | Path, private: bool = False) -> FileLock:
    """Taking a lock empties its file, so one that holds anything is refused."""
    file = Path(folder) / '.lock'
    check_replaceable(file, None)
    return FileLock(file, mode=0o600) if private else FileLock(file)


@contextmanager
def locked(folder: str | Path, complaint: str, private: bool = False) -> Iterator[None]:
    """Refuse a folder that another job is writing to."""
    try:
        held = lock_of(folder, private).acquire(timeout=0)
    except Timeout:
        raise InputError(f'{folder}: {complaint}') from None
    with held:
        yield


def check_domain_name(name: object) -> None:
    """A name becomes a file name, so it must be a plain one."""
    if not isinstance(name, str) or not re.fullmatch(r'\w[\w.-]{0,63}', name):
        raise InputError(
            f'{name!r} cannot name a domain: use up to 64 letters, digits, "_", "-" and ".", '
            'starting with a letter or digit'
        )


def check_regular(path: str | Path) -> None:
    """Opening a pipe or a device could wait for ever."""
    if not stat.S_ISREG(os.stat(path).st_mode):
        raise ValueError('is not a regular file')


def check_writable(folder: Path) -> None:
    """Find out now whether a folder can be made or added to."""
    with blame(folder):
        nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
        tempfile.TemporaryFile(dir=nearest).close()


def check_output(path: Path, kind: str) -> None:
    """Find out before the work whether its result can be saved."""
    check_replaceable(path, kind)
    check_writable(path.parent)


def remove_if_empty(*folders: Path) -> None:
    for folder in folders:
        with suppress(OSError):
            folder.rmdir()


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(content)


def write_json(path: Path, value: Any) -> None:
    write_bytes(path, f'{json.dumps(value, indent=1)}\n'.encode())
