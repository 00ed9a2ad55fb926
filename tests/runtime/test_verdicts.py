import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mmpops.runtime.spaces import PLAIN, Space
from mmpops.runtime.tracking import mutual_best, tracks_of
from mmpops.runtime.verdicts import Judge, best_people


def judge(similarities, people=None, same_camera=False):
    """``people`` says who each sighting is. By default all differ."""
    count = len(similarities)
    embeddings = np.eye(count, dtype='f2')[range(count) if people is None else people]
    spaces = [Space(np.arange(count), embeddings, PLAIN)]
    return Judge(np.array(similarities, 'f4'), np.full(count, same_camera), spaces)


def test_the_probability_by_hand():
    logit = -5 + 17.3 * 0.65 - 6.8 * 0.1 + 7 * 0.2 - 18.3 * 0.2 * 0.65
    logit += -0.22 * math.log(6) - 4 * 0.4 - 2.3 * 0.1
    expected = pytest.approx(1 / (1 + math.exp(-logit)))
    assert judge([0.65, 0.4, 0.3, 0.2, 0.1, 0])(0, 0.2) == (expected, 'likely')


def test_more_sightings_of_the_best_person_are_no_rivals():
    similarities = [0.5, 0.49, 0.48, 0.1, 0.1, 0.1, 0.1]
    alone, among_twins = judge(similarities, [0, 0, 0, 3, 4, 5, 6]), judge(similarities)
    assert (alone(0, 0.1)[1], among_twins(0, 0.1)[1], alone(3, 0.1)[1]) == (
        'likely',
        'possible',
        'unlikely',
    )


def test_someone_who_is_alone_in_her_camera_is_not_her_own_rival():
    assert judge([0.99, 0.98, 0.97], [0, 0, 0], same_camera=True)(0, 0.3)[0] > 0.99


def test_a_larger_gallery_needs_a_higher_similarity():
    small, large = (judge([0.5] + [0.1] * count)(0, 0.3)[0] for count in (10, 1000))
    assert small > large + 0.1


@given(
    st.lists(st.floats(-1, 1, width=32), min_size=1, max_size=9), st.floats(0, 0.6), st.booleans()
)
def test_probabilities_fall_with_the_similarity(similarities, weakness, same_camera):
    own = judge(sorted(similarities), same_camera=same_camera)
    probabilities = [own(row, weakness)[0] for row in range(len(similarities))]
    assert probabilities == pytest.approx(sorted(probabilities))
    assert 0 <= probabilities[0] <= probabilities[-1] <= 1


def test_rivals_come_from_every_space():
    spaces = [Space(np.array(rows), np.ones((2, 1), 'f4'), PLAIN) for rows in ([0, 3], [1, 2])]
    assert best_people(np.array([0.5, 0.25, 1]), np.array([0, 2, 3]), spaces, 5) == [1, 0.25]


@given(st.integers(0, 4), st.integers(0, 4), st.integers(0, 99))
def test_mutual_best_matches_equal_a_plain_search(rows, columns, seed):
    table = np.random.default_rng(seed).random((rows, columns))
    expected = {
        (r, c)
        for r, c in np.ndindex(rows, columns)
        if table[r].max() == table[:, c].max() == table[r, c] >= 0.3
    }
    assert set(zip(*mutual_best(table, 0.3))) == expected


def test_tracks_follow_their_predecessors():
    assert tracks_of(np.array([0, 1, 0, 2, 1, 5, 3])).tolist() == [0, 1, 0, 0, 1, 2, 0]
