"""An index's SQLite file: private to its owner, changed by transactions, and wiped clean."""

import os
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from mmpops.errors import InputError, blame
from mmpops.files import locked, write_bytes
from mmpops.search.schema import FORMAT_VERSION, upgrade_from

DATABASE = 'index.sqlite'
_ZEROS = bytes(2**20)


class Database:
    """Opens an index folder. Any number of processes may read it while one writes."""

    def __init__(self, folder: str | Path, create: bool = False) -> None:
        self.folder = Path(folder)
        self._file = self.folder / DATABASE
        if not self._file.is_file():
            if not create:
                raise InputError(f'{self.folder}: is not an index: it has no {DATABASE}')
            self._make_folder()
        self._db = self._connect(self._file)
        with self.transaction():
            version = self._checked_version(create)
        if version < FORMAT_VERSION:
            self._upgrade()
        self.all('PRAGMA foreign_keys = ON')
        if self._journal.exists():  # of a writer at work, or of one that was killed
            with suppress(InputError, OSError), self.writing():
                pass

    @contextmanager
    def transaction(self, write: bool = False) -> Iterator[None]:
        """All calls inside see one state, and their changes are kept together or not at all."""
        if self._db.in_transaction:
            yield
            return
        with self._blamed(), self._db:
            self._db.execute('BEGIN IMMEDIATE' if write else 'BEGIN')
            yield

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Keep other writers out, and in the end leave no copy of what was deleted."""
        with locked(self.folder, 'another process is changing it', private=True):
            try:
                yield
            finally:
                self._wipe_journal()

    def plan_compaction(self) -> None:
        """Inside a transaction that deletes. The plan outlasts a kill and a full disk."""
        self.all("INSERT OR IGNORE INTO chores VALUES ('VACUUM')")

    def compact(self) -> None:
        """Rebuild the file, if that is planned. A page may hold stale copies of its rows."""
        if self.all('SELECT * FROM chores'):
            try:
                self.all('VACUUM')
            except InputError as error:
                raise InputError(
                    f'{error}. What was forgotten cannot be found any more, but traces of it may '
                    'remain. Free twice the size of that file, and run the command again'
                ) from error
            self.all('DELETE FROM chores')

    def state(self) -> tuple[int, int]:
        """Differs after any change, by any process."""
        self.all('SELECT count(*) FROM model')  # takes the transaction's lock
        return self.all('PRAGMA data_version')[0][0], self._db.total_changes

    def all(self, query: str, values: Sequence | Mapping = ()) -> list:
        with self._blamed():
            return self._db.execute(query, values).fetchall()

    @property
    def _journal(self) -> Path:
        return self.folder / f'{DATABASE}-journal'

    def _make_folder(self) -> None:
        with blame(self.folder):
            if self.folder.exists() and (self.folder.is_file() or any(self.folder.iterdir())):
                raise ValueError('is neither an index nor an empty folder')
            self.folder.mkdir(0o700, parents=True, exist_ok=True)
            self._file.touch(0o600)

    def _connect(self, file: str | Path) -> sqlite3.Connection:
        with self._blamed():
            db = sqlite3.connect(file, timeout=600, isolation_level=None)
            # SQLite would delete its journal without overwriting the old pages in it.
            for pragma in ('page_size = 16384', 'secure_delete = ON', 'journal_mode = PERSIST'):
                db.execute(f'PRAGMA {pragma}')
        return db

    def _checked_version(self, create: bool) -> int:
        version, page = (self.all(f'PRAGMA {name}')[0][0] for name in ('user_version', 'page_size'))
        if version > FORMAT_VERSION:
            raise InputError(
                f'{self.folder}: has format version {version}, newer than {FORMAT_VERSION}; '
                'upgrade mmpops'
            )
        tables = {name for (name,) in self.all('SELECT name FROM sqlite_master')}
        if tables and not (version and tables >= {'banks', 'crops', 'people'}):
            raise InputError(f"{self._file}: is another program's database, and not an index")
        if not version and not create:
            raise InputError(f'{self.folder}: holds no index yet')
        if self._file.stat().st_size % page:
            raise InputError(f'{self._file}: is cut off. Restore it from a copy, or index anew')
        return version

    def _upgrade(self) -> None:
        """An index that may not be written is upgraded in memory."""
        is_writable = os.access(self._file, os.W_OK) and os.access(self.folder, os.W_OK)
        if is_writable:
            for path in (self.folder, self._file, self.folder / '.lock', self._journal):
                with suppress(OSError):  # absent, or on a file system that has no owners
                    path.chmod(0o700 if path.is_dir() else 0o600)
            if not (ignore := self.folder / '.gitignore').exists():
                write_bytes(ignore, b'*\n')
            with suppress(OSError):
                ignore.chmod(0o600)
        else:
            stored, self._db = self._db, self._connect(':memory:')
            stored.backup(self._db)
        with self.transaction(write=True):
            ((version,),) = self.all('PRAGMA user_version')  # a rival may have come first
            for statement in upgrade_from(version) if version < FORMAT_VERSION else ():
                self.all(statement)
        self.all(f'PRAGMA query_only = {not is_writable}')

    def _wipe_journal(self) -> None:
        with self.transaction(write=True), suppress(FileNotFoundError):
            with self._journal.open('rb+') as file:
                size = os.fstat(file.fileno()).st_size
                for start in range(0, size, len(_ZEROS)):
                    file.write(_ZEROS[: size - start])
                file.flush()
                os.fsync(file.fileno())
            self._journal.unlink()

    @contextmanager
    def _blamed(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise InputError(f'{self._file}: {error}') from error
