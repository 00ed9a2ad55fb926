"""A bare folder of images or videos, as unlabelled data."""

from pathlib import Path

from mmpops.datasets.records import Scene, Split
from mmpops.media.listing import MEDIA_SUFFIXES, list_files, walk


def is_footage(root: Path) -> bool:
    return any(walk(root, MEDIA_SUFFIXES))


def read_image_folder(root: Path, part: str) -> Split:
    """Each subfolder counts as a camera. :mod:`mmpops.datasets.footage` adds the videos."""
    names = list_files(root) if part == 'train' else []
    scenes = [Scene(name, root, camera=name.rpartition('/')[0]) for name in names]
    return Split(root, scenes, all_boxes_known=False)
