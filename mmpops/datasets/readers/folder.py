"""A bare folder of images, as unlabelled data."""

from collections.abc import Iterator
from pathlib import Path

from mmpops.datasets.records import Scene, Split
from mmpops.datasets.splitting import natural_order

IMAGE_SUFFIXES = {'.bmp', '.jpeg', '.jpg', '.png', '.tif', '.tiff', '.webp'}


def _images(folder: Path) -> Iterator[str]:
    for path in folder.rglob('*'):
        relative = path.relative_to(folder)
        hidden = any(part.startswith('.') for part in relative.parts)
        if path.suffix.lower() in IMAGE_SUFFIXES and not hidden:
            yield relative.as_posix()


def list_images(folder: Path) -> list[str]:
    """The relative names of the images below a folder, in natural order."""
    return sorted(_images(folder), key=natural_order)


def is_image_folder(root: Path) -> bool:
    return any(_images(root))


def read_image_folder(root: Path, part: str) -> Split:
    names = list_images(root) if part == 'train' else []
    return Split(root, [Scene(name, root) for name in names], all_boxes_known=False)
