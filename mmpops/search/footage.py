"""Knows each indexed file by its content, and keeps track of where that content lies."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Literal, NamedTuple

from mmpops.errors import InputError, blame
from mmpops.files import Record, check_regular
from mmpops.media.listing import MEDIA_SUFFIXES, is_video, listing_of
from mmpops.search.database import Database

State = Literal['present', 'replaced', 'missing']
_BLOCK_BYTES = 2**20
_UNDER = 'SELECT source FROM places WHERE {0} = :path OR ({0} > :inside AND {0} < :after)'


class Place(NamedTuple):
    """A path, with the size and the times that its file had there.

    ``path`` has its links resolved, and ``listed`` is the absolute path under which it was found.
    ``changed`` is the time that no program can set.
    """

    path: str
    listed: str
    size: int
    modified: int
    changed: int | None

    @classmethod
    def of(cls, listed: str | Path) -> 'Place':
        with blame(listed):
            check_regular(listed)
            status = os.stat(listed)
        paths = os.path.realpath(listed), os.path.abspath(listed)
        return cls(*paths, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


class Source(NamedTuple):
    """One content, the places that hold it, and the settings that it is indexed with.

    ``copies`` counts its places but the first, if the content is new to the index.
    """

    digest: str
    places: Sequence[Place]
    settings: Record
    copies: int = 0

    @property
    def path(self) -> str:
        return self.places[0].path

    @property
    def size(self) -> int:
        return self.places[0].size

    @property
    def rotate(self) -> int:
        return self.settings.get('rotate', 0)

    @property
    def is_video(self) -> bool:
        return 'rate' in self.settings


class Recording(NamedTuple):
    """A stored video, of which a longer version may turn up."""

    size: int
    digest: str
    number: int


class Footage:
    """The ``sources`` and ``places`` of an index. A source is named by its number."""

    def __init__(self, database: Database) -> None:
        self._all, self._folder = database.all, database.folder
        self._starts: set[tuple[Place, str]] = set()  # files, and digests that they begin with

    def digest_at(self, place: Place) -> str:
        """The file is read only if it is not known to be unchanged."""
        query = """SELECT digest FROM places JOIN sources ON source = id
            WHERE path = ? AND size = ? AND modified = ? AND changed = ?"""
        known = self._all(query, (os.fsencode(place.path), *place[2:]))
        return known[0][0] if known else _digest(place)

    def with_content(self, digest: str, place: Place) -> list[int]:
        """One source at most, but for those of version 1, which go by size, time and name."""
        query = """SELECT id, path FROM places CROSS JOIN sources ON source = id
            WHERE digest IS NULL AND size = ? AND modified = ?"""
        numbers = [n for (n,) in self._all('SELECT id FROM sources WHERE digest = ?', [digest])]
        for number, stored in self._all(query, (place.size, place.modified)):
            path = os.fsdecode(stored)
            has_moved = Path(path).name == Path(place.path).name and not os.path.exists(path)
            numbers += [number] * (path == place.path or has_moved)
        return numbers

    def recordings(self) -> list[Recording]:
        """From the smallest to the largest."""
        query = """SELECT size, digest, id FROM sources
            WHERE digest NOT NULL AND json_type(settings, '$.rate') NOT NULL ORDER BY size"""
        return [Recording(*row) for row in self._all(query)]

    def began_as(self, place: Place, number: int) -> bool:
        """Whether a file starts with all the bytes of a source."""
        query = 'SELECT size, digest, id FROM sources WHERE id = ?'
        old = Recording(*self._all(query, [number])[0])
        return (place, old.digest) in self._starts or bool(self.beginnings_of(place, [old]))

    def beginnings_of(self, place: Place, recordings: Sequence[Recording]) -> list[int]:
        """The numbers of those recordings, sorted by size, that have grown into this file."""
        shorter = [own for own in recordings if own.size < place.size]
        digests = _digests(place, [own.size for own in shorter])
        starts = [own for own, digest in zip(shorter, digests) if own.digest == digest]
        self._starts.update((place, own.digest) for own in starts)
        return [own.number for own in starts]

    def once_at(self, paths: Iterable[str]) -> list[int]:
        """The sources that have lain at these paths, the latest first."""
        query = 'SELECT source FROM places WHERE path = ? ORDER BY rowid DESC'
        rows = (row for path in paths for row in self._all(query, [os.fsencode(path)]))
        return list(dict.fromkeys(number for (number,) in rows))

    def described(self, number: int) -> tuple[str | None, Record, bool]:
        """A source's digest and settings, and whether it is complete."""
        query = 'SELECT digest, settings, complete FROM sources WHERE id = ?'
        ((digest, settings, complete),) = self._all(query, [number])
        return digest, json.loads(settings), bool(complete)

    def cameras(self) -> dict[int, int]:
        """Each source's camera, as a number. A video is one, and so are the images of a folder."""
        query = """SELECT id, settings, listed, min(places.rowid) FROM sources
            JOIN places ON source = id GROUP BY id"""
        numbers: dict[int | bytes, int] = {}
        return {
            number: numbers.setdefault(number if '"rate"' in own else os.path.dirname(path), number)
            for number, own, path, _ in self._all(query)
        }

    def source_at(self, path: str | Path) -> int | None:
        """The source that a file is, or else the last at its path."""
        return next(iter(self._stored_as(path, []) or self.once_at([os.path.realpath(path)])), None)

    def save(self, source: Source, complete: bool, notes: Sequence[str]) -> int:
        """Returns the source's number."""
        values = source.size, json.dumps(source.settings), complete, json.dumps(notes)
        query = """INSERT INTO sources VALUES (NULL, ?1, ?2, ?3, ?4, ?5)
            ON CONFLICT (digest) DO UPDATE SET settings = ?3, complete = ?4, notes = ?5"""
        self._all(query, (source.digest, *values))
        ((number,),) = self._all('SELECT id FROM sources WHERE digest = ?', [source.digest])
        self.add_places(number, source.places)
        return number

    def found_at(self, number: int, source: Source) -> int:
        """Record where a stored source lies now. Returns how many of the paths are new to it."""
        self._all(
            'UPDATE sources SET digest = ? WHERE id = ? AND digest IS NULL', (source.digest, number)
        )
        places = self._places(number)
        known, unchanged = {place.path: place for place in places}, set(places)
        self.add_places(number, [own for own in source.places if own not in unchanged])
        for path in known.keys() - {own.path for own in source.places}:
            if self._state(known[path], source.digest) != 'present':
                query = 'DELETE FROM places WHERE source = ? AND path = ?'
                self._all(query, (number, os.fsencode(path)))
        return sum(own.path not in known for own in source.places)

    def delete(self, numbers: Iterable[int]) -> None:
        for number in numbers:
            self._all('DELETE FROM sources WHERE id = ?', [number])

    def whereabouts(self, number: int) -> tuple[list[str], State]:
        """The paths that hold a source now, the latest first, or else the last that did."""
        digest = self.described(number)[0]
        states = {place.path: self._state(place, digest) for place in self._places(number)}
        present = [path for path, state in states.items() if state == 'present']
        latest = next(iter(states))
        return (present, 'present') if present else ([latest], states[latest])

    def listed_under(self, path: str | Path) -> set[int]:
        """The sources that were found at a path or below it."""
        rows = []
        for spelling in (os.path.realpath, os.path.abspath) if str(path) else ():
            own = os.fsencode(spelling(os.path.expanduser(path)))
            stem = own.rstrip(os.sep.encode())
            inside, after = (stem + bytes([ord(os.sep) + step]) for step in (0, 1))
            for column in ('path', 'listed'):
                rows += self._all(_UNDER.format(column), dict(path=own, inside=inside, after=after))
        return {number for (number,) in rows}

    def under(self, paths: Iterable[str | Path], thorough: bool = False) -> list[int]:
        """The sources that were found at these paths or below, or whose content is there now.

        Unless it is ``thorough``, it looks at the content only of a path that the index lacks.
        """
        numbers: set[int] = set()
        for path in paths:
            own = self.listed_under(path)
            own.update(self.lying_under(path) if thorough or not own else ())
            if not own:
                raise InputError(f'{self._folder}: holds nothing from {str(path)!r}')
            numbers |= own
        return sorted(numbers)

    def lying_under(self, path: str | Path) -> list[int]:
        """The sources whose content is at a path or below it now, if only as a file's start."""
        root = os.path.expanduser(path)
        files = [root]
        if os.path.isdir(root):
            names = listing_of(Path(root)).with_suffix(MEDIA_SUFFIXES)
            files = [os.path.join(root, name) for name in names]
        recordings = self.recordings()
        return [number for file in files for number in self._stored_as(file, recordings)]

    def add_places(self, number: int, places: Sequence[Place]) -> None:
        for path, listed, _, *times in reversed(places):
            row = number, os.fsencode(path), os.fsencode(listed), *times
            self._all('INSERT OR REPLACE INTO places VALUES (?, ?, ?, ?, ?)', row)

    def _stored_as(self, file: str | Path, recordings: Sequence[Recording]) -> list[int]:
        with suppress(InputError):  # a file that cannot be read shows nobody
            place = Place.of(file)
            may_be = self._all('SELECT 1 FROM sources WHERE size = ? LIMIT 1', [place.size])
            same = self.with_content(self.digest_at(place), place) if may_be else []
            return same or (self.beginnings_of(place, recordings) if is_video(file) else [])
        return []

    def _places(self, number: int) -> list[Place]:
        query = """SELECT path, listed, size, modified, changed FROM places
            JOIN sources ON source = id WHERE id = ? ORDER BY places.rowid DESC"""
        rows = self._all(query, [number])
        return [Place(os.fsdecode(path), os.fsdecode(listed), *at) for path, listed, *at in rows]

    def _state(self, stored: Place, digest: str | None) -> State:
        try:
            now = Place.of(stored.path)
            is_same = now.size == stored.size and (
                self.digest_at(now) == digest if digest else now.modified == stored.modified
            )
        except InputError:
            return 'missing'
        return 'present' if is_same else 'replaced'


@lru_cache(maxsize=1024)
def _digest(place: Place) -> str:
    """Of as many bytes as the file had. A recording may have grown since."""
    (digest,) = _digests(place, [place.size])
    return digest


def _digests(place: Place, sizes: Sequence[int]) -> Iterator[str]:
    """The SHA-256 of a file's first bytes, for each of these ascending sizes."""
    digest = hashlib.sha256()
    with blame(place.listed), open(place.path, 'rb') as file:
        for first, end in pairwise([0, *sizes]):
            for start in range(first, end, _BLOCK_BYTES):
                digest.update(file.read(min(_BLOCK_BYTES, end - start)))
            yield digest.hexdigest()
