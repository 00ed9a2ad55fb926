"""Chosen frames of a video, with their true times. Frames that they do not need are not decoded."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import av
import numpy as np

from mmpops.errors import InputError, blame
from mmpops.media.images import check_pixels

_SLACK_SECONDS = 1e-3


class Frame(NamedTuple):
    """``pixels`` is (H, W, 3) uint8 BGR, turned and stretched as a player shows it."""

    number: int
    time: float
    pixels: np.ndarray


class Video:
    """A video file. Opening it lists its frames without decoding them.

    Attributes:
        times: (F,) of each frame, in seconds after the first.
    """

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        with self._stream() as stream:
            check_pixels(stream.codec_context.width, stream.codec_context.height)
            listed = [(p.pts, p.is_keyframe, p.is_discard) for p in _packets(stream)]
            stamps, is_key, is_hidden = np.array(listed, np.int64).reshape(-1, 3).T
            if is_hidden.all():
                raise ValueError('holds no frames')
            tick, reorders = float(stream.time_base), stream.codec_context.has_b_frames
        # AVI and raw streams stamp packets as they come, even where frames are shown out of turn.
        self._counts_frames = bool(reorders and (np.diff(stamps) >= 0).all())
        # Packets are in the order of decoding, and frames in the order of showing.
        shown = np.flatnonzero(is_hidden == 0)
        self._packet_of = shown[np.argsort(stamps[shown], kind='stable')]
        self._stamps, self._is_key = stamps[self._packet_of], is_key[self._packet_of] == 1
        self._key_packets = np.union1d(0, np.flatnonzero(is_key))
        self._key_stamps = np.maximum.accumulate(stamps[self._key_packets])
        self.times = (self._stamps - self._stamps[0]) * tick

    def sample(self, rate: float) -> np.ndarray:
        """One frame's number in each ``1 / rate`` seconds: a key frame, or else the first."""
        intervals = np.floor((self.times + _SLACK_SECONDS) * rate)
        order = np.lexsort((~self._is_key, intervals))
        return order[np.unique(intervals[order], return_index=True)[1]]

    def frame_at(self, seconds: float) -> Frame:
        """The frame that a player shows at that time."""
        end = self.times[-1] + np.diff(self.times[-2:]).sum()
        if not 0 <= seconds <= end + _SLACK_SECONDS:
            raise InputError(f'{self.path}: lasts {end:.2f} s, so has no frame at {seconds:g} s')
        number = int(np.searchsorted(self.times, seconds + _SLACK_SECONDS)) - 1
        for frame in self.read([number]):
            return frame
        raise InputError(f'{self.path}: is damaged at {seconds:g} s')

    def read(self, numbers: Sequence[int] | np.ndarray) -> Iterator[Frame]:
        """These frames, in ascending order. Damaged ones are left out."""
        wanted = np.unique(numbers).astype(int)
        if not len(wanted):
            return
        position = 0
        with self._stream() as stream:
            stream.codec_context.thread_type = 'AUTO'
            decode = self._decode_all if self._counts_frames else self._decode_needed
            for number, frame in decode(stream, wanted):
                if position < len(wanted) and wanted[position] <= number < len(self.times):
                    position = int(np.searchsorted(wanted, number, 'right'))
                    yield Frame(number, float(self.times[number]), _as_shown(frame, stream))

    def _decode_all(self, stream: Any, wanted: np.ndarray) -> Iterator[tuple[int, Any]]:
        packets = chain(_packets(stream), [None])
        return zip(range(wanted[-1] + 1), (f for p in packets for f in _decoded(stream, p)))

    def _decode_needed(self, stream: Any, wanted: np.ndarray) -> Iterator[tuple[int, Any]]:
        """Decode from the key frame before each wanted frame up to it, and rest in between."""
        ends = self._packet_of[wanted]
        by_order = np.searchsorted(self._key_packets, ends, 'right')
        by_time = np.searchsorted(self._key_stamps, self._stamps[wanted], 'right')
        needed = np.zeros(ends.max() + 2, bool)
        for key, end in zip(np.maximum(np.minimum(by_order, by_time) - 1, 0), ends):
            needed[self._key_packets[key] : end + 1] = True

        decoder, shown = stream.codec_context, set(ends.tolist())
        for index, packet in zip(range(ends.max() + 1), _packets(stream)):
            if needed[index]:
                decoder.skip_frame = 'DEFAULT' if index in shown else 'NONREF'
                frames = _decoded(stream, packet) + (
                    [] if needed[index + 1] else _decoded(stream, None)
                )
                yield from ((int(np.searchsorted(self._stamps, f.pts or 0)), f) for f in frames)
                if not needed[index + 1]:
                    decoder.flush_buffers()

    @contextmanager
    def _stream(self) -> Iterator[Any]:
        # FFmpeg would otherwise read a name as a URL, and follow a playlist to the network.
        source, options = f'file:{self.path.absolute()}', dict(protocol_whitelist='file')
        with blame(self.path), av.open(source, options=options) as file:
            if not file.streams.video:
                raise ValueError('holds no video')
            yield file.streams.best('video')


def _packets(stream: Any) -> Iterator[Any]:
    """Each has a ``pts``. A raw stream has none of its own, and so is timed by its rate."""
    elapsed = 0
    for packet in stream.container.demux(stream):
        if packet.size:
            if packet.pts is None:
                packet.pts = elapsed if packet.dts is None else packet.dts
            elapsed += packet.duration or 1
            yield packet


def _decoded(stream: Any, packet: Any) -> list[Any]:
    """The frames that a packet completes. ``None`` drains the decoder."""
    with suppress(av.InvalidDataError):
        return stream.codec_context.decode(packet)
    return []


def _as_shown(frame: Any, stream: Any) -> np.ndarray:
    width = round(frame.width * (stream.sample_aspect_ratio or 1))
    check_pixels(width, frame.height)
    pixels = frame.to_ndarray(format='bgr24', width=width, height=frame.height)
    return np.ascontiguousarray(np.rot90(pixels, round(frame.rotation / 90)))
