"""Finds the files that annotations name, often by their paths on another machine."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import TypeVar
from unicodedata import normalize
from urllib.parse import unquote

from mmpops.datasets.readers.files import find
from mmpops.datasets.readers.identities import UPLOAD_PREFIX
from mmpops.datasets.readers.subsets import subset_of_folder
from mmpops.datasets.readers.survey import Survey

T = TypeVar('T', str, PurePosixPath)


def home_of(file: Path, survey: Survey) -> Path:
    """The folder of the export that an annotation file belongs to."""
    is_filed = file.parent.name.lower() in ('annotations', 'labels') and file.parent != survey.root
    return file.parent.parent if is_filed else file.parent


def media_folders(home: Path, subset: str | None = None) -> list[Path]:
    """Where tools put the pictures of an export, or of its subset of that name."""
    own = [f'images/{subset}', f'data/{subset}', subset, f'{subset}/images'] if subset else []
    found = (find(home, name) for name in ('images', *own, '.', 'data'))
    return [folder for folder in found if folder and folder.is_dir()]


def locate(names: Sequence[str], folders: Sequence[Path], survey: Survey) -> list[tuple[Path, str]]:
    """A folder and a name within it for each of ``names``, even for those that are missing.

    The files of one list lie in one of ``folders``. Only if none is there are they sought in
    the whole dataset, so that a missing frame is never replaced by another video's.
    """
    names = [name.replace('\\', '/') for name in names]
    home = folders[0]
    for loosely in (False, True):
        best: list[str | None] = []
        for folder in folders:
            found = [_name_in(folder, name, loosely) for name in names]
            if None not in found:
                return [(folder, str(name)) for name in found]
            if any(found) and (not best or found.count(None) < best.count(None)):
                best, home = found, folder
        if best:
            return [(home, there or name) for there, name in zip(best, names)]
    if survey.only:
        return [(home, name) for name in names]
    anywhere = _search(names, survey, survey.relative(home))
    return [(survey.root, there) if there else (home, n) for there, n in zip(anywhere, names)]


def tails(name: str) -> Iterator[str]:
    """A path, and what is left of it as each leading folder is dropped."""
    parts = [part for part in name.replace('\\', '/').split('/') if part not in ('', '.', '..')]
    return ('/'.join(parts[start:]) for start in range(len(parts)))


def nearest(choices: Sequence[T], place: str | PurePosixPath) -> T | None:
    """The path that shares the most leading folders with ``place``, unless several do."""
    shared = [len(os.path.commonpath([choice, place])) for choice in choices]
    return choices[shared.index(max(shared))] if shared.count(max(shared, default=0)) == 1 else None


def as_path(name: str) -> str:
    """Label Studio refers to files by URL, and to local ones as ``/data/local-files/?d=PATH``."""
    return unquote(name.partition('?d=')[2] or name.partition('?')[0])


def _name_in(folder: Path, name: str, loosely: bool) -> str | None:
    choices = [name, name.removeprefix(f'{folder.name}/')]
    if loosely or re.match(r'/|\.\./|\w+:/', name):
        choices += [*tails(name), *tails(as_path(name))]
        choices.append(UPLOAD_PREFIX.sub('', choices[-1]))
    if not name.isascii():  # macOS may store an accent apart from its letter
        choices += [normalize(form, choice) for choice in choices for form in ('NFC', 'NFD')]
    return next((name for name in choices if os.path.isfile(os.path.join(folder, name))), None)


def _search(names: Sequence[str], survey: Survey, near: str) -> Iterator[str | None]:
    """For each name, the one file whose path ends most like it, in any letter case."""
    endings = defaultdict(list)
    for file in (*survey.pictures, *survey.videos):
        for tail in {*tails(file.lower()), UPLOAD_PREFIX.sub('', os.path.basename(file).lower())}:
            endings[tail].append(file)
    for name in names:
        choices = list(tails(as_path(name).lower()))
        choices += [UPLOAD_PREFIX.sub('', tail) for tail in choices[-1:]]
        files = next((endings[tail] for tail in choices if tail in endings), [])
        yield nearest(files, near)


class Namesakes:
    """Pairs a label file with the picture that has its name."""

    def __init__(self, survey: Survey) -> None:
        self._paths: dict[str, str] = {}
        self._stems = defaultdict(list)
        for name in survey.pictures:
            self._paths.setdefault(path := os.path.splitext(name)[0].lower(), name)
            self._stems[os.path.basename(path)].append(name)
        self._folders = set(map(os.path.dirname, self._paths))

    def beside(self, label: str) -> str | None:
        return self._paths.get(os.path.splitext(label)[0].lower())

    def picture_for(self, label: str) -> str | None:
        """Beside it, or under ``images`` in place of ``labels``, or the only one in its subset."""
        mirrored = re.sub(r'(?i)^(.*/)?labels/', r'\1images/', label)
        if found := self.beside(label) or self.beside(mirrored):
            return found
        path = PurePosixPath(label)
        others = self._stems.get(path.stem.lower(), [])
        if len(others) == 1 and os.path.dirname(mirrored).lower() not in self._folders:
            subsets = {subset_of_folder(p.parent) for p in (path, PurePosixPath(others[0]))}
            return others[0] if len(subsets - {None}) < 2 else None
        return None
