import os
from itertools import product

import av
import numpy as np
import pytest
from helpers import write_video

from mmpops.errors import InputError
from mmpops.media.video import Video

TEXTURE = np.random.default_rng(0).integers(0, 255, (8, 24, 3), np.uint8).repeat(8, 0).repeat(8, 1)
PICTURES = [np.ascontiguousarray(TEXTURE[:, shift : shift + 96]) for shift in range(90)]


def test_sampling_takes_one_frame_an_interval_and_prefers_key_frames(tmp_path):
    video = Video(write_video(tmp_path / 'a.mp4', PICTURES[:60], g=25, sc_threshold=0))
    assert video.sample(1).tolist() == [0, 10, 25, 30, 40, 50]


def test_times_are_true_at_a_variable_rate(tmp_path):
    times = [5, 5.04, 5.1, 7.5, 7.6, 20]
    video = Video(write_video(tmp_path / 'a.mkv', PICTURES[:6], times))
    assert [frame.time for frame in video.read(video.sample(1))] == pytest.approx([0, 2.5, 15])
    assert [video.frame_at(at).number for at in (0, 0.1, 2.4, 2.5, 15)] == [0, 2, 2, 3, 5]
    for at in (-1, 60, float('nan')):
        with pytest.raises(InputError, match='has no frame at'):
            video.frame_at(at)


@pytest.mark.parametrize(
    ('matrix', 'shown'),
    [
        ((0, 1, -1, 0), lambda pixels: np.rot90(pixels, -1)),
        ((-1, 0, 0, -1), lambda pixels: np.rot90(pixels, 2)),
        ((0, -1, 1, 0), np.rot90),
        ((-1, 0, 0, 1), np.fliplr),
        ((1, 0, 0, -1), np.flipud),
        ((0, 1, 1, 0), lambda pixels: np.fliplr(np.rot90(pixels, -1))),
        ((0, -1, -1, 0), lambda pixels: np.fliplr(np.rot90(pixels))),
    ],
)
def test_a_phones_video_is_turned_and_mirrored_as_it_asks(tmp_path, matrix, shown):
    plain, turned = (
        Video(write_video(tmp_path / 'a.mp4', PICTURES[:2], matrix=own)).frame_at(0.1).pixels
        for own in (None, matrix)
    )
    assert np.array_equal(turned, shown(plain))


def write_frame(path, array, layout, stored_as, **tags):
    with av.open(str(path), 'w') as file:
        stream = file.add_stream('ffv1', 10)
        (stream.height, stream.width), stream.pix_fmt = array.shape[:2], stored_as
        frame = av.VideoFrame.from_ndarray(array, layout).reformat(format=stored_as)
        for name, value in tags.items():
            setattr(stream.codec_context, name, value)
        file.mux([*stream.encode(frame), *stream.encode()])
    return Video(path).frame_at(0).pixels


# ITU-R BT.2408's signal levels of black, an 18% grey card and paper white, and then the peak.
@pytest.mark.parametrize(('transfer', 'levels'), [(16, (0, 38, 58, 100)), (18, (0, 38, 75, 100))])
def test_hdr_is_shown_as_a_photo_would_be(tmp_path, transfer, levels):
    codes = np.round(np.array(levels) * 655.35).astype(np.uint16)
    rgb = np.tile(codes.repeat(8)[:, None], (8, 1, 3))
    pixels = write_frame(tmp_path / 'a.mkv', rgb, 'rgb48le', 'gbrp16le', color_trc=transfer)
    grey = 100  # 26 of white's 203 nits, in sRGB
    assert pixels[4, 4::8] == pytest.approx(np.outer([0, grey, 250, 255], [1, 1, 1]), abs=2)


def test_hdr_colours_are_brought_back_from_the_wider_gamut(tmp_path):
    nits = 100 * np.array([0.6274, 0.0691, 0.0164])  # BT.709's red, by ITU-R BT.2087
    power = (nits / 10_000) ** 0.1593017578125
    codes = ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375
    rgb = np.tile(np.round(65535 * codes).astype(np.uint16), (8, 8, 1))
    pixels = write_frame(tmp_path / 'a.mkv', rgb, 'rgb48le', 'gbrp16le', color_trc=16)
    assert pixels[4, 4] == pytest.approx([0, 0, 186], abs=5)


def test_thermal_video_is_stretched(tmp_path):
    grey = np.tile(np.array([7000, 7100, 7500], np.uint16).repeat(8), (8, 1))
    pixels = write_frame(tmp_path / 'a.mkv', grey, 'gray16le', 'gray16le')
    assert pixels[4, 4::8, 0].tolist() == [0, 51, 255]


def test_a_second_stream_is_named_but_longer_sound_is_no_cut(tmp_path):
    with av.open(str(tmp_path / 'a.mkv'), 'w') as file:
        films = [file.add_stream('mpeg4', 10, width=96, height=64) for _ in range(2)]
        sound = file.add_stream('pcm_s16le', 8000, layout='mono')
        for film, pixels in product(films, PICTURES[:10]):
            file.mux(film.encode(av.VideoFrame.from_ndarray(pixels, 'bgr24')))
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 40_000), np.int16), layout='mono')
        silence.sample_rate, silence.pts = 8000, 0
        file.mux(sound.encode(silence))
    (note,) = Video(tmp_path / 'a.mkv').notes
    assert note.startswith('holds 2 video streams') and '-map 0:1' in note


def test_tags_need_not_be_utf8(tmp_path):
    path = write_video(tmp_path / 'a.avi', PICTURES[:3], codec='mpeg4')
    path.write_bytes(path.read_bytes().replace(b'Lavf', b'Caf\xe9'))
    assert len(Video(path).times) == 3


def test_a_sample_goes_on_after_the_interval_that_is_done(tmp_path):
    video = Video(write_video(tmp_path / 'a.mp4', PICTURES[:50], g=25, sc_threshold=0))
    assert [frame.number for frame in video.read_sample(1, after=21)] == [30, 40]


def test_a_name_is_never_a_url(tmp_path, monkeypatch):
    write_video(tmp_path / 'a.mp4', PICTURES[:3]).rename(tmp_path / 'concat:12:30.mp4')
    monkeypatch.chdir(tmp_path)
    assert len(Video('concat:12:30.mp4').times) == 3


@pytest.mark.parametrize(
    ('content', 'cause'),
    [
        (b'', 'is empty'),
        (b'not a video' * 99, 'is not a video'),
        (b'\0\0\0\x10ftypisom\0\0\0\0\0\0\0\0mdat' + bytes(999), 'is an unfinished recording'),
        (None, 'is not a regular file'),
    ],
)
def test_a_broken_file_is_named(tmp_path, content, cause):
    path = tmp_path / 'bad.mp4'
    os.mkfifo(path) if content is None else path.write_bytes(content)
    with pytest.raises(InputError, match=rf'bad\.mp4: {cause}'):
        Video(path)
