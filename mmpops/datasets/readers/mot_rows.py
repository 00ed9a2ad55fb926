"""The rows of a MOT text file. Benchmarks, tools and trackers differ on the last columns."""

import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from mmpops.datasets.readers.delimited import read_rows, split_rows, to_number, to_whole_number
from mmpops.datasets.readers.files import read_head
from mmpops.datasets.readers.mot_columns import Columns
from mmpops.datasets.readers.notes import Tally
from mmpops.datasets.readers.shapes import Box, from_size


class Row(NamedTuple):
    """A ``flag`` of 0 means to ignore the row. A ``kind`` or ``visibility`` of -1 is unknown.

    A class that is given as a word is its ``name``.
    """

    line: int
    frame: int
    track: int
    box: Box
    name: str | None
    flag: float = 1
    kind: float = -1
    visibility: float = -1


def read_mot_rows(file: Path, tally: Tally) -> tuple[list[Row], list[str]]:
    """The rows, and the problems of those that are faulty."""
    rows, columns = [], Columns(split_rows(read_head(file))[0])

    def add(line: int, fields: list[str]) -> None:
        fields, name = columns.in_mot_order(fields), None
        if len(fields) > 7 and re.match(r'[^\W\d]', fields[7]):
            name, fields[7] = fields[7], '-1'
        frame, track = map(to_whole_number, fields[:2])
        numbers = [to_number(field) for field in fields[2:]]
        # MOT15's ten columns end in world coordinates, not in a class and a visibility.
        in_world = len(fields) == 10 and (numbers[6:] != [-1, -1] or not numbers[5].is_integer())
        extra = numbers[4:5] if in_world else numbers[4:7]
        rows.append(Row(line, frame, track, from_size(*numbers[:4]), name, *extra))

    problems = read_rows(file, 'frame, id, x, y, width, height', add)
    if _counts_detections(rows):
        tally.remark('Column 9 numbers the detections of a frame, so it is not read as visibility.')
        rows = [row._replace(visibility=-1) for row in rows]
    if rows and all(row.flag == 0 and row.visibility < 0 for row in rows):
        tally.remark('Column 7 is always 0, so it is read as a confidence that was rounded down.')
        rows = [row._replace(flag=1) for row in rows]
    return rows, problems


def _counts_detections(rows: list[Row]) -> bool:
    """Some trackers write the detection's index where ground truth has the visibility."""
    frames = defaultdict(list)
    for row in rows:
        frames[row.frame].append(row.visibility)
    values = {row.visibility for row in rows}
    if max(values, default=-1) < 0 or any(value % 1 for value in values):
        return False
    has_scores = any(row.flag % 1 for row in rows)
    each_counts = all(sorted(seen) == list(range(len(seen))) for seen in frames.values())
    return max(values) > 1 or (0 in values and (has_scores or (each_counts and len(frames) > 1)))
