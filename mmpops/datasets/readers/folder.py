"""A bare folder of images or videos, as unlabelled data."""

from collections.abc import Iterable
from pathlib import Path

from mmpops.datasets.records import Scene, Split


def footage_split(root: Path, names: Iterable[str], notes: list[str]) -> Split:
    """Each subfolder counts as a camera. :mod:`mmpops.datasets.footage` adds the videos."""
    scenes = [Scene(name, root, camera=name.rpartition('/')[0]) for name in names]
    return Split(root, scenes, all_boxes_known=False, notes=notes)
