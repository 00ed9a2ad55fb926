import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image

from mmpops.errors import InputError
from mmpops.media.images import checked_boxes, image_size, read_image
from mmpops.media.listing import list_files

RECENT = pytest.mark.skipif(cv2.__version__.startswith('4.10'), reason='see docs/searching.md')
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
    assert list_files(tmp_path) == [name]
    assert looks_like(tmp_path / name, np.array(image.convert('RGB')))


@pytest.mark.parametrize('name', ['a.png', 'a.tif'])
def test_sixteen_bits_are_scaled(tmp_path, name):
    Image.fromarray(RGB[..., 0].astype(np.uint16) * 257).save(tmp_path / name)
    assert looks_like(tmp_path / name, RGB[..., [0, 0, 0]])


@pytest.mark.parametrize('name', ['a.jpg', 'a.png', pytest.param('a.webp', marks=RECENT), 'a.tif'])
def test_exif_turns_the_picture(tmp_path, name):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(np.rot90(RGB)).save(tmp_path / name, exif=exif)
    assert looks_like(tmp_path / name, RGB)
    assert image_size(tmp_path / name) == (48, 32)


@RECENT
def test_cut_off_and_huge_pictures_are_refused(tmp_path):
    Image.effect_noise((200, 200), 50).save(tmp_path / 'cut.jpg')
    (tmp_path / 'cut.jpg').write_bytes((tmp_path / 'cut.jpg').read_bytes()[:9000])
    Image.new('1', (10_000, 9_000)).save(tmp_path / 'huge.png')
    for name, cause in (('cut.jpg', 'damaged'), ('huge.png', 'over the limit')):
        with pytest.raises(InputError, match=f'{name}: .*{cause}'):
            read_image(tmp_path / name)


@pytest.mark.parametrize('box', [[20, 5, 10, 20], [40, 0, 90, 20], [0, 0, np.nan, 9], [1, 2, 3]])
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
    assert list_files(tmp_path / 'near') == ['link/2.png', 'link/10.png']
