"""When each frame of a video is shown, from time stamps that may be missing, wrong or restart."""

from typing import NamedTuple

import numpy as np

REORDER_REACH = 17  # H.264 and H.265 show a frame at most 16 places from where it is stored
_JUMP_SECONDS, _JUMP_FRAMES = 10.0, 10  # the first is FFmpeg's limit too
_LAPSE_LEAPS, _LAPSE_REACH = 3, 8  # so many leaps within so many packets are a time-lapse


class Timeline(NamedTuple):
    """For the F packets that are shown.

    Attributes:
        times: (F,) of each frame, ascending, in seconds after the first.
        numbers: (F,) each packet's frame, or ``None`` if only decoding can tell.
    """

    times: np.ndarray
    numbers: np.ndarray | None


def make_timeline(packets: np.ndarray, reorders: bool, clock_may_jump: bool) -> Timeline:
    """After a break in the clock, times run on as they do in a player.

    Args:
        packets: (F,) records in the order of decoding, with ``is_key`` and, in seconds, ``pts``,
            ``dts`` and ``duration``. A missing stamp is NaN.
        reorders: The codec may store frames in another order than it shows them.
        clock_may_jump: As in a broadcast stream, a leap forward is a new clock and not a pause.
    """
    stamps = _credible(packets['pts'])
    is_whole = not np.isnan(stamps).any()
    if not is_whole:
        decoding = _credible(packets['dts'])
        better = decoding if np.isnan(decoding).sum() <= np.isnan(stamps).sum() else stamps
        stamps = _filled(better, packets['duration'])
    gaps = np.diff(np.sort(stamps))
    step = np.median(gaps[gaps > 0] if gaps.any() else packets['duration'])

    moves = np.diff(stamps, prepend=stamps[0])
    breaks = _undercuts(stamps) | (packets['is_key'] & (moves < 0))
    if clock_may_jump:
        limit = max(_JUMP_SECONDS, _JUMP_FRAMES * step)
        gains = np.diff(np.maximum.accumulate(stamps), prepend=stamps[0]) > limit
        nearby = np.convolve(gains, np.ones(2 * _LAPSE_REACH + 1))[_LAPSE_REACH:-_LAPSE_REACH]
        breaks |= (np.abs(moves) > limit) & (nearby < _LAPSE_LEAPS)
    breaks[0] = True
    starts, clock_of = np.flatnonzero(breaks), breaks.cumsum() - 1
    low, high = np.minimum.reduceat(stamps, starts), np.maximum.reduceat(stamps, starts)
    lengths = high - low + step
    times = np.sort(stamps - low[clock_of] + (lengths.cumsum() - lengths)[clock_of])

    # AVI and raw streams stamp packets as they come, even where frames are shown out of turn.
    if is_whole and len(starts) == 1 and (moves < 0).any():
        return Timeline(times, stamps.argsort(kind='stable').argsort())
    return Timeline(times, None if reorders else np.arange(len(times)))


def _credible(stamps: np.ndarray) -> np.ndarray:
    """NaN in place of a stamp that repeats the one before, or that strays from both neighbours."""
    doubtful = np.diff(stamps, prepend=np.nan) == 0
    before, after = np.append(np.nan, stamps[:-1]), np.append(stamps[1:], np.nan)
    is_lone = 2 * abs(after - before) < np.minimum(abs(stamps - before), abs(stamps - after))
    doubtful |= is_lone & (_undercuts(stamps) | _undercuts(-stamps[::-1])[::-1])
    return np.where(doubtful, np.nan, stamps)


def _undercuts(stamps: np.ndarray) -> np.ndarray:
    """True where a stamp is earlier than more packets before it than reordering can explain."""
    below = np.arange(len(stamps)) >= REORDER_REACH
    for back in range(1, REORDER_REACH + 1):
        below[back:] &= ~(stamps[back:] >= stamps[:-back])
    return below & ~np.isnan(stamps)


def _filled(stamps: np.ndarray, durations: np.ndarray) -> np.ndarray:
    """A missing stamp follows from the last known one and the durations since."""
    elapsed, known = durations.cumsum() - durations, ~np.isnan(stamps)
    if not known.any():
        return elapsed
    latest = np.maximum.accumulate(np.where(known, np.arange(len(stamps)), known.argmax()))
    return elapsed + (stamps - elapsed)[latest]
