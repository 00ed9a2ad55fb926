import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mmpops.media.timeline import make_timeline

STORED = np.add.outer(np.arange(0, 60, 3), [2, 0, 1]).ravel()  # two B-frames after each P-frame


def timeline(pts, keys=(0,), reorders=False, may_jump=False):
    columns = dict(pts=np.array(pts, float), dts=np.full(len(pts), np.nan))
    columns |= dict(duration=np.ones(len(pts)), is_key=np.isin(np.arange(len(pts)), keys))
    packets = np.rec.fromarrays(list(columns.values()), names=list(columns))
    return make_timeline(packets, reorders, may_jump)


@pytest.mark.parametrize(
    ('pts', 'settings', 'times'),
    [
        ([7], {}, [0]),
        ([5, 6, 7, 2, 3], dict(keys=(0, 3)), [0, 1, 2, 3, 4]),
        ([5, 6, 7, 90, 91], {}, [0, 1, 2, 85, 86]),
        ([5, 6, 7, 90, 91], dict(may_jump=True), [0, 1, 2, 3, 4]),
        ([0, 60, 120, 180], dict(may_jump=True), [0, 60, 120, 180]),  # a time-lapse
        ([0, 1, 2, 3, 4, 34, 64, 94], dict(may_jump=True), [0, 1, 2, 3, 4, 34, 64, 94]),
        ([np.nan, 6, np.nan, np.nan, 12], {}, [0, 1, 2, 3, 7]),
        ([0, 0, 0, 0], {}, [0, 1, 2, 3]),
    ],
)
def test_times_by_hand(pts, settings, times):
    assert timeline(pts, **settings).times.tolist() == times


def test_reordering_across_a_pause_is_no_restart():
    pts = np.append(-1, STORED + 500 * (STORED > 28))
    times, numbers = timeline(pts, reorders=True)
    assert np.array_equal(times[numbers], pts + 1)


@given(st.integers(20, 40), st.sampled_from([-1e6, 1e6, np.nan]), st.booleans())
def test_one_wrong_stamp_moves_no_other(place, stamp, may_jump):
    pts = np.arange(60.0)
    pts[place] = stamp
    assert timeline(pts, may_jump=may_jump).times.tolist() == list(range(60))


@given(st.lists(st.sampled_from([np.nan, *range(-3, 30)]), min_size=1), st.booleans())
def test_any_clock_gives_each_packet_a_time_in_order(pts, reorders):
    times, numbers = timeline(pts, reorders=reorders)
    assert len(times) == len(pts) and times[0] == 0 and (np.diff(times) >= 0).all()
    assert numbers is None or sorted(numbers) == list(range(len(pts)))
