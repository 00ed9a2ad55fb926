"""Finds the pictures and videos in a folder."""

import os
import re
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path

from mmpops.errors import InputError

IMAGE_SUFFIXES = frozenset(
    ['.bmp', '.jfif', '.jp2', '.jpe', '.jpeg', '.jpg', '.pgm', '.png', '.pnm', '.ppm', '.tif',
     '.tiff', '.webp']
)  # fmt: skip
VIDEO_SUFFIXES = frozenset(
    ['.3g2', '.3gp', '.asf', '.avi', '.dav', '.divx', '.dv', '.f4v', '.flv', '.gif', '.ivf', '.m2t',
     '.m2ts', '.m4v', '.mkv', '.mod', '.mov', '.mp4', '.mpeg', '.mpg', '.mts', '.mxf', '.nut',
     '.ogv', '.qt', '.rm', '.rmvb', '.tod', '.ts', '.vob', '.webm', '.wmv', '.wtv', '.y4m',
     # raw streams
     '.264', '.265', '.266', '.av1', '.avc', '.h264', '.h265', '.h266', '.h26l', '.hevc', '.m1v',
     '.m2v', '.mjpeg', '.mjpg', '.mpv', '.obu', '.vvc', '.x264', '.x265']
)  # fmt: skip
MEDIA_SUFFIXES = IMAGE_SUFFIXES | VIDEO_SUFFIXES


def is_video(path: str | Path) -> bool:
    return Path(path).suffix.lower() in VIDEO_SUFFIXES


def check_not_url(path: str | os.PathLike) -> None:
    """The message leaves out the address, which often holds a camera's password."""
    url = re.match(r'([a-zA-Z][a-zA-Z0-9+.-]+):/', os.fspath(path))
    if url and not os.path.exists(path):
        raise InputError(
            f'{url[1]}://... is a URL, and mmpops reads only files. Save it first. For a '
            "camera's stream: ffmpeg -i URL -c copy -f segment -segment_time 600 "
            '-reset_timestamps 1 footage/%04d.mkv'
        )


def natural_order(name: str) -> list:
    """A sort key that puts ``2.jpg`` before ``10.jpg``."""
    parts = re.split(r'([0-9]+)', name)
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def walk(
    folder: Path,
    suffixes: Collection[str] | None,
    problems: list[str] | None = None,
    hidden: list[str] | None = None,
) -> Iterator[str]:
    """The relative names of such files, or all, below a folder. Hidden ones are left out.

    Links are followed. An unreadable folder is added to ``problems``, or else is an error.
    Hidden folders and hidden footage are added to ``hidden``.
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
        if hidden is not None:  # macOS writes a ._ file beside each file on a memory card
            footage = (name for name in files if Path(name).suffix.lower() in MEDIA_SUFFIXES)
            hidden += (name for name in (*folders, *footage) if re.match(r'\.(?!_)', name))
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


def ignored_in(folder: Path) -> Counter[str]:
    """The files below a folder that are not footage, by suffix, and those that are hidden."""
    hidden: list[str] = []
    suffixes = (os.path.splitext(name)[1].lower() for name in walk(folder, None, [], hidden))
    ignored = Counter(suffix for suffix in suffixes if suffix not in MEDIA_SUFFIXES)
    return ignored + Counter(hidden=len(hidden))


def ignored_notes(ignored: Counter[str]) -> list[str]:
    kinds = ', '.join(f'{count} {kind or "without a suffix"}' for kind, count in ignored.items())
    return [f'Ignored, as hidden or of no known type: {kinds}.'] if ignored else []
