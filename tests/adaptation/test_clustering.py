import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.cluster import DBSCAN

from mmpops.adaptation.clustering import cluster, self_paced
from mmpops.adaptation.jaccard import jaccard_graph, nearest_neighbours


def crowd(count, identities, noise, seed):
    generator = torch.Generator().manual_seed(seed)
    centres = torch.randn(identities, 12, generator=generator)
    chosen = centres[torch.randint(identities, (count,), generator=generator)]
    return torch.nn.functional.normalize(
        chosen + noise * torch.randn(count, 12, generator=generator)
    )


def dense_jaccard(x, k1, k2):
    """The published steps, one by one."""
    n, cosines = len(x), x @ x.T
    ranks = np.argsort(-(cosines + 9 * np.eye(n)), 1)[:, :k1]

    def reciprocal(i, k):
        return {j for j in ranks[i, :k] if i in ranks[j, :k]}

    u = np.zeros((n, n))
    for i in range(n):
        expanded = own = reciprocal(i, k1)
        for half in (reciprocal(j, round(k1 / 2) + 1) for j in own):
            if 3 * len(half & own) > 2 * len(half):
                expanded = expanded | half
        weights = np.exp(-(2 - 2 * cosines[i, list(expanded)]))
        u[i, list(expanded)] = weights / weights.sum()
    u = u[ranks[:, :k2]].mean(1)
    shared = np.array([np.minimum(row, u).sum(1) for row in u])
    return np.maximum(0, 1 - shared / (2 - shared))


def dense_groups(distances):
    def groups(eps):
        labels = DBSCAN(eps, min_samples=4, metric='precomputed').fit_predict(distances)
        return [
            frozenset(np.flatnonzero(labels == c) if c >= 0 else [i]) for i, c in enumerate(labels)
        ]

    main, tight, loose = map(groups, (0.5, 0.48, 0.52))
    a, b = ([1 - len(c & o) / len(c | o) for c, o in zip(main, other)] for other in (loose, tight))
    worst = sorted(min(a[i] for i in c) for c in set(main) if len(c) > 1)
    if not worst:
        return set(main), None
    theta = worst[min(len(worst) - 1, round(0.9 * len(worst)))]
    kept = {
        i
        for i, c in enumerate(main)
        if min(a[j] for j in c) <= theta and b[i] <= min(b[j] for j in c)
    }
    return {c & kept if i in kept else frozenset([i]) for i, c in enumerate(main)}, theta


def check_against_dense(x, k1, k2):
    distances = dense_jaccard(x.double().numpy(), k1, k2)
    graph = jaccard_graph(x, 0.9, k1, k2).toarray()
    clear = np.abs(distances - 0.9) > 1e-4
    assert np.allclose(
        np.where(graph > 0, graph, 1)[clear],
        np.where(distances < 0.9, distances, 1)[clear],
        atol=1e-5,
    )
    if (
        min(np.abs(distances - eps).min() for eps in (0.48, 0.5, 0.52)) > 1e-6
    ):  # no rounding decides
        labels, threshold = cluster(x, None, k1, k2)
        groups = {frozenset(np.flatnonzero(labels == c)) for c in range(labels.max() + 1)}
        expected = dense_groups(distances)
        assert groups == expected[0] and threshold == pytest.approx(expected[1])
        return groups


@given(st.integers(1, 90), st.integers(1, 12), st.sampled_from([0.3, 0.8]), st.integers(0, 99))
def test_small_inputs_equal_the_dense_version(count, identities, noise, seed):
    check_against_dense(crowd(count, identities, noise, seed), 12, 4)


def test_several_blocks_equal_the_dense_version():
    sizes = list(map(len, check_against_dense(crowd(700, 30, 0.6, 0), 30, 6)))
    assert min(sizes) == 1 and max(sizes) > 10


def test_neighbours_are_exact_and_start_with_the_row_itself():
    x = crowd(1500, 20, 1.0, 0)
    x[1] = x[0]
    found = torch.from_numpy(nearest_neighbours(x, 5)).long()
    assert found[:, 0].tolist() == list(range(1500))
    assert torch.allclose((x @ x.T).gather(1, found), (x @ x.T).topk(5).values, atol=1e-6)


def test_the_criteria_by_hand():
    main, tight, loose = [0, 0, 0, 1, 1, 2, 2], [0, 0, 1, 2, 2, 3, 3], [0, 0, 0, 1, 1, 1, 1]
    runs = [np.array(labels) for labels in (main, tight, loose)]
    labels, threshold = self_paced(runs, 0.4)  # clusters 1 and 2 change by half when loosened
    assert (labels[:, None] == labels).sum(1).tolist() == [2, 2, 1, 1, 1, 1, 1]
    assert (threshold, self_paced(runs, None)[1]) == (0.4, 0.5)


def test_the_threshold_waits_for_the_first_cluster():
    assert cluster(torch.zeros(0, 4))[1] is None
    labels, threshold = cluster(torch.eye(3))
    assert (sorted(labels), threshold) == ([0, 1, 2], None)
