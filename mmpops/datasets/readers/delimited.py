"""Text files with one record a line."""

import re
from collections.abc import Callable
from pathlib import Path

from mmpops.datasets.readers.files import read_text


def read_rows(file: Path, columns: str, add: Callable[[list[str]], None]) -> list[str]:
    """Call ``add`` with the fields of each row, and return the problems that it raised.

    Fields are separated by semicolons, tabs, commas or spaces. Blank rows, comments and a
    header are skipped.

    Args:
        file: The file to read.
        columns: The names of the columns that every row needs, separated by commas.
        add: Raises ``ValueError`` for a row it cannot use.
    """
    lines = [line.replace('"', '') for line in read_text(file).splitlines()]
    rows = [(n, line) for n, line in enumerate(lines, 1) if re.match(r'(?!\s*#).*\w', line)]
    if rows and not re.search(r'(?<![\w.])\d', rows[0][1]):
        del rows[0]
    problems = [] if rows else [f'{file}: has no rows']
    for number, line in rows:
        separator = next((mark for mark in ';\t|,' if mark in line), None)
        fields = [field.strip() for field in line.rstrip(f'{separator or ""} ').split(separator)]
        try:
            if len(fields) < len(columns.split(',')):
                raise ValueError(f'has {len(fields)} fields, but needs {columns}')
            add(fields)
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
