from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mmpops.runtime.spaces import calibrated
from mmpops.search.footage import Place, Source
from mmpops.search.gallery import Gallery, Probe
from mmpops.search.matches import Match, clock
from mmpops.search.store import Picture, Store

QUERY = [Probe(dict(a=np.array([1.0, 0]), b=np.array([0, 1.0])))]
PRIORS = dict(a=(0, 0.1), b=(0.5, 0.1))
MODEL = SimpleNamespace(
    fingerprint=lambda: SimpleNamespace(domains=PRIORS),
    embedding_width=2,
    spaces=lambda b, seen: calibrated(b, seen, PRIORS[b]),
)


def gallery_of(folder, **files):
    """A file is a list of (time, bank, embeddings)."""
    store = Store(folder, create=True)
    store.use_model(folder, 'base', dict(a='1', b='2'))
    for name, frames in files.items():
        pictures = [
            Picture(
                number, time, bank, False, 9, np.ones((len(x), 4)), np.ones(len(x)), np.array(x), []
            )
            for number, (time, bank, x) in enumerate(frames)
        ]
        store.add(Source(name, [Place(name, name, 1, 1, 1)], {}), pictures, True)
    with store.transaction():
        return Gallery(store, MODEL)


def test_neighbouring_hits_are_one_appearance(tmp_path):
    similarities = [0.125, 0.75, 1, None, 0.625, 0.25, None, None, 0.875]
    frames = [(t, 'a', [] if x is None else [[x, 0]]) for t, x in enumerate(similarities)]
    gallery = gallery_of(tmp_path, one=frames, two=[(9, 'a', [[0.5, 0]]), (99, 'a', [[0.5, 0]])])
    hits = [hit[2:5] for hit in gallery.rank(QUERY, 9, 0.6)]
    assert hits[:2] == [(1, 1, 4), (0.875, 8, 8)]
    assert sorted(hits[2:]) == [(0.125, 0, 0), (0.25, 5, 5), (0.5, 9, 9), (0.5, 99, 99)]
    assert [hit.similarity for hit in gallery.rank(QUERY, 9, 0.6, sources=[2])] == [0.5, 0.5]


def test_an_appearance_lasts_while_a_person_turns_away(tmp_path):
    # Each sighting is like the one before, though the last are unlike the query. Then a stranger.
    angles = np.radians([0, 45, 90, 135, 270])
    frames = [(t, 'a', [[np.cos(angle), np.sin(angle)]]) for t, angle in enumerate(angles)]
    hits = gallery_of(tmp_path, one=frames).rank(QUERY, 9, 0.6)
    assert [(hit.start, hit.end) for hit in hits] == [(0, 3), (4, 4)]


def test_an_appearance_does_not_pass_to_a_companion(tmp_path):
    person, companion, others = [1, 0], [0.5, 0.75], [[-1, 0], [0, -1]]
    frames = [(0, 'a', [person, companion]), (1, 'a', [companion, *others])]
    gallery = gallery_of(tmp_path, one=frames)
    gallery.spaces[0].calibration[:] = 1, 0
    hits = gallery.rank(QUERY, 2, 0.6)
    assert [hit[2:5] for hit in hits] == [(1, 0, 0), (0.5, 0, 1)]


@given(
    st.lists(
        st.tuples(st.sampled_from('ab'), st.integers(-64, 64), st.integers(-64, 64)), max_size=12
    )
)
def test_each_image_is_compared_under_its_own_bank(tmp_path_factory, people):
    files = {
        f'{n}.jpg': [(None, bank, [[x / 64, y / 64]])] for n, (bank, x, y) in enumerate(people)
    }
    hits = gallery_of(tmp_path_factory.mktemp('index'), **files).rank(QUERY, 5, 0.6)
    expected = [x / 64 if bank == 'a' else 2 * y / 64 - 1 for bank, x, y in people]
    assert [hit.similarity for hit in hits] == pytest.approx(sorted(expected)[::-1][:5], abs=1e-6)
    assert all(hit.similarity == pytest.approx(expected[hit.picture - 1], abs=1e-6) for hit in hits)


def test_a_figure_never_rounds_up_to_the_threshold():
    figures = [Match.figure.fget(SimpleNamespace(similarity=x)) for x in (0.549, 0.57, -0.001)]
    assert figures == ['0.54', '0.57', '-0.01']


def test_the_clock():
    assert list(map(clock, (0, 59.96, 83.44, 3723.4))) == [
        '0:00.0',
        '1:00.0',
        '1:23.4',
        '1:02:03.4',
    ]
