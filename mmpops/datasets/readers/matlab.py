"""MATLAB's cells and structs as Python lists."""

from pathlib import Path
from typing import Any

import numpy as np

from mmpops.errors import blame


def read_variable(file: Path, *names: str) -> np.ndarray:
    """The first of ``names`` that a ``.mat`` file has, or without names its only variable."""
    from scipy.io import loadmat  # slow to import, and JSON does not need it

    with blame(file):
        variables = {k: v for k, v in loadmat(file).items() if not k.startswith('__')}
        found = [name for name in names or variables if name in variables]
        if not found or (not names and len(found) > 1):
            wanted = ' or '.join(names) or 'one variable'
            raise ValueError(f'should hold {wanted}, but holds {", ".join(variables) or "none"}')
        return variables[found[0]]


def records(table: np.ndarray) -> list[Any]:
    """The rows of a struct array, a cell of structs or a cell matrix, with fields by position."""
    if table.dtype.names:
        return table.ravel().tolist()
    if not table.size:
        return []
    if table.dtype != object:  # a plain matrix has one value a row
        return [(row,) for row in table]
    if table.flat[0].dtype.names:
        return [row for cell in table.flat for row in records(cell)]
    return table.tolist()


def text(value: Any) -> str:
    return str(value.item()).strip()


def texts(table: np.ndarray) -> list[str]:
    """A cell of strings, or a padded character matrix."""
    return [text(value) for value in table.flat]
