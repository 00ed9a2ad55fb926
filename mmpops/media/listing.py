"""Finds the pictures and videos in a folder."""

import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path

IMAGE_SUFFIXES = frozenset(['.bmp', '.jpeg', '.jpg', '.png', '.tif', '.tiff', '.webp'])
VIDEO_SUFFIXES = frozenset(
    ['.3gp', '.asf', '.avi', '.dav', '.flv', '.h264', '.h265', '.hevc', '.m2ts', '.m4v', '.mkv',
     '.mov', '.mp4', '.mpeg', '.mpg', '.mts', '.mxf', '.ogv', '.ts', '.webm', '.wmv']
)  # fmt: skip
MEDIA_SUFFIXES = IMAGE_SUFFIXES | VIDEO_SUFFIXES


def is_video(path: str | Path) -> bool:
    return Path(path).suffix.lower() in VIDEO_SUFFIXES


def natural_order(name: str) -> list:
    """A sort key that puts ``2.jpg`` before ``10.jpg``."""
    parts = re.split(r'([0-9]+)', name)
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def walk(
    folder: Path, suffixes: Collection[str] | None, problems: list[str] | None = None
) -> Iterator[str]:
    """The relative names of such files, or all, below a folder. Hidden ones are left out.

    Links are followed. An unreadable folder is added to ``problems``, or else is an error.
    """

    def failed(error: OSError) -> None:
        if problems is None:
            raise error
        problems.append(f'{error.filename}: {error.strerror}')

    seen = set()
    if not folder.is_dir():
        return
    for parent, folders, files in os.walk(folder, onerror=failed, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith('.'))
        relative = Path(parent).relative_to(folder)
        for name in files:
            wanted = suffixes is None or os.path.splitext(name)[1].lower() in suffixes
            if wanted and not name.startswith('.'):
                yield (relative / name).as_posix()


def list_files(
    folder: Path,
    suffixes: Collection[str] | None = IMAGE_SUFFIXES,
    problems: list[str] | None = None,
) -> list[str]:
    """As :func:`walk`, in natural order."""
    return sorted(walk(folder, suffixes, problems), key=natural_order)
