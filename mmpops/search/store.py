"""The people in an index, and what they were found in."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mmpops.boxes import box_iou
from mmpops.errors import InputError
from mmpops.files import Record
from mmpops.search.database import Database
from mmpops.search.footage import Footage, Source

_SAME_SIGHTING = 0.9  # the least overlap of two boxes, and the least cosine of their embeddings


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


class Store(Database):
    """An index, without the model that fills it."""

    def __init__(self, folder: str | Path, create: bool = False) -> None:
        super().__init__(folder, create)
        self.footage = Footage(self)

    def model(self) -> tuple[str, str] | None:
        """The folder and base of the model that last added to the index."""
        rows = self.all('SELECT folder, base FROM model')
        return (os.fsdecode(rows[0][0]), rows[0][1]) if rows else None

    def banks(self) -> dict[str, str]:
        """The digest of each bank that a picture went through."""
        return dict(self.all('SELECT * FROM banks WHERE name IN (SELECT bank FROM pictures)'))

    def use_model(self, folder: Path, base: str, digests: Mapping[str, str]) -> None:
        with self.transaction(write=True):
            self._db.execute('DELETE FROM model')
            self._db.execute('INSERT INTO model VALUES (?, ?)', (bytes(folder), base))
            self._db.executemany('INSERT OR REPLACE INTO banks VALUES (?, ?)', digests.items())

    def progress_of(self, source: int) -> tuple[int, int]:
        """How many pictures of a source are stored, and the last frame among them, or -1."""
        query = 'SELECT count(*), ifnull(max(frame), -1) FROM pictures WHERE source = ?'
        return self.all(query, [source])[0]

    def add(
        self,
        source: Source,
        pictures: Sequence[Picture],
        complete: bool,
        notes: Sequence[str] = (),
    ) -> int:
        """Append pictures to a source, and return its number.

        What is stored of it under other settings is deleted.
        """
        run = self._db.execute
        with self.transaction(write=True):
            for (number,) in self.all('SELECT id FROM sources WHERE digest = ?', [source.digest]):
                if self.footage.described(number)[1] != source.settings:
                    run('DELETE FROM pictures WHERE source = ?', [number])
            number = self.footage.save(source, complete, notes)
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
        return number

    def repeats(self, source: int, earlier: int) -> bool:
        """Whether a source has every sighting of an earlier one, as a grown recording has.

        If others agree, a video's last picture may differ, since it was not yet whole.
        """
        people = 'SELECT frame, boxes, embeddings FROM pictures JOIN people ON picture = id'
        last = self.progress_of(earlier)[1]
        rows = self._db.execute(f'{people} WHERE source = ? AND count ORDER BY frame', [earlier])
        for agreed, (frame, *old) in enumerate(rows):
            new = self.all(f'{people} WHERE source = ? AND frame IS ? AND count', (source, frame))
            if not (new and _are_among(old, new[0][1:])):
                return agreed > 0 and frame == last and self.progress_of(source)[1] > last
        return True

    def forget(self, paths: Sequence[str | Path] | None, only_gone: bool = False) -> int:
        """Delete the sources at these paths, and overwrite their bytes.

        Returns how many there were. ``only_gone`` spares those whose file is still there.
        """
        if paths is None and not only_gone:
            raise InputError('name the files or folders to forget, or add --gone')
        with self.writing():
            self.compact()
            numbers = self._sources() if paths is None else self.footage.under(paths, not only_gone)
            if only_gone:
                there = {n for path in paths or () for n in self.footage.lying_under(path)}
                gone = (n for n in numbers if self.footage.whereabouts(n)[1] != 'present')
                numbers = [number for number in gone if number not in there]
            if numbers:
                with self.transaction(write=True):
                    self.footage.delete(numbers)
                    self.plan_compaction()
                self.compact()
        return len(numbers)

    def summary(self) -> list[Record]:
        """One entry a source, in the order of their paths."""
        query = """SELECT sources.id, complete, notes, count(pictures.id), total(count),
            group_concat(DISTINCT bank) FROM sources LEFT JOIN pictures ON source = sources.id
            GROUP BY sources.id"""
        entries = []
        with self.transaction():
            for number, complete, notes, pictures, people, banks in self.all(query):
                (path, *copies), state = self.footage.whereabouts(number)
                entries.append(
                    dict(source=path, pictures=pictures, people=int(people))
                    | dict(domains=sorted(set((banks or '').split(',')) - {''}))
                    | dict(complete=bool(complete), state=state, copies=copies)
                    | dict(notes=json.loads(notes))
                )
        return sorted(entries, key=lambda entry: os.fsencode(entry['source']))

    def count_unfinished(self) -> int:
        return self.all('SELECT count(*) FROM sources WHERE NOT complete')[0][0]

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

    def person(self, picture: int, number: int) -> Record:
        query = """SELECT source, frame, time, boxes, scores, jpeg FROM pictures
            JOIN people ON people.picture = id JOIN crops ON crops.picture = id
            WHERE id = ? AND number = ?"""
        ((source, frame, time, boxes, scores, crop),) = self.all(query, (picture, number))
        box = np.frombuffer(boxes, '<f4').reshape(-1, 4)[number].tolist()
        score = float(np.frombuffer(scores, '<f4')[number])
        (path, *_), state = self.footage.whereabouts(source)
        where = dict(source=path, state=state, frame=frame, time=time)
        return dict(where, box=box, score=score, crop=crop)

    def _sources(self) -> list[int]:
        return [number for (number,) in self.all('SELECT id FROM sources')]


def _are_among(people: Sequence[bytes], others: Sequence[bytes]) -> bool:
    """Each is the stored boxes and embeddings of one picture."""
    first, second = (np.frombuffer(own[0], '<f4').reshape(-1, 4) for own in (people, others))
    looks = [
        np.frombuffer(own[1], '<f2').reshape(len(boxes), -1).astype(np.float32)
        for own, boxes in ((people, first), (others, second))
    ]
    lengths = np.outer(*(np.linalg.norm(own, axis=1) for own in looks))
    is_alike = looks[0] @ looks[1].T >= _SAME_SIGHTING * lengths
    return bool((is_alike & (box_iou(first[:, None], second) >= _SAME_SIGHTING)).any(1).all())
