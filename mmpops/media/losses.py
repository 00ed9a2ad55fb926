"""Signs that a part of a video file is lost, which FFmpeg passes over without a word."""

import numpy as np

_LEAP_SECONDS, _LEAP_FRAMES = 0.5, 3
_REACH = 16  # packets between a hole and its leap: frames are reordered, and share blocks
# What a sound container may spend on headers, padding and tables.
_SPARE_BYTES, _SPARE_SHARE, _TABLE_BYTES_A_PACKET = 2560, 0.1, 64
_LEAST_TAIL = 0.01  # of a file


def loss_notes(packets: np.ndarray, spans: np.ndarray, file_size: int) -> list[str]:
    """A pause has no bytes. So where the clock leaps over unread bytes, frames are lost.

    Args:
        packets: (F,) records of the video stream, with ``position``, and ``dts`` in seconds.
        spans: (N, 2) the position and size of each packet of any stream.
        file_size: In bytes, as the others.
    """
    starts, sizes = spans[spans[:, 0].argsort(kind='stable')].T
    spent = np.append(starts, file_size) - np.append(0, sizes.cumsum())
    unread, notes = np.diff(np.maximum.accumulate(spent)), []  # after each packet

    timed = packets[~np.isnan(packets['dts'])]
    holes = starts[:-1][(unread > _SPARE_BYTES + _SPARE_SHARE * sizes)[:-1]]
    if len(holes) and len(moves := np.diff(timed['dts'])):
        spans_hole, step = np.diff(holes.searchsorted(timed['position'])) > 0, np.median(moves)
        is_near = np.convolve(spans_hole, np.ones(2 * _REACH + 1))[_REACH:-_REACH] > 0
        is_leap = moves > max(_LEAP_SECONDS, _LEAP_FRAMES * step)
        if lost := (moves - step)[is_near & is_leap].sum():
            notes.append(f'is damaged: about {lost:.1f} s within it cannot be read')

    spare = _SPARE_BYTES + _SPARE_SHARE * sizes[-1] + _TABLE_BYTES_A_PACKET * len(spans)
    if unread[-1] > spare + _LEAST_TAIL * file_size:
        notes.append(
            f'is damaged, or has something appended: the last {unread[-1] / file_size:.0%} of its '
            'bytes give no frame'
        )
    return notes
