"""The tables of an index, and the way to them from each earlier version."""

FORMAT_VERSION = 2

_FOOTAGE = """
CREATE TABLE {sources} (
    id INTEGER PRIMARY KEY, digest TEXT UNIQUE, size INTEGER, settings TEXT, complete INTEGER,
    notes TEXT);
CREATE INDEX sources_by_size ON {sources} (size);
CREATE TABLE places (
    source INTEGER REFERENCES sources ON DELETE CASCADE, path BLOB, listed BLOB, modified INTEGER,
    changed INTEGER, UNIQUE (source, path, listed));
CREATE INDEX places_by_path ON places (path);
CREATE INDEX places_as_listed ON places (listed);
CREATE INDEX places_by_time ON places (modified);
CREATE TABLE chores (statement TEXT PRIMARY KEY);
"""

_PEOPLE = """
CREATE TABLE model (folder BLOB, base TEXT);
CREATE TABLE banks (name TEXT PRIMARY KEY, digest TEXT);
CREATE TABLE pictures (
    id INTEGER PRIMARY KEY, source INTEGER REFERENCES sources ON DELETE CASCADE, frame INTEGER,
    time REAL, bank TEXT, unfamiliar INTEGER, count INTEGER, height REAL);
CREATE INDEX pictures_in_order ON pictures (source, frame);
CREATE TABLE people (
    picture INTEGER PRIMARY KEY REFERENCES pictures ON DELETE CASCADE, boxes BLOB, scores BLOB,
    embeddings BLOB);
CREATE TABLE crops (
    picture INTEGER REFERENCES pictures ON DELETE CASCADE, number INTEGER, jpeg BLOB,
    PRIMARY KEY (picture, number));
"""

# Version 1 knew a file by its path. Its digest stays NULL until the file is next listed.
_FROM_PATHS = """
INSERT INTO new_sources SELECT id, NULL, size, settings, complete, '[]' FROM sources;
INSERT INTO places SELECT id, path, listed, modified, NULL FROM sources;
DROP TABLE sources;
ALTER TABLE new_sources RENAME TO sources;
"""

_UPGRADES = {
    0: _FOOTAGE.format(sources='sources') + _PEOPLE,
    1: _FOOTAGE.format(sources='new_sources') + _FROM_PATHS,
}


def upgrade_from(version: int) -> list[str]:
    """The statements, to run in one transaction with foreign keys off. Version 0 is empty."""
    return [*_UPGRADES[version].split(';'), f'PRAGMA user_version = {FORMAT_VERSION}']
