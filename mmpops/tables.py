"""Figures and tables as text."""

from collections.abc import Iterable, Sequence


def percent(value: float | None) -> str:
    return '' if value is None else f'{round(100 * value, 1) + 0:.1f}'


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """An aligned table, with names in its first column and figures in the others."""
    lines = [header, *rows]
    first, *others = (max(3, *map(len, column)) for column in zip(*lines))
    lines.insert(1, ['-' * first, *('-' * (width - 1) + ':' for width in others)])
    cells = ([line[0].ljust(first), *map(str.rjust, line[1:], others)] for line in lines)
    return '\n'.join(f'| {" | ".join(line)} |' for line in cells)
