"""Chosen frames of a video, with their true times. Frames that they do not need are not decoded."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from itertools import groupby, islice, takewhile
from pathlib import Path
from typing import NamedTuple

import numpy as np
from av import VideoFrame, VideoStream
from av.container import InputContainer
from av.video.frame import PictureType

from mmpops.errors import InputError
from mmpops.media import container
from mmpops.media.display import Display
from mmpops.media.images import check_pixels
from mmpops.media.timeline import REORDER_REACH, make_timeline

_SLACK_SECONDS = 1e-3


class Frame(NamedTuple):
    """``pixels`` is (H, W, 3) uint8 BGR, as a player shows it."""

    number: int
    time: float
    pixels: np.ndarray


class Video:
    """A video file. Opening it lists its frames, and decodes only the first few.

    Attributes:
        times: (F,) of each frame, in seconds after the first that can be decoded.
        duration: Up to the end of the last frame.
        notes: What of the file is not read, each as the rest of a sentence about it.
    """

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        with container.open_video(self.path) as (file, stream):
            check_pixels(stream.codec_context.width, stream.codec_context.height)
            frames = container.all_frames(file, stream)
            if not (first := next(frames, None)):
                raise ValueError('holds no frame that can be decoded')
            self._display, lost = Display.of(stream, first), _lost_at_start(first, frames)
            reorders = stream.codec_context.has_b_frames
        with container.open_video(self.path) as (file, stream):
            packets, self.notes = container.list_packets(file, stream)
            may_jump = container.clock_may_jump(file)

        # Packets are in the order of decoding, and frames in the order of showing.
        shown = np.setdiff1d(np.flatnonzero(~packets['is_hidden']), lost, assume_unique=True)
        self.times, numbers = make_timeline(packets[shown], reorders, may_jump)
        self._needs_counting = numbers is None
        self._number_of = np.full(len(packets), -1)
        self._number_of[shown] = np.arange(len(self.times)) if numbers is None else numbers
        self._packet_of = shown[self._number_of[shown].argsort()]
        self._is_key = packets['is_key']
        held = max(np.diff(self.times[-2:]).sum(), packets['duration'][self._packet_of[-1]])
        self.duration = float(self.times[-1] + held)

    def sample(self, rate: float) -> np.ndarray:
        """One frame's number in each ``1 / rate`` seconds: a key frame, or else the first."""
        intervals = self._intervals(rate)
        order = np.lexsort((~self._is_key[self._packet_of], intervals))
        return order[np.unique(intervals[order], return_index=True)[1]]

    def read_sample(self, rate: float, after: int = -1) -> Iterator[Frame]:
        """The frames of :meth:`sample`, from the interval after the one with that frame.

        The nearest frame in its interval stands in for a damaged one.
        """
        wanted, intervals = self.sample(rate), self._intervals(rate)
        done = intervals[min(after, len(intervals) - 1)] if after >= 0 else -1
        return self._read(wanted[intervals[wanted] > done], intervals)

    def read(self, numbers: Sequence[int] | np.ndarray) -> Iterator[Frame]:
        """These frames, in ascending order. Damaged ones are left out."""
        every = np.arange(len(self.times))
        return self._read(np.intersect1d(every, numbers).astype(int), every)

    def frame_at(self, seconds: float) -> Frame:
        """The frame that a player shows at that time."""
        if not 0 <= seconds <= self.duration + _SLACK_SECONDS:
            raise InputError(
                f'{self.path}: lasts {self.duration:.2f} s, so has no frame at {seconds:g} s'
            )
        number = int(np.searchsorted(self.times, seconds + _SLACK_SECONDS)) - 1
        is_neighbour = abs(np.arange(len(self.times)) - number) <= 1  # a frame may span two packets
        for frame in self._read(np.array([number]), is_neighbour):
            return frame
        raise InputError(f'{self.path}: is damaged at {seconds:g} s')

    def _intervals(self, rate: float) -> np.ndarray:
        return np.floor((self.times + _SLACK_SECONDS) * rate)

    def _read(self, wanted: np.ndarray, groups: np.ndarray) -> Iterator[Frame]:
        """For each wanted frame, the nearest that decodes among those of its group (F,)."""
        done, start = 0, 0
        if len(wanted) and not self._needs_counting:
            with container.open_video(self.path) as (file, stream):
                done, start = yield from self._read_quickly(file, stream, wanted)
        if done == len(wanted):
            return
        target = dict(zip(groups[wanted[done:]].tolist(), wanted[done:].tolist()))
        last = np.flatnonzero(groups == groups[wanted[-1]])[-1]
        with container.open_video(self.path) as (file, stream):
            frames = self._numbered(container.all_frames(file, stream, start), stream)
            early = takewhile(lambda pair: pair[0] <= last, frames)
            for group, members in groupby(early, lambda pair: groups[pair[0]]):
                if (aim := target.pop(group, None)) is not None:
                    yield self._frame(*min(members, key=lambda pair: abs(pair[0] - aim)))

    def _read_quickly(
        self, file: InputContainer, stream: VideoStream, wanted: np.ndarray
    ) -> Generator[Frame, None, tuple[int, int]]:
        """Decode from the key frame before each wanted frame up to it, and rest in between.

        It gives up at the first sign that this differs from a plain decode.

        Returns:
            How many frames it gave, and a packet from which a plain decode gives the others.
        """
        ends, keys = self._packet_of[wanted], np.union1d(0, np.flatnonzero(self._is_key))
        key_of = np.searchsorted(keys, ends, 'right') - 1
        key_of -= (self._number_of[keys[key_of]] > wanted) & (key_of > 0)  # shown before its key
        needed = np.zeros(ends.max() + 2, bool)
        for key, end in zip(keys[key_of], ends):
            needed[key : end + 1] = True

        decoder, targets, done, safe = stream.codec_context, set(ends.tolist()), 0, 0
        decoder.thread_type, start, is_sound = 'AUTO', 0, True
        for index, packet in islice(container.numbered_packets(file, stream), ends.max() + 1):
            if not needed[index]:
                start, is_sound = index + 1, False
                continue
            decoder.skip_frame = 'DEFAULT' if index in targets else 'NONREF'
            frames = container.decoded(stream, packet)
            if not needed[index + 1]:
                frames += container.decoded(stream, None)
                decoder.flush_buffers()
            for frame in frames:
                # With intra refresh, a key packet holds only a strip of a whole picture.
                is_sound |= frame.pts == start and frame.pict_type == PictureType.I
                if frame.pts in targets:
                    if frame.pts != ends[done] or frame.is_corrupt or not is_sound:
                        return done, safe
                    yield self._frame(int(wanted[done]), frame)
                    done, safe = done + 1, start
                    if done == len(wanted):
                        return done, safe
        return done, safe

    def _numbered(
        self, frames: Iterable[VideoFrame], stream: VideoStream
    ) -> Iterator[tuple[int, VideoFrame]]:
        """Where frames must be counted, each packet's place keeps the count true past damage."""
        decoder, number = stream.codec_context, -1
        decoder.thread_type = 'AUTO'
        for frame in frames:
            is_known = frame.pts is not None and 0 <= frame.pts < len(self._number_of)
            place = int(self._number_of[frame.pts]) if is_known else -1
            if self._needs_counting:
                place -= 0 if frame.key_frame else decoder.reorder_depth
                place = number = min(max(place, number + 1), len(self.times) - 1)
            if place >= 0:
                yield place, frame

    def _frame(self, number: int, frame: VideoFrame) -> Frame:
        return Frame(number, float(self.times[number]), self._display.pixels(frame))


def _lost_at_start(first: VideoFrame, later: Iterator[VideoFrame]) -> list[int]:
    """The packets around the first frame's that refer to pictures before the file's start."""
    seen = [start := first.pts or 0]
    for frame in islice(later, REORDER_REACH):
        seen.append(frame.pts or 0)
        if (start, frame.pts) == (0, 1):
            break
    end = min((packet for packet in seen if packet > start), default=start)
    return [packet for packet in range(end) if packet not in seen]
