"""Evaluation and search, through the interface alone."""

import itertools

import numpy as np
import pytest
from fake_model import FakeModel
from hypothesis import given
from hypothesis import strategies as st

from mmpops.apis import evaluate
from mmpops.datasets import Split, read_split
from mmpops.errors import InputError
from mmpops.evaluation import Results
from mmpops.evaluation.running import find_in, results_of, routes_by_camera
from mmpops.evaluation.search import rankings
from mmpops.runtime import Peers, Route
from mmpops.runtime.driver import batches, read_ahead
from mmpops.runtime.spaces import Space, compare
from mmpops.search import PersonIndex


@pytest.fixture
def mixed(toy_data):
    """Park's queries, with a gallery that takes three routes."""
    park, *others = (read_split(toy_data / name, 'test') for name in ('park', 'station', 'night'))
    for other in others:
        for scene in other.scenes:
            scene.camera, scene.people = other.source, [None] * 3
    return Split(park.source, park.scenes + others[0].scenes + others[1].scenes, park.queries)


def test_evaluation_gives_the_similarities_of_a_search(mixed, tmp_path):
    model = FakeModel()
    results = results_of(model, mixed, find_in(model, mixed))
    assert results.bank_names.tolist() == ['day', 'day', 'night']
    index = PersonIndex(tmp_path, model)
    index.add([scene.path for scene in mixed.scenes])
    for query, ranking in zip(mixed.queries[:3], rankings(mixed, results)):
        found = index.search(mixed.scenes[query.scene].path, query.box, top=999)
        expected = np.sort(ranking.similarities)[::-1]
        assert [match.similarity for match in found] == pytest.approx(expected, abs=2e-3)


def test_context_across_domains_needs_a_model_that_shares_one_space(toy_data, tmp_path):
    model, turns = FakeModel(), itertools.cycle([Route('night'), Route('day')])
    model.route = lambda pictures: [next(turns) for _ in pictures]
    with pytest.raises(InputError, match='CBGM needs one space'):
        evaluate(model, toy_data / 'night', cbgm=(10, 3))
    model.shares_space = True
    scores = evaluate(model, toy_data / 'night', cbgm=(10, 3), out=tmp_path / 'results.npz')
    assert min(scores['routing'].values()) > 0
    assert Results.load(tmp_path / 'results.npz').query_embeddings.ndim == 2


def test_what_is_known_under_its_route_is_not_run_again(mixed):
    model, known, seen = FakeModel(), {}, []
    first, find = find_in(model, mixed, known=known), model.find
    model.find = lambda pictures, *rest: seen.extend(pictures) or find(pictures, *rest)
    again = find_in(model, mixed, [Route('night')] + [None] * 23, known=known)
    assert len(seen) == 1 and all(a is b for a, b in zip(first[1:], again[1:]))


def test_a_camera_is_routed_as_one(mixed):
    mixed.scenes[-1].camera = None  # a dark picture among the park's
    routes = routes_by_camera(FakeModel(), mixed.scenes)
    assert [route.domain for route in routes] == ['day'] * 16 + ['night'] * 7 + ['day']


def test_evaluate_takes_an_open_model_and_checks_its_arguments(toy_data):
    assert evaluate(FakeModel(), toy_data / 'night')['routing'] == dict(day=0, night=8)
    assert evaluate(FakeModel(), toy_data / 'night', domain='day')['routing']['day'] == 8
    for arguments in (dict(rotate=45), dict(domain='day', route_by_camera=True), dict(galery=9)):
        with pytest.raises(InputError):
            evaluate(FakeModel(), toy_data / 'night', **arguments)


def test_evaluate_reads_the_classes_of_an_open_model(toy_data):
    model = FakeModel()
    model.classes = ['tram']
    with pytest.raises(InputError, match='tram'):
        evaluate(model, toy_data / 'night')


@given(st.sampled_from([0, 1, 1025, 70_000]), st.sampled_from(['f2', 'f4']))
def test_similarities_equal_those_in_double_precision(count, kind):
    rng = np.random.default_rng(count)
    embeddings, queries = rng.normal(size=(count, 3)).astype(kind), rng.normal(size=(2, 2, 3))
    odd, scales = np.arange(count) % 9 > 0, np.array([[2, -1], [0.5, 0]], np.float32)
    spaces = [Space(np.flatnonzero(m), embeddings[m], s) for m, s in zip((~odd, odd), scales)]
    products = queries @ embeddings.astype(float).T
    expected = np.where(odd, 0.5 * products[:, 1], 2 * products[:, 0] - 1)
    assert np.allclose(compare(spaces, queries.swapaxes(0, 1)), expected, atol=1e-4)


def test_reading_is_one_batch_ahead_and_keeps_each_failure_apart():
    asked = []
    reader = read_ahead(lambda n: 6 // n, batches((asked.append(n) or n for n in range(7)), 2))
    numbers, (failed, done) = next(reader)
    assert (numbers, asked, done.result()) == ([0, 1], [0, 1, 2, 3], 6)
    assert isinstance(failed.exception(), ZeroDivisionError)
    assert [numbers for numbers, _ in reader] == [[2, 3], [4, 5], [6]]


def test_the_first_process_computes_and_complains_for_all():
    second = Peers()
    second.rank, second.gather = 1, lambda own: [[InputError('no such file')], own]
    with pytest.raises(InputError, match='no such file'):
        second.from_first(lambda: 1 / 0)
