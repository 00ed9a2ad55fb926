"""Writing a file so that a kill, a full disk or a rival leaves the old one whole."""

import json
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from mmpops.errors import InputError, blame


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a temporary path, which takes the place of ``path`` once it is safely on disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f'.{path.name}.partial')
    try:
        yield partial
        with partial.open('rb+') as file:
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise InputError(f'{path}: {error.strerror or error}') from error
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def locked(folder: str | Path, complaint: str) -> Iterator[None]:
    """Refuse a folder that another job is writing to."""
    try:
        held = FileLock(Path(folder) / '.lock').acquire(timeout=0)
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


def check_writable(folder: Path) -> None:
    """Find out now whether a folder can be made or added to."""
    with blame(folder):
        nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
        tempfile.TemporaryFile(dir=nearest).close()


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(content)


def write_json(path: Path, value: Any) -> None:
    write_bytes(path, f'{json.dumps(value, indent=1)}\n'.encode())
