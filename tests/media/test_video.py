import av
import numpy as np
import pytest
from helpers import write_video

from mmpops.errors import InputError
from mmpops.media.video import Video

TEXTURE = np.random.default_rng(0).integers(0, 255, (8, 24, 3), np.uint8).repeat(8, 0).repeat(8, 1)
PICTURES = [np.ascontiguousarray(TEXTURE[:, shift : shift + 96]) for shift in range(90)]


@pytest.mark.parametrize(
    ('name', 'codec', 'options'),
    [
        ('a.mp4', 'libx264', dict(g=25, bf=3)),
        ('a.mkv', 'libx264', {'g': 12, 'x264-params': 'open-gop=1:b-adapt=0'}),
        ('a.ts', 'libx264', dict(g=25)),
        ('a.mov', 'libx265', {'x265-params': 'keyint=16:min-keyint=16:log-level=none'}),
        ('a.avi', 'mpeg4', dict(g=12)),
        ('a.avi', 'libx264', dict(g=12, bf=3)),
        ('a.h264', 'libx264', dict(g=25, bf=3)),
        ('a.webm', 'libvpx-vp9', dict(g=30, deadline='realtime')),
    ],
)
def test_chosen_frames_equal_those_of_a_whole_decoding(tmp_path, name, codec, options):
    path = write_video(tmp_path / name, PICTURES, codec=codec, **options)
    with av.open(str(path)) as file:
        whole = [frame.to_ndarray(format='bgr24') for frame in file.decode(video=0)]
    video = Video(path)
    assert video.times == pytest.approx(np.arange(90) / 10, abs=1e-3)
    scattered = np.sort(np.random.default_rng(0).choice(90, 12, replace=False))
    for numbers in (
        video.sample(1),
        video.sample(0.3),
        video.sample(99),
        scattered,
        [11],
        [47, 89],
    ):
        frames = list(video.read(numbers))
        assert [frame.number for frame in frames] == list(numbers)
        assert all(np.array_equal(frame.pixels, whole[frame.number]) for frame in frames)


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


@pytest.mark.parametrize('rotation', [90, 180, 270])
def test_a_phones_video_is_turned_upright(tmp_path, rotation):
    plain, turned = (
        Video(write_video(tmp_path / f'{angle}.mp4', PICTURES[:2], rotation=angle))
        .frame_at(0)
        .pixels
        for angle in (0, rotation)
    )
    assert np.array_equal(turned, np.rot90(plain, -rotation // 90))


def test_a_name_is_never_a_url(tmp_path, monkeypatch):
    write_video(tmp_path / 'a.mp4', PICTURES[:3]).rename(tmp_path / 'concat:12:30.mp4')
    monkeypatch.chdir(tmp_path)
    assert len(Video('concat:12:30.mp4').times) == 3


@pytest.mark.parametrize('content', [b'', b'not a video' * 99])
def test_a_broken_file_is_named(tmp_path, content):
    (tmp_path / 'bad.mp4').write_bytes(content)
    with pytest.raises(InputError, match=r'bad\.mp4: '):
        Video(tmp_path / 'bad.mp4')
