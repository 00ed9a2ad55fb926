"""Small operations on embeddings, in NumPy."""

import numpy as np


def unit(vectors: np.ndarray) -> np.ndarray:
    """(..., C) scaled to length 1. Zeros stay zeros."""
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-9)


def spread_of(values: np.ndarray) -> float:
    """A standard deviation that a few outliers, such as true matches, do not move."""
    return 1.4826 * float(np.median(np.abs(values - np.median(values))))


def groups_of(labels: np.ndarray) -> list[np.ndarray]:
    """For each label of (N,), in ascending order, its rows in ascending order."""
    order = np.argsort(labels, kind='stable')
    return np.split(order, np.flatnonzero(np.diff(labels[order])) + 1) if len(order) else []


def in_runs(count: int, limit: int, run: int = 1) -> np.ndarray:
    """At most ``limit`` of ``count`` rows, in evenly spread runs of neighbours."""
    if count <= limit:
        return np.arange(count)
    starts = np.linspace(0, count - run, limit // run).astype(int)
    return (starts[:, None] + np.arange(run)).ravel()
