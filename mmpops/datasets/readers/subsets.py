"""The names that tools give to their training, validation and test subsets."""

import re
from pathlib import PurePath

_SUBSETS = dict(
    train='train', training='train', trainval='train', test='test', testing='test',
    val='val', valid='val', validation='val', dev='val',
)  # fmt: skip


def subset_named(name: str | None) -> str | None:
    """``train``, ``val`` or ``test`` for such names as ``Validation`` and ``obj_test_data``."""
    found = re.fullmatch(r'(?:obj_)?([a-z]+?)(?:\d{4}|_data|_?set)?', (name or '').strip().lower())
    return _SUBSETS.get(found[1]) if found else None


def subset_of_folder(folder: PurePath) -> str | None:
    """That of the outermost folder that names one, in a path relative to the dataset."""
    return next(filter(None, map(subset_named, folder.parts)), None)


def subset_in_name(stem: str) -> str | None:
    """That of the last word that names one, as in ``instances_val`` or ``train_cocoformat``."""
    return subset_of_folder(PurePath(*reversed(re.split(r'[\W_]+', stem))))
