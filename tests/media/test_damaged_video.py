"""Every codec, container and kind of damage, against a plain decode.

Each picture shows its own number, so its true time is known whatever the file's clock says.
"""

from contextlib import suppress

import av
import numpy as np
import pytest
from helpers import write_video

from mmpops.media.video import Video

FRAMES, FPS = 100, 10
NOISE = np.random.default_rng(0).integers(0, 255, (12, 50, 3), np.uint8).repeat(4, 0).repeat(4, 1)
X265 = 'keyint=16:min-keyint=16:log-level=none:pools=none:frame-threads=1'
CODECS = {
    'h264': ('libx264', dict(g=12, bf=0, sc_threshold=0), 'mp4 mkv ts avi flv mpg 264'),
    'h264 B': ('libx264', {'g': 25, 'x264-params': 'b-adapt=0'}, 'mp4 mkv ts avi flv mpg 264'),
    'open GOP': ('libx264', {'g': 12, 'x264-params': 'open-gop=1:b-adapt=0'}, 'mov mkv ts 264'),
    'intra refresh': ('libx264', {'g': 14, 'x264-params': 'intra-refresh=1'}, 'mp4 mkv ts'),
    'hevc': ('libx265', {'x265-params': X265, 'preset': 'ultrafast'}, 'mp4 mkv ts 265'),
    'mpeg2': ('mpeg2video', dict(g=12, bf=2, qmax=3), 'mpg ts mkv m2v'),
    'mpeg4': ('mpeg4', dict(g=12, qmax=3), 'avi mp4 asf'),
    'vp9': ('libvpx-vp9', dict(g=30, deadline='realtime', crf=20), 'webm ivf'),
    'mjpeg': ('mjpeg', dict(qmax=3, strict='unofficial'), 'avi mov'),
}
KINDS = [(name, suffix) for name, (*_, suffixes) in CODECS.items() for suffix in suffixes.split()]
STREAMS = [kind for kind in KINDS if kind[1] in ('ts', 'mpg', '264', '265', 'm2v')]
MUXERS = {'264': 'h264', '265': 'hevc', 'mpg': 'vob'}


def picture(number):
    bars = np.array([255 * (number >> bit & 1) for bit in range(8)], np.uint8).repeat(12)
    return np.vstack([np.tile(bars[:, None], (16, 1, 3)), NOISE[:, number % 100 :][:, :96]])


def number_in(pixels):
    return sum(1 << bit for bit in range(8) if pixels[8, 12 * bit + 6].mean() > 127)


def encode(folder, name, suffix, numbers=range(FRAMES), **settings):
    codec, options, _ = CODECS[name]
    pictures, path = [picture(number) for number in numbers], folder / f'a.{suffix}'
    muxer = MUXERS.get(suffix)
    return write_video(path, pictures, codec=codec, muxer=muxer, threads=1, **options, **settings)


def plain_decode(path):
    frames = []
    with av.open(str(path)) as file, suppress(av.FFmpegError):
        for packet in file.demux(file.streams.video[0]):
            with suppress(av.FFmpegError):
                frames += [frame.to_ndarray(format='bgr24') for frame in packet.decode()]
    return frames


def check_against_plain_decode(path, slack=1e-3, garbled=0):
    """``garbled`` seconds of the pictures may be too damaged to show their number."""
    plain, video = plain_decode(path), Video(path)
    numbers = [number_in(pixels) for pixels in plain]
    for rate in (1, 0.4):
        frames = list(video.read_sample(rate))
        unlike = [not any(np.array_equal(f.pixels, pixels) for pixels in plain) for f in frames]
        assert sum(unlike) <= garbled
        true_times = [(number_in(frame.pixels) - numbers[0]) / FPS for frame in frames]
        assert (abs(np.subtract([f.time for f in frames], true_times)) > slack).sum() <= garbled
        due = {int((number - numbers[0]) / FPS * rate + 1e-6) for number in numbers}
        assert len(due - {int(frame.time * rate + 1e-3) for frame in frames}) <= garbled
    return plain, video


@pytest.mark.parametrize(('name', 'suffix'), KINDS)
def test_a_whole_file(tmp_path, name, suffix):
    plain, video = check_against_plain_decode(encode(tmp_path, name, suffix))
    assert video.times == pytest.approx(np.arange(FRAMES) / FPS, abs=1e-3) and not video.notes
    scattered = np.sort(np.random.default_rng(0).choice(FRAMES, 12, replace=False))
    for numbers in (range(FRAMES), scattered, [11], [47, 99]):
        frames = list(video.read(numbers))
        assert [frame.number for frame in frames] == list(numbers)
        assert all(np.array_equal(frame.pixels, plain[frame.number]) for frame in frames)


