"""Text files with one record a line."""

import re
from collections.abc import Callable
from pathlib import Path

from mmpops.datasets.readers.files import read_text


def split_rows(text: str) -> tuple[list[str], list[tuple[int, list[str]]]]:
    """The fields of the header, if there is one, and the line number and the fields of each row.

    Fields are separated by semicolons, tabs, commas or spaces. Blank rows, comments and a
    title are skipped.
    """
    header: list[str] = []
    rows: list[tuple[int, list[str]]] = []
    for number, line in enumerate(text.replace('"', '').splitlines(), 1):
        if re.match(r'(?!\s*#).*\w', line) and (rows or re.search(r'(?<![\w.])\d', line)):
            rows.append((number, _fields(line)))
        elif not rows and len(fields := _fields(line.lstrip('# '))) > 4:
            header = fields
    return header, rows


def _fields(line: str) -> list[str]:
    line = line.strip(' ').rstrip()
    separator = next((mark for mark in ';\t|,' if mark in line), None)
    return [field.strip() for field in line.rstrip(f'{separator or ""} ').split(separator)]


def read_rows(
    file: Path, columns: str, add: Callable[[int, list[str]], None], may_be_empty: bool = False
) -> list[str]:
    """Call ``add`` with each row of :func:`split_rows`, and return the problems that it raised.

    Args:
        file: The file to read.
        columns: The names of the columns that every row needs, separated by commas.
        add: Raises ``ValueError`` for a row it cannot use.
        may_be_empty: A blank file is no problem.
    """
    text = read_text(file)
    _, rows = split_rows(text)
    problems = [] if rows or (may_be_empty and not text.strip()) else [f'{file}: has no rows']
    for number, fields in rows:
        try:
            if len(fields) <= columns.count(','):
                raise ValueError(f'has {len(fields)} fields, but needs {columns}')
            add(number, fields)
        except (OverflowError, ValueError) as error:
            problems.append(f'{file}: line {number}: {error}')
    return problems


def to_number(field: str) -> float:
    """A decimal comma is unambiguous in a field, since a comma did not separate it."""
    try:
        return float(field.replace(',', '.'))
    except ValueError:
        raise ValueError(f'{field!r} is not a number') from None


def to_whole_number(field: str) -> int:
    if not (value := to_number(field)).is_integer():
        raise ValueError(f'{field!r} is not a whole number')
    return int(value)
