"""One look through a dataset's folder: its pictures, videos and annotation files."""

import os
from collections import defaultdict
from fnmatch import fnmatch
from functools import cached_property
from pathlib import Path, PurePosixPath

from mmpops.datasets.readers.sniffing import SUFFIXES, Kind, Sniffed, sniff
from mmpops.errors import InputError
from mmpops.media.listing import IMAGE_SUFFIXES, VIDEO_SUFFIXES, Listing, listing_of, suffix_of


class Survey:
    """Names are relative to ``root``, with forward slashes, and in natural order.

    Args:
        root: The dataset's folder.
        label_files: Only the annotation files that match this pattern or lie in this folder count.
        only: The one annotation file to read. The folder is then listed only if need be.
    """

    def __init__(self, root: Path, label_files: str | None = None, only: str | None = None) -> None:
        self.root, self.label_files, self.only = root, label_files, only
        self.used: set[str] = set()

    @cached_property
    def listing(self) -> Listing:
        return listing_of(self.root)

    @property
    def names(self) -> list[str]:
        return self.listing.names

    @cached_property
    def pictures(self) -> list[str]:
        return self.listing.with_suffix(IMAGE_SUFFIXES)

    @cached_property
    def videos(self) -> list[str]:
        return self.listing.with_suffix(VIDEO_SUFFIXES)

    @cached_property
    def picture_folders(self) -> dict[PurePosixPath, list[str]]:
        """The names of the pictures that lie directly in each folder."""
        folders = defaultdict(list)
        for name in self.pictures:
            folders[name.rpartition('/')[0]].append(name)
        return {PurePosixPath(folder): names for folder, names in folders.items()}

    @cached_property
    def documents(self) -> dict[str, Sniffed]:
        """The files that might hold annotations."""
        if self.only:
            return {self.only: sniff(self.root / self.only, PurePosixPath(self.only), False)}
        media = {*self.pictures, *self.videos}
        media |= {os.path.splitext(name)[0] for name in media}
        names = [name for name in self.names if suffix_of(name) in SUFFIXES and self.wants(name)]
        if self.label_files and not names:
            raise InputError(f'{self.root}: has no annotation file that is {self.label_files}')
        return {
            name: sniff(self.root / name, PurePosixPath(name), os.path.splitext(name)[0] in media)
            for name in names
        }

    def wants(self, name: str) -> bool:
        if not self.label_files:
            return True
        pattern = Path(self.label_files).as_posix().removeprefix(f'{self.root.as_posix()}/')
        return name == pattern or fnmatch(name, pattern) or fnmatch(name, f'{pattern}/*')

    def of_kind(self, kind: Kind) -> list[str]:
        return [name for name, found in self.documents.items() if found.kind is kind]

    def take(self, name: str) -> object:
        """A JSON file's content. The file now counts as read."""
        self.used.add(name)
        found = self.documents[name]
        if found.kind is Kind.UNREADABLE:
            raise InputError(f'{self.root / name}: {found.cause}')
        return found.content

    def relative(self, path: Path) -> str:
        return Path(os.path.relpath(path, self.root)).as_posix()
