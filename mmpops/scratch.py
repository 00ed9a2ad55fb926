"""Private temporary folders. One that a killed process left is deleted by the next run."""

import atexit
import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

_PREFIX = 'mmpops-scratch-'
_LOCK, _MARK = '.lock', '.made-by-mmpops'
_held: dict[Path, FileLock] = {}


def scratch_folder() -> Path:
    """A new folder for its owner alone. It lasts until :func:`discard` or the process's end."""
    sweep()
    folder = Path(tempfile.mkdtemp(prefix=_PREFIX))
    _held[folder] = FileLock(folder / _LOCK, thread_local=False)
    _held[folder].acquire()
    (folder / _MARK).touch()  # only now, or a sweep could come before the lock
    atexit.register(discard, folder)
    return folder


def discard(folder: Path) -> None:
    if lock := _held.pop(folder, None):
        _delete(folder)
        lock.release()


def sweep() -> None:
    """Delete this user's scratch folders whose process is gone, and so holds their lock no more."""
    for mark in Path(tempfile.gettempdir()).glob(f'{_PREFIX}*/{_MARK}'):
        folder = mark.parent
        with suppress(OSError):  # a held lock's Timeout is one
            is_own = not hasattr(os, 'getuid') or folder.lstat().st_uid == os.getuid()
            if is_own and folder not in _held and not folder.is_symlink():
                with FileLock(folder / _LOCK, timeout=0):
                    _delete(folder)


def _delete(folder: Path) -> None:
    """The mark goes last, so that the next sweep finishes a deletion that was cut short."""
    for entry in folder.glob('[!.]*'):
        shutil.rmtree(entry, ignore_errors=True) if entry.is_dir() else entry.unlink()
    shutil.rmtree(folder, ignore_errors=True)
