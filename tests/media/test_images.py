import os

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageOps

from mmpops.errors import InputError
from mmpops.media.images import (
    as_pixels,
    checked_boxes,
    cut_out,
    image_size,
    page_notes,
    read_image,
)
from mmpops.media.listing import list_images, listing_of
from mmpops.media.turning import turned, turned_boxes, turned_size

RECENT = pytest.mark.skipif(cv2.__version__.startswith('4.10'), reason='see docs/install.md')
RGB = np.zeros((32, 48, 3), np.uint8)
RGB[:16, :16], RGB[16:, 32:] = (200, 40, 40), (40, 40, 200)


def looks_like(path, rgb):
    pixels = read_image(path)
    return pixels.shape == rgb.shape and np.abs(pixels[..., ::-1] - rgb.astype(int)).mean() < 5


@pytest.mark.parametrize(
    ('name', 'mode'),
    [('a.JPG', 'RGB'), ('a.jpg', 'CMYK'), ('a.tif', 'CMYK'), ('a.png', 'RGBA'), ('a.png', 'P'),
     ('a.webp', 'RGB'), ('a.jpg', 'L'), ('a.png', 'LA'), ('a.bmp', 'RGB')],
)  # fmt: skip
def test_every_kind_of_picture_reads_as_it_looks(tmp_path, name, mode):
    image = Image.fromarray(RGB).convert(mode)
    image.save(tmp_path / name, quality=95) if name != 'a.tif' else image.save(tmp_path / name)
    assert list_images(tmp_path) == [name]
    assert looks_like(tmp_path / name, np.array(image.convert('RGB')))


@pytest.mark.parametrize('name', ['a.png', 'a.tif'])
def test_sixteen_bits_are_scaled(tmp_path, name):
    Image.fromarray(RGB[..., 0].astype(np.uint16) * 257).save(tmp_path / name)
    assert looks_like(tmp_path / name, RGB[..., [0, 0, 0]])


@pytest.mark.parametrize(
    ('name', 'kind', 'low', 'step'),
    [('a.png', 'u2', 7000, 2), ('a.tif', 'u2', 0, 16), ('a.tif', 'f4', 19.5, 0.1)],
)
def test_a_narrow_range_is_stretched_despite_dead_pixels(tmp_path, name, kind, low, step):
    grey = np.tile(np.array([0, 51, 255]).repeat(8), (8, 1))
    deep = (low + step * grey).astype(kind)
    deep[1, 1] = 65535
    Image.fromarray(deep).save(tmp_path / name)
    assert read_image(tmp_path / name)[4, 4::8].tolist() == [[0] * 3, [51] * 3, [255] * 3]
    assert np.array_equal(as_pixels(Image.open(tmp_path / name)), read_image(tmp_path / name))


@pytest.mark.parametrize('name', ['a.jpg', 'a.png', pytest.param('a.webp', marks=RECENT), 'a.tif'])
@pytest.mark.parametrize('orientation', range(1, 9))
def test_exif_turns_the_picture(tmp_path, name, orientation):
    image, exif = Image.fromarray(RGB[:, :40]), Image.Exif()
    image.getexif()[ExifTags.Base.Orientation] = exif[ExifTags.Base.Orientation] = orientation
    image.save(tmp_path / name, exif=exif, **{} if name == 'a.tif' else dict(quality=95))
    shown = ImageOps.exif_transpose(image)
    assert looks_like(tmp_path / name, np.array(shown))
    assert image_size(tmp_path / name) == shown.size


@pytest.mark.parametrize('name', ['a.jpg', 'a.webp'])
def test_an_orientation_in_xmp_turns_neither_picture_nor_size(tmp_path, name):
    Image.fromarray(RGB).save(tmp_path / name, xmp=b'<rdf:Description tiff:Orientation="6"/>')
    assert image_size(tmp_path / name) == read_image(tmp_path / name).shape[1::-1] == (48, 32)


@pytest.mark.parametrize(
    ('name', 'kind', 'noted'),
    [('a.tif', 'TIFF', 1), ('a.png', 'PNG', 1), ('a.webp', 'WEBP', 1), ('a.jpg', 'MPO', 0)],
)
def test_further_pages_are_noted(tmp_path, name, kind, noted):
    first, second = Image.fromarray(RGB), Image.fromarray(255 - RGB)
    first.save(tmp_path / name, kind, save_all=True, append_images=[second])
    assert page_notes(tmp_path / name) == ['holds 2 pictures, and only the first is read'] * noted
    assert looks_like(tmp_path / name, RGB)


def test_what_is_no_picture_gets_a_clear_error(tmp_path):
    os.mkfifo(tmp_path / 'pipe.jpg')
    for picture, cause in (
        (tmp_path / 'pipe.jpg', 'is not a regular file'),
        (['a.jpg', 'b.jpg'], 'not a list'),
        ('rtsp://admin:secret@camera/1', r'^rtsp://\.\.\. is a URL(?!.*secret)'),
    ):
        with pytest.raises(InputError, match=cause):
            as_pixels(picture)


@given(st.sampled_from([0, 90, 180, 270]), st.integers(0, 40), st.integers(0, 20))
def test_a_turned_box_covers_the_same_pixels(degrees, left, top):
    pixels = np.arange(RGB.size).reshape(RGB.shape)
    box = np.array([left, top, left + 5, top + 9])
    moved = turned_boxes(box, (48, 32), degrees)
    expected = np.rot90(cut_out(pixels, box), -degrees // 90)
    assert np.array_equal(cut_out(turned(pixels, degrees), moved), expected)
    assert np.array_equal(turned_boxes(moved, turned_size((48, 32), degrees), -degrees), box)


@RECENT
def test_cut_off_and_huge_pictures_are_refused(tmp_path):
    Image.effect_noise((200, 200), 50).save(tmp_path / 'cut.jpg')
    (tmp_path / 'cut.jpg').write_bytes((tmp_path / 'cut.jpg').read_bytes()[:9000])
    Image.new('1', (10_000, 9_000)).save(tmp_path / 'huge.png')
    for name, cause in (('cut.jpg', 'damaged'), ('huge.png', 'over the limit')):
        with pytest.raises(InputError, match=f'{name}: .*{cause}'):
            read_image(tmp_path / name)


@pytest.mark.parametrize(
    'box', [[20, 5, 10, 20], [40, 0, 90, 20], [0, 0, np.nan, 9], [1, 2, 3], [0.2, 0.1, 0.5, 0.9]]
)
def test_a_box_that_is_not_corners_in_the_picture_is_refused(box):
    assert checked_boxes([[-2, 0, 10, 35]], RGB).shape == (1, 4)
    with pytest.raises(InputError):
        checked_boxes([box], RGB)


def test_listing_follows_links_once_and_skips_hidden_files(tmp_path):
    for name in ('far/10.png', 'far/2.png', 'near/._2.png', 'near/.cache/1.png'):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / 'near/link').symlink_to(tmp_path / 'far')
    (tmp_path / 'far/loop').symlink_to(tmp_path / 'near')
    assert list_images(tmp_path / 'near') == ['link/2.png', 'link/10.png']
    (tmp_path / 'far/a.HEIC').touch()
    assert listing_of(tmp_path / 'near').ignored() == {'.heic': 1, 'hidden': 1}
