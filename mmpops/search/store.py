"""The index on disk: one SQLite database. Each change is one transaction."""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mmpops.errors import InputError, blame
from mmpops.files import locked, write_bytes

FORMAT_VERSION = 1
DATABASE = 'index.sqlite'
BUSY = 'another process is changing it'

_SCHEMA = f"""
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE model (folder BLOB, base TEXT);
CREATE TABLE banks (name TEXT PRIMARY KEY, digest TEXT);
CREATE TABLE sources (
    id INTEGER PRIMARY KEY, path BLOB UNIQUE, size INTEGER, modified INTEGER, settings TEXT,
    complete INTEGER, listed BLOB);
CREATE INDEX sources_as_listed ON sources (listed);
CREATE TABLE pictures (
    id INTEGER PRIMARY KEY, source INTEGER REFERENCES sources ON DELETE CASCADE, frame INTEGER,
    time REAL, bank TEXT, unfamiliar INTEGER, count INTEGER, height REAL);
CREATE INDEX pictures_in_order ON pictures (source, frame);
CREATE TABLE people (
    picture INTEGER PRIMARY KEY REFERENCES pictures ON DELETE CASCADE, boxes BLOB, scores BLOB,
    embeddings BLOB);
CREATE TABLE crops (
    picture INTEGER REFERENCES pictures ON DELETE CASCADE, number INTEGER, jpeg BLOB,
    PRIMARY KEY (picture, number))
"""
_UNDER = 'SELECT id FROM sources WHERE {0} = :path OR ({0} > :inside AND {0} < :after)'


class Source(NamedTuple):
    """A file as it was when it was indexed, and the settings that it was indexed with.

    ``path`` has its links resolved, and ``listed`` is the absolute path under which it was found.
    """

    path: str
    size: int
    modified: int
    settings: dict[str, Any]
    listed: str = ''


def version_of(path: str | Path) -> tuple[int, int]:
    """A file's size and time of change."""
    status = os.stat(path)
    return status.st_size, status.st_mtime_ns


class Picture(NamedTuple):
    """An image or a frame, and its n people.

    Attributes:
        frame, time: ``None`` for an image.
        height: The median height of its people, as the network saw them.
        boxes, scores, embeddings: (n, 4), (n,) and (n, C).
        crops: One JPEG a person.
    """

    frame: int | None
    time: float | None
    bank: str
    unfamiliar: bool
    height: float | None
    boxes: np.ndarray
    scores: np.ndarray
    embeddings: np.ndarray
    crops: list[bytes]


