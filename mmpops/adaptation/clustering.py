"""Self-paced DBSCAN."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor

from mmpops.adaptation.jaccard import jaccard_graph


def cluster(
    features: Tensor,
    threshold: float | None = None,
    k1: int = 30,
    k2: int = 6,
    eps: float = 0.5,
    eps_gap: float = 0.02,
    min_samples: int = 4,
) -> tuple[np.ndarray, float | None]:
    """Group unit ``features`` (N, C), and keep the groups that a small change of ``eps`` keeps.

    Args:
        features: May be empty.
        threshold: See :func:`self_paced`.
        k1, k2: Of :func:`jaccard_graph`.
        eps, min_samples: Of DBSCAN.
        eps_gap: Two more runs have an ``eps`` that is this much smaller and larger.

    Returns:
        Classes (N,) numbered from 0, in which an outlier is a class of its own, and the threshold.
    """
    from sklearn.cluster import DBSCAN  # slow to import
    from sklearn.neighbors import sort_graph_by_row_values

    if not len(features):
        return np.zeros(0, int), threshold
    graph = jaccard_graph(features, eps + eps_gap, k1, k2)
    sort_graph_by_row_values(graph, warn_when_not_sorted=False)
    runs = []
    for radius in (eps, eps - eps_gap, eps + eps_gap):
        labels = DBSCAN(radius, min_samples=min_samples, metric='precomputed').fit_predict(graph)
        runs.append(_alone(labels, labels < 0))
    return self_paced(runs, threshold)


def self_paced(
    runs: Sequence[np.ndarray], threshold: float | None
) -> tuple[np.ndarray, float | None]:
    """Dissolve the clusters that would merge if loosened, and shed the members that would split.

    Args:
        runs: The main, the tight and the loose labels (N,), each numbered from 0.
        threshold: The most that a cluster may change when loosened. If ``None``, it is set to keep
            about nine clusters in ten, as soon as there are any.
    """
    main, tight, loose = runs
    tightened, loosened = _change(main, tight), _change(main, loose)
    compactness, independence = _least(tightened, main), _least(loosened, main)
    if threshold is None:
        ordered = np.sort(independence[np.bincount(main) > 1])
        if not len(ordered):
            return main, None
        threshold = float(ordered[min(len(ordered) - 1, round(0.9 * len(ordered)))])
    stays = (independence[main] <= threshold) & (tightened <= compactness[main])
    return _alone(main, ~stays), threshold


def _alone(labels: np.ndarray, outliers: np.ndarray) -> np.ndarray:
    """Give each outlier a class of its own, and number all classes from 0."""
    return np.unique(np.where(outliers, -1 - np.arange(len(labels)), labels), return_inverse=True)[
        1
    ]


def _change(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """(N,): one minus the IoU of each entry's cluster in two labellings."""
    _, pair, counts = np.unique(first * len(first) + second, False, True, True)
    both = counts[pair]
    return 1 - both / (np.bincount(first)[first] + np.bincount(second)[second] - both)


def _least(values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    least = np.ones(labels.max() + 1)
    np.minimum.at(least, labels, values)
    return least
