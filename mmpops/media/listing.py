"""Finds the pictures and videos in a folder."""

import os
import re
from collections import Counter
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from mmpops.errors import InputError, raise_problems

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


def suffix_of(path: str | Path) -> str:
    return os.path.splitext(path)[1].lower()


def is_video(path: str | Path) -> bool:
    return suffix_of(path) in VIDEO_SUFFIXES


def check_not_url(path: str | os.PathLike) -> None:
    """The message leaves out the address, which often holds a camera's password."""
    url = re.match(r'([a-zA-Z][a-zA-Z0-9+.-]+):/', os.fspath(path))
    if url and not os.path.exists(path):
        raise InputError(
            f'{url[1]}://... is a URL, and mmpops reads only files. Save it first. For a '
            "camera's stream: ffmpeg -i URL -c copy -f segment -segment_time 600 "
            '-reset_timestamps 1 -strftime 1 %Y%m%d-%H%M%S.mkv'
        )


def natural_order(name: str) -> list:
    """A sort key that puts ``2.jpg`` before ``10.jpg``."""
    parts = re.split(r'([0-9]+)', name)
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


class Listing(NamedTuple):
    """What lies below a folder.

    Attributes:
        names: Relative, with forward slashes, in natural order. None is hidden.
        hidden: How many hidden folders and hidden pictures or videos there are.
        problems: Each folder that cannot be read, and why.
    """

    names: list[str]
    hidden: int
    problems: list[str]

    def with_suffix(self, suffixes: Collection[str]) -> list[str]:
        return [name for name in self.names if suffix_of(name) in suffixes]

    def ignored(self, read: Collection[str] = ()) -> Counter[str]:
        """Files that are neither footage nor ``read``, by suffix, and those that are hidden."""
        suffixes = (suffix_of(name) for name in self.names if name not in read)
        others = Counter(suffix for suffix in suffixes if suffix not in MEDIA_SUFFIXES)
        return others + Counter(hidden=self.hidden)


def listing_of(folder: Path) -> Listing:
    """Links are followed, each folder once."""
    names, hidden, problems, seen = [], 0, [], set()

    def failed(error: OSError) -> None:
        problems.append(f'{error.filename}: {error.strerror}')

    for parent, folders, files in os.walk(folder, onerror=failed, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        # macOS writes a ._ file beside each file on a memory card.
        dotted = (name for name in files if name[0] == '.' and not name.startswith('._'))
        hidden += sum(suffix_of(name) in MEDIA_SUFFIXES for name in dotted)
        hidden += sum(name[0] == '.' for name in folders)
        folders[:] = sorted(name for name in folders if name[0] != '.')
        relative = Path(parent).relative_to(folder).as_posix()
        start = '' if relative == '.' else f'{relative}/'
        names += [start + name for name in files if name[0] != '.']
    return Listing(sorted(names, key=natural_order), hidden, problems)


def list_images(folder: Path) -> list[str]:
    """As in a :class:`Listing`. A folder that cannot be read is an error."""
    listing = listing_of(folder)
    raise_problems(listing.problems)
    return listing.with_suffix(IMAGE_SUFFIXES)


def ignored_notes(ignored: Counter[str]) -> list[str]:
    kinds = ', '.join(f'{count} {kind or "without a suffix"}' for kind, count in ignored.items())
    return [f'Ignored, as hidden or of no known type: {kinds}.'] if ignored else []
