"""Pictures as a viewer shows them."""

import io
import os
import warnings
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import ArrayLike
from PIL import ExifTags, Image, ImageOps
from PIL.PngImagePlugin import PngInfo

from mmpops.errors import InputError, blame
from mmpops.files import check_regular
from mmpops.media.listing import check_not_url
from mmpops.media.tones import to_eight_bits
from mmpops.ownership import MARK

MAX_PIXELS = 80_000_000

PictureLike = str | Path | np.ndarray | Image.Image


def check_pixels(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise ValueError(f'{width} x {height} is over the limit of {MAX_PIXELS:,} pixels')


def _open(path: str | Path) -> Image.Image:
    """Reads only the header."""
    check_regular(path)
    with warnings.catch_warnings():
        warnings.simplefilter('ignore', Image.DecompressionBombWarning)
        image = Image.open(path)
    check_pixels(*image.size)
    return image


def image_size(path: Path) -> tuple[int, int]:
    """Width and height, as :func:`read_image` gives them. Decodes a little, to notice damage."""
    with _open(path) as image:
        if image.format != 'JPEG':  # Pillow and OpenCV do not turn the others by the same rules
            height, width = decode_image(path.read_bytes()).shape[:2]
            return width, height
        width, height = image.size
        image.draft('L', (1, 1))
        image.load()
        exif = Image.Exif()  # without the orientation in XMP, which viewers ignore
        exif.load(image.info.get('exif', b''))
    is_turned = exif.get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
    return (height, width) if is_turned else (width, height)


def page_notes(path: str | Path) -> list[str]:
    """What :func:`read_image` leaves out, as the rest of a sentence about the file."""
    with blame(path), _open(path) as image:
        # A phone's JPEG holds further pictures too, but those are previews and depth maps.
        pages = 1 if image.format == 'MPO' else getattr(image, 'n_frames', 1)
    return [f'holds {pages} pictures, and only the first is read'] if pages > 1 else []


def read_image(path: str | Path) -> np.ndarray:
    """(H, W, 3) uint8 BGR."""
    with blame(path), _open(path):
        return decode_image(Path(path).read_bytes())


def decode_image(content: bytes) -> np.ndarray:
    flags = cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH
    if (pixels := cv2.imdecode(np.frombuffer(content, np.uint8), flags)) is None:
        raise ValueError('the image is damaged')
    pixels = to_eight_bits(pixels)
    return cv2.cvtColor(pixels, cv2.COLOR_GRAY2BGR) if pixels.ndim == 2 else pixels


def as_pixels(picture: PictureLike) -> np.ndarray:
    """A path is read, a Pillow image is converted, and an array is checked."""
    if isinstance(picture, str | os.PathLike):
        check_not_url(picture)
        return read_image(picture)
    if isinstance(picture, Image.Image):
        image = ImageOps.exif_transpose(picture)
        is_deep = image.mode[0] in 'IF'
        image = Image.fromarray(to_eight_bits(np.array(image))) if is_deep else image
        picture = np.array(image.convert('RGB'))[..., ::-1]
    if not isinstance(picture, np.ndarray):
        raise InputError(
            f'a picture must be one path, BGR array or Pillow image, not a {type(picture).__name__}'
        )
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
        if box.min() >= 0 and box.max() <= 1 < min(size):
            raise InputError(
                'the box {:g} {:g} {:g} {:g} is in fractions; give it in pixels of {} x {}'.format(
                    *box, *size
                )
            )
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


def encoded(image: Image.Image, kind: str, quality: int = 85) -> bytes:
    """As a ``PNG`` or ``JPEG`` file that says who wrote it, so that it may be replaced."""
    buffer, text = io.BytesIO(), PngInfo()
    text.add_text('Software', MARK)
    image.save(buffer, kind, quality=quality, compress_level=3, pnginfo=text, comment=MARK)
    return buffer.getvalue()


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
