"""Pictures as a viewer shows them."""

import warnings
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import ArrayLike
from PIL import ExifTags, Image

from mmpops.errors import InputError, blame

MAX_PIXELS = 80_000_000


def check_pixels(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise ValueError(f'{width} x {height} is over the limit of {MAX_PIXELS:,} pixels')


def _open(path: str | Path) -> Image.Image:
    """Reads only the header."""
    with warnings.catch_warnings():
        warnings.simplefilter('ignore', Image.DecompressionBombWarning)
        image = Image.open(path)
    check_pixels(*image.size)
    return image


def image_size(path: Path) -> tuple[int, int]:
    """Width and height. Decodes a small version, to notice damage."""
    with _open(path) as image:
        width, height = image.size
        image.draft('L', (1, 1))
        image.load()
        turned = image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
    return (height, width) if turned else (width, height)


def read_image(path: str | Path) -> np.ndarray:
    """(H, W, 3) uint8 BGR, by the decoder that training uses."""
    with blame(path), _open(path):
        return decode_image(Path(path).read_bytes())


def decode_image(content: bytes) -> np.ndarray:
    pixels = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR)
    if pixels is None:
        raise ValueError('the image is damaged')
    return pixels


def as_pixels(picture: str | Path | np.ndarray) -> np.ndarray:
    """A path is read, and an array is checked."""
    if not isinstance(picture, np.ndarray):
        return read_image(picture)
    with blame('the array'):
        if picture.dtype != np.uint8 or picture.shape[2:] != (3,) or not picture.size:
            raise ValueError(f'must be uint8 BGR (H, W, 3), not {picture.dtype} {picture.shape}')
        check_pixels(*picture.shape[1::-1])
    return picture


def checked_boxes(boxes: ArrayLike, pixels: np.ndarray) -> np.ndarray:
    """Corners (n, 4) as float32, if each box has an area and lies mostly in the picture."""
    corners, size = np.array(boxes, np.float32), pixels.shape[1::-1]
    if corners.size and corners.shape[1:] != (4,):
        raise InputError(f'boxes must have the shape (n, 4), not {corners.shape}')
    for box in corners.reshape(-1, 4):
        inside = np.minimum(box[2:], size) - np.maximum(box[:2], 0)
        if not ((inside > 0) & (2 * inside >= box[2:] - box[:2])).all():
            raise InputError(
                'the box {:g} {:g} {:g} {:g} is not x1 y1 x2 y2 in {} x {} pixels'.format(
                    *box, *size
                )
            )
    return corners.reshape(-1, 4)


def to_jpeg(pixels: np.ndarray, quality: int) -> bytes:
    return cv2.imencode('.jpg', pixels, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def cut_out(pixels: np.ndarray, box: np.ndarray) -> np.ndarray:
    """The part of a picture under a box (4,): at least one pixel."""
    limit = np.array(pixels.shape[1::-1])
    left, top = np.clip(np.round(box[:2]), 0, limit - 1).astype(int)
    right, bottom = np.clip(np.round(box[2:]), (left + 1, top + 1), limit).astype(int)
    return pixels[top:bottom, left:right]


def rescaled(pixels: np.ndarray, factor: float) -> np.ndarray:
    size = [max(1, round(side * factor)) for side in pixels.shape[1::-1]]
    return cv2.resize(
        pixels, size, interpolation=cv2.INTER_AREA if factor < 1 else cv2.INTER_LINEAR
    )