@pytest.mark.parametrize(('name', 'suffix'), KINDS)
def test_a_cut_off_end(tmp_path, name, suffix):
    path = encode(tmp_path, name, suffix)
    path.write_bytes(path.read_bytes()[: int(0.6 * path.stat().st_size)])
    _, video = check_against_plain_decode(path, garbled=1)
    assert 2 < video.duration < 8
    if (name, suffix) not in STREAMS and suffix != 'asf':  # whose length FFmpeg can read
        assert ['is cut off' in note for note in video.notes] == [True]


@pytest.mark.parametrize(('name', 'suffix'), STREAMS)
def test_a_clock_that_restarts(tmp_path, name, suffix):
    parts = [encode(tmp_path, name, suffix, range(n, n + 50)).read_bytes() for n in (0, 50, 100)]
    (path := tmp_path / f'joined.{suffix}').write_bytes(b''.join(parts))
    _, video = check_against_plain_decode(path, slack=0.21)
    assert len(list(video.read_sample(1))) == 15 and not video.notes


@pytest.mark.parametrize('name', ['h264', 'h264 B', 'hevc'])
def test_a_clock_that_leaps_in_a_broadcast_stream(tmp_path, name):
    times = [number / FPS + 3600 * (number >= 50) for number in range(FRAMES)]
    _, video = check_against_plain_decode(encode(tmp_path, name, 'ts', times=times), slack=0.41)
    assert video.duration == pytest.approx(10, abs=0.41)


@pytest.mark.parametrize(('name', 'suffix'), STREAMS)
def test_a_start_between_key_frames(tmp_path, name, suffix):
    path = encode(tmp_path, name, suffix)
    block = 2048 if suffix == 'mpg' else 188
    path.write_bytes(path.read_bytes()[path.stat().st_size // 5 // block * block :])
    _, video = check_against_plain_decode(path)
    assert video.duration > 4 and not video.notes


@pytest.mark.parametrize('seed', range(2))
@pytest.mark.parametrize(('name', 'suffix'), KINDS)
def test_a_hole_in_the_middle(tmp_path, name, suffix, seed):
    path = encode(tmp_path, name, suffix)
    content, rng = bytearray(path.read_bytes()), np.random.default_rng(seed)
    start = int(rng.uniform(0.4, 0.6) * len(content))
    content[start : start + 300] = rng.bytes(300) if seed else bytes(300)
    path.write_bytes(content)
    slack = 1.5 if (name, suffix) in STREAMS or suffix == 'avi' else 1e-3  # these count frames
    check_against_plain_decode(path, slack, garbled=3)


@pytest.mark.parametrize(('name', 'suffix'), KINDS)
def test_a_lost_stretch_is_never_silent(tmp_path, name, suffix):
    path = encode(tmp_path, name, suffix)
    content = bytearray(path.read_bytes())
    start, end = (int(share * len(content)) for share in (0.3, 0.6))
    content[start:end] = bytes(end - start)
    path.write_bytes(content)
    video = Video(path)
    is_noticed = video.notes or len(list(video.read_sample(1))) < len(video.sample(1))
    assert is_noticed or suffix in ('264', '265', 'm2v')  # which have no clock to leap


@pytest.mark.parametrize('suffix', ['mp4', 'flv'])
def test_a_second_file_behind_the_first_is_noted(tmp_path, suffix):
    path = encode(tmp_path, 'h264', suffix)
    path.write_bytes(2 * path.read_bytes())
    (note,) = Video(path).notes
    assert 'something appended: the last 5' in note


@pytest.mark.parametrize('suffix', ['mp4', 'mkv', 'ts', 'flv'])
def test_a_pause_is_no_damage(tmp_path, suffix):
    times = [number / FPS + 5 * (number >= 50) for number in range(FRAMES)]
    assert not Video(encode(tmp_path, 'h264 B', suffix, times=times)).notes


def test_a_single_frame_lasts_its_time(tmp_path):
    video = Video(encode(tmp_path, 'h264', 'mp4', [7]))
    assert video.duration == pytest.approx(0.1) and number_in(video.frame_at(0.05).pixels) == 7


def test_jpegs_in_a_row_have_no_clock(tmp_path):
    path = write_video(tmp_path / 'a.mjpeg', [picture(0)] * 9, codec='mjpeg', strict='unofficial')
    assert Video(path).notes == ['has no clock, so its times assume 25 frames a second']