class Store:
    """Opens an index folder. It may be read and written by several processes at once."""

    def __init__(self, folder: str | Path, create: bool = False) -> None:
        self.folder = Path(folder)
        if not (self.folder / DATABASE).is_file():
            if not create:
                raise InputError(f'{self.folder}: is not an index: it has no {DATABASE}')
            if self.folder.exists() and (self.folder.is_file() or any(self.folder.iterdir())):
                raise InputError(f'{self.folder}: is neither an index nor an empty folder')
            with blame(self.folder):
                self.folder.mkdir(parents=True, exist_ok=True)
        with self._blamed():
            self._db = sqlite3.connect(self.folder / DATABASE, timeout=600, isolation_level=None)
            for pragma in ('page_size = 16384', 'foreign_keys = ON', 'secure_delete = ON'):
                self._db.execute(f'PRAGMA {pragma}')
        with self.transaction(write=create):
            (version,) = self._db.execute('PRAGMA user_version').fetchone()
            if version > FORMAT_VERSION:
                raise InputError(
                    f'{self.folder}: has format version {version}, newer than {FORMAT_VERSION}; '
                    'upgrade mmpops'
                )
            if not version and not create:
                raise InputError(f'{self.folder}: holds no index yet')
            for statement in () if version else _SCHEMA.split(';'):
                self._db.execute(statement)
        if create and not version:  # it holds pictures of people
            write_bytes(self.folder / '.gitignore', b'*\n')

    @contextmanager
    def transaction(self, write: bool = False) -> Iterator[None]:
        """All calls inside see one state, and their changes are kept together or not at all."""
        if self._db.in_transaction:
            yield
            return
        with self._blamed(), self._db:
            self._db.execute('BEGIN IMMEDIATE' if write else 'BEGIN')
            yield

    def state(self) -> tuple[int, int]:
        """Differs after any change, by any process."""
        self._all('SELECT count(*) FROM model')  # takes the transaction's lock
        return self._all('PRAGMA data_version')[0][0], self._db.total_changes

    def model(self) -> tuple[str, str] | None:
        """The folder and base of the model that last added to the index."""
        rows = self._all('SELECT folder, base FROM model')
        return (os.fsdecode(rows[0][0]), rows[0][1]) if rows else None

    def banks(self) -> dict[str, str]:
        """The digest of each bank that a picture went through."""
        return dict(self._all('SELECT * FROM banks WHERE name IN (SELECT bank FROM pictures)'))

    def use_model(self, folder: Path, base: str, digests: dict[str, str]) -> None:
        with self.transaction(write=True):
            self._db.execute('DELETE FROM model')
            self._db.execute('INSERT INTO model VALUES (?, ?)', (bytes(folder), base))
            self._db.executemany('INSERT OR REPLACE INTO banks VALUES (?, ?)', digests.items())

    def progress_of(self, path: str) -> tuple[Source, bool, int | None] | None:
        """A source as it is stored, whether it is complete, and its last stored frame."""
        query = """SELECT size, modified, settings, complete,
            (SELECT max(frame) FROM pictures WHERE source = sources.id)
            FROM sources WHERE path = ?"""
        for size, modified, settings, complete, frame in self._all(query, [os.fsencode(path)]):
            return Source(path, size, modified, json.loads(settings)), bool(complete), frame
        return None

    def add(self, source: Source, pictures: Sequence[Picture], complete: bool) -> None:
        """Append pictures to a source. What is stored of another version of it is deleted."""
        key = os.fsencode(source.path), source.size, source.modified, json.dumps(source.settings)
        run = self._db.execute
        with self.transaction(write=True):
            run(
                'DELETE FROM sources WHERE path = ? AND (size, modified, settings) != (?, ?, ?)',
                key,
            )
            run('INSERT OR IGNORE INTO sources VALUES (NULL, ?, ?, ?, ?, 0, NULL)', key)
            ((number,),) = self._all('SELECT id FROM sources WHERE path = ?', key[:1])
            state = complete, os.fsencode(source.listed), number
            run('UPDATE sources SET complete = ?, listed = ? WHERE id = ?', state)
            for p in pictures:
                row = number, p.frame, p.time, p.bank, p.unfamiliar, len(p.boxes), p.height
                picture = run(
                    'INSERT INTO pictures VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)', row
                ).lastrowid
                arrays = p.boxes.astype('<f4'), p.scores.astype('<f4'), p.embeddings.astype('<f2')
                run(
                    'INSERT INTO people VALUES (?, ?, ?, ?)',
                    (picture, *(a.tobytes() for a in arrays)),
                )
                crops = ((picture, *numbered) for numbered in enumerate(p.crops))
                self._db.executemany('INSERT INTO crops VALUES (?, ?, ?)', crops)

    def sources_under(self, paths: Iterable[str | Path]) -> list[int]:
        """The numbers of the sources that are these files or lie in these folders."""
        numbers: set[int] = set()
        for path in paths:
            rows = []
            for spelling in (os.path.realpath, os.path.abspath) if str(path) else ():
                own = os.fsencode(spelling(os.path.expanduser(path)))
                inside, after = (
                    own.rstrip(os.sep.encode()) + bytes([ord(os.sep) + n]) for n in (0, 1)
                )
                for column in ('path', 'listed'):
                    rows += self._all(
                        _UNDER.format(column), dict(path=own, inside=inside, after=after)
                    )
            if not rows:
                raise InputError(f'{self.folder}: holds nothing from {str(path)!r}')
            numbers.update(number for (number,) in rows)
        return sorted(numbers)

    def forget(self, paths: Iterable[str | Path]) -> int:
        """Delete sources and overwrite their bytes. Returns how many there were."""
        with locked(self.folder, BUSY):
            with self.transaction(write=True):
                numbers = self.sources_under(paths)
                self._db.executemany('DELETE FROM sources WHERE id = ?', zip(numbers))
            self._all('VACUUM')
        return len(numbers)

    def summary(self) -> list[dict[str, Any]]:
        """One entry a source."""
        query = """SELECT path, complete, count(pictures.id), total(count),
            group_concat(DISTINCT bank) FROM sources LEFT JOIN pictures ON source = sources.id
            GROUP BY sources.id ORDER BY path"""
        return [
            dict(source=os.fsdecode(path), pictures=pictures, people=int(people))
            | dict(domains=sorted(banks.split(',')) if banks else [], complete=bool(complete))
            for path, complete, pictures, people, banks in self._all(query)
        ]

    def count_unfinished(self) -> int:
        return self._all('SELECT count(*) FROM sources WHERE NOT complete')[0][0]

    def pictures(self, banks: Sequence[str]) -> np.ndarray:
        """All pictures as a record array, by source and time. ``bank`` indexes ``banks``."""
        query = """SELECT id, source, time, bank, unfamiliar, count, height FROM pictures
            ORDER BY source, frame"""
        names = 'id', 'source', 'time', 'bank', 'unfamiliar', 'count', 'height'
        types = 'i8', 'i8', 'f8', 'i4', '?', 'i8', 'f4'
        numbers = {name: number for number, name in enumerate(banks)}
        rows = ((*row[:3], numbers[row[3]], *row[4:]) for row in self._db.execute(query))
        return np.fromiter(rows, np.dtype(list(zip(names, types))))

    def embeddings(self) -> Iterator[tuple[int, bytes]]:
        """Each picture's id and float16 embeddings."""
        return self._db.execute('SELECT picture, embeddings FROM people')

    def person(self, picture: int, number: int) -> dict[str, Any]:
        query = """SELECT path, size, modified, frame, time, bank, boxes, scores, jpeg
            FROM pictures JOIN sources ON source = sources.id
            JOIN people ON people.picture = pictures.id JOIN crops ON crops.picture = pictures.id
            WHERE pictures.id = ? AND number = ?"""
        (row,) = self._all(query, (picture, number))
        path, size, modified, frame, time, bank, boxes, scores, crop = row
        box = np.frombuffer(boxes, '<f4').reshape(-1, 4)[number].tolist()
        score = float(np.frombuffer(scores, '<f4')[number])
        where = dict(source=os.fsdecode(path), version=(size, modified), frame=frame, time=time)
        return dict(where, box=box, score=score, domain=bank, crop=crop)

    def _all(self, query: str, values: Any = ()) -> list[Any]:
        with self._blamed():
            return self._db.execute(query, values).fetchall()

    @contextmanager
    def _blamed(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise InputError(f'{self.folder / DATABASE}: {error}') from error
