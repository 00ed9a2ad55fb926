"""A video file's packets, and what it declares but does not deliver."""

import math
from array import array
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Any

import av
import numpy as np
from av import Packet, VideoFrame, VideoStream
from av.container import InputContainer
from av.format import Flags
from av.stream import Disposition

from mmpops.errors import blame
from mmpops.files import check_regular
from mmpops.media.losses import loss_notes

_SECONDS = ['pts', 'dts', 'duration']
_PACKET = np.dtype(dict(names=[*_SECONDS, 'position', 'is_key', 'is_hidden'], formats=[*'dddq??']))
_ASSUMED_RATE = 25  # by FFmpeg, for a raw stream
_MISSING_SECONDS = 0.5  # by which a file may end before the length that it declares
_UNKNOWN_FRAMES = 2**30  # as an AVI says that was written to a pipe
_OGG_RETRIES = 10_000  # each skips 64 kB of damage. Formats without checksums would misread
# Before 19, PyAV refuses a file whose tags are not UTF-8.
_LENIENT: dict[str, Any] = dict(metadata_errors='ignore') if av.__version__ < '19' else {}


@contextmanager
def open_video(path: Path) -> Iterator[tuple[InputContainer, VideoStream]]:
    """A file and its main video stream. Any failure inside is blamed on the file."""
    with blame(path):
        check_regular(path)
        try:  # FFmpeg would otherwise read a name as a URL, and follow a playlist to the network
            source, options = f'file:{path.absolute()}', dict(protocol_whitelist='file')
            file = av.open(source, 'r', options=options, **_LENIENT)
        except (av.InvalidDataError, av.EOFError):
            raise ValueError(_why_unreadable(path)) from None
        with file:
            if not (films := _films(file)):
                raise ValueError('holds no video')
            best = file.streams.best('video')
            stream = next((film for film in films if film is best), films[0])
            if stream.codec_context is None:
                raise ValueError('is in a codec that FFmpeg cannot decode')
            yield file, stream


def numbered_packets(file: InputContainer, stream: VideoStream) -> Iterator[tuple[int, Packet]]:
    """Each packet carries its number as its time stamp, which its frame then has too."""
    for number, packet in enumerate(_demuxed(file, stream)):
        packet.pts = packet.dts = number
        yield number, packet


def decoded(stream: VideoStream, packet: Packet | None) -> list[VideoFrame]:
    """The frames that a packet completes. ``None`` drains the decoder."""
    try:
        return stream.codec_context.decode(packet)
    except (MemoryError, av.EOFError):
        raise
    except av.FFmpegError:
        return []


def all_frames(file: InputContainer, stream: VideoStream, start: int = 0) -> Iterator[VideoFrame]:
    """A plain decode, from the packet with that number on."""
    packets = (packet for number, packet in numbered_packets(file, stream) if number >= start)
    return (frame for packet in chain(packets, [None]) for frame in decoded(stream, packet))


def list_packets(file: InputContainer, stream: VideoStream) -> tuple[np.ndarray, list[str]]:
    """The stream's packets as records, in seconds, and notes on what of the file is not read."""
    ticks = [float(own.time_base or 0) for own in file.streams]
    ends: dict[int, float] = {}
    spans, is_torn = array('q'), False

    def records() -> Iterator[tuple]:
        nonlocal is_torn
        position = 0
        for packet in _demuxed(file):
            index, pts, dts, duration = packet.stream_index, packet.pts, packet.dts, packet.duration
            end = ((pts or dts or 0) + (duration or 0)) * ticks[index]
            ends[index] = max(end, ends.get(index, end))
            position = packet.pos or position  # packets that share a block state it only once
            spans.extend((position, packet.size))
            if index == stream.index:
                is_torn = packet.is_corrupt
                stamps = (math.nan if stamp is None else stamp for stamp in (pts, dts))
                yield *stamps, duration or 0, position, packet.is_keyframe, packet.is_discard

    packets, notes = np.fromiter(records(), _PACKET), []
    for column in _SECONDS:
        packets[column] *= ticks[stream.index]
    rate, durations = float(stream.guessed_rate or _ASSUMED_RATE), packets['duration']
    durations[durations <= 0] = 1 / rate
    if _is_raw(file):
        if stated := stream.codec_context.framerate:  # which FFmpeg learns only after some packets
            durations[np.isclose(durations, 1 / _ASSUMED_RATE)] = 1 / float(stated)
        else:
            notes.append(f'has no clock, so its times assume {rate:g} frames a second')
    declared, reached = _declared_end(file, stream, ends)
    if is_torn or declared - reached > max(_MISSING_SECONDS, 2 / rate):
        length = f': {declared - reached:.1f} s are missing' if declared > reached else ''
        notes.append(f'is cut off or damaged{length}; the rest is read')
    elif file.format.name != 'wtv':  # which is a file system, with free space
        notes += loss_notes(packets, np.reshape(spans, (-1, 2)), file.size or 0)
    if others := [
        film.index for film in _films(file) if film.index in ends.keys() - {stream.index}
    ]:
        notes.append(
            f'holds {len(others) + 1} video streams, and only one is read. To save another as a '
            f'file of its own: ffmpeg -i FILE -map 0:{others[0]} -c copy OTHER.mkv'
        )
    return packets, notes


def clock_may_jump(file: InputContainer) -> bool:
    return bool(file.format.flags & Flags.ts_discont.value)


def _is_raw(file: InputContainer) -> bool:
    return bool(file.format.flags & Flags.no_timestamps.value) or file.format.name == 'jpeg_pipe'


def _declared_end(
    file: InputContainer, stream: VideoStream, ends: dict[int, float]
) -> tuple[float, float]:
    """Where a file says that it ends, and where its packets do. Streams say nothing."""
    own, tick = ends.get(stream.index, 0), float(stream.time_base or 0)
    if clock_may_jump(file) or _is_raw(file) or stream.frames == _UNKNOWN_FRAMES:
        return 0, 0
    if file.format.name == 'avi':  # FFmpeg fits the duration to what is left of the file
        return stream.frames * tick, own
    if stream.frames and stream.duration:
        return stream.duration * tick, own
    return (file.duration or 0) / av.time_base, max(ends.values(), default=0)


def _films(file: InputContainer) -> list[VideoStream]:
    """The video streams, less cover pictures and thumbnails."""
    still = Disposition.attached_pic | Disposition.timed_thumbnails
    return [stream for stream in file.streams.video if not stream.disposition & still]


def _demuxed(file: InputContainer, *streams: VideoStream) -> Iterator[Packet]:
    """Up to the end of the file, or to damage that the demuxer cannot pass."""
    for _ in range(_OGG_RETRIES if file.format.name == 'ogg' else 1):
        with suppress(av.InvalidDataError):
            with suppress(av.EOFError, av.MemoryError):  # for a packet of an absurd size
                yield from (packet for packet in file.demux(*streams) if packet.size)
            return


def _why_unreadable(path: Path) -> str:
    with path.open('rb') as file:
        start = file.read(8)
    if start[4:] == b'ftyp':
        return (
            'is an unfinished recording: its table of frames, which a camera writes last, is '
            'missing. Copy it again once recording has ended, or repair it with a tool such as '
            'untrunc'
        )
    return 'is not a video that FFmpeg knows' if start else 'is empty'
