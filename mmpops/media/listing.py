"""Finds the pictures and videos in a folder."""

import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path

IMAGE_SUFFIXES = frozenset(['.bmp', '.jpeg', '.jpg', '.png', '.tif', '.tiff', '.webp'])
VIDEO_SUFFIXES = frozenset(
    ['.3gp', '.avi', '.flv', '.h264', '.m2ts', '.m4v', '.mkv', '.mov', '.mp4', '.mpeg', '.mpg',
     '.mts', '.ts', '.webm', '.wmv']
)  # fmt: skip
MEDIA_SUFFIXES = IMAGE_SUFFIXES | VIDEO_SUFFIXES


def is_video(path: str | Path) -> bool:
    return Path(path).suffix.lower() in VIDEO_SUFFIXES


def natural_order(name: str) -> list:
    """A sort key that puts ``2.jpg`` before ``10.jpg``."""
    parts = re.split(r'([0-9]+)', name)
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def walk(folder: Path, suffixes: Collection[str]) -> Iterator[str]:
    """The relative names of such files below a folder. Links are followed; hidden files are not."""
    seen = set()
    for parent, folders, files in os.walk(folder, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith('.'))
        relative = Path(parent).relative_to(folder)
        for name in files:
            if os.path.splitext(name)[1].lower() in suffixes and not name.startswith('.'):
                yield (relative / name).as_posix()


def list_files(folder: Path, suffixes: Collection[str] = IMAGE_SUFFIXES) -> list[str]:
    """As :func:`walk`, in natural order."""
    return sorted(walk(folder, suffixes), key=natural_order)
