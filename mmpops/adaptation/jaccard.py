"""The k-reciprocal Jaccard distance, in memory that grows with the number of people."""

from collections.abc import Iterator

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

_ROWS, _RUN = 512, 32


def jaccard_graph(features: Tensor, limit: float, k1: int = 30, k2: int = 6) -> sparse.csr_matrix:
    """(N, N): the distances of at most ``limit`` between unit ``features`` (N, C).

    Args:
        features: On the device that is to search for neighbours.
        limit: Below 1, which is the distance of all pairs that share no neighbour.
        k1: The size of a neighbourhood.
        k2: The number of neighbourhoods that are averaged.
    """
    neighbours = nearest_neighbours(features, min(k1, len(features)))
    closest = _adjacency(neighbours[:, :k2]) / neighbours[:, :k2].shape[1]
    vectors = closest @ _softmax(_expanded(neighbours, k1), features.cpu().numpy())
    vectors.sort_indices()
    roots = vectors.sqrt()
    transposed, least = roots.T.tocsr(), 2 * (1 - limit) / (2 - limit)
    parts = []
    for rows in _blocks(len(features)):
        # min(a, b) <= sqrt(a b), so one sparse product rules out nearly every pair.
        bound = (roots[rows] @ transposed).tocoo()
        first, second = (index[bound.data >= least - 1e-4] for index in (bound.row, bound.col))
        shared = np.ravel(vectors[rows][first].minimum(vectors[second]).sum(1))
        distances = np.maximum(1 - shared / (2 - shared), 1e-9)  # a zero would not be stored
        near = distances <= limit
        parts.append(sparse.csr_matrix((distances[near], (first[near], second[near])), bound.shape))
    return sparse.vstack(parts, format='csr')


def nearest_neighbours(features: Tensor, count: int) -> np.ndarray:
    """(N, count): each row's nearest rows by cosine, exactly, starting with itself."""
    padded = torch.cat([features, features.new_zeros(-len(features) % _RUN, features.shape[1])])
    # Allocated once: small results between large temporaries would fragment the heap.
    found = np.empty((len(features), count), np.int32)
    for rows in _blocks(len(features)):
        similarities = padded @ features[rows].T
        similarities[len(features) :] = -torch.inf
        similarities[rows].fill_diagonal_(torch.inf)
        # The best `count` lie in the `count` runs with the best maxima, which are cheap to find.
        maxima = similarities.unflatten(0, (-1, _RUN)).amax(1)
        runs = maxima.T.topk(min(count, len(maxima)), sorted=False).indices
        candidates = (runs[..., None] * _RUN + torch.arange(_RUN, device=runs.device)).flatten(1)
        best = similarities.T.gather(1, candidates).topk(count).indices
        found[rows] = candidates.gather(1, best).cpu().numpy()
    return found


def _blocks(count: int) -> Iterator[slice]:
    return (slice(start, min(start + _ROWS, count)) for start in range(0, count, _ROWS))


def _adjacency(neighbours: np.ndarray) -> sparse.csr_matrix:
    count, width = neighbours.shape
    starts = np.arange(0, neighbours.size + 1, width)
    ones = np.ones(neighbours.size, np.float32)
    return sparse.csr_matrix((ones, neighbours.flatten(), starts), (count, count))


def _expanded(neighbours: np.ndarray, k1: int) -> sparse.csr_matrix:
    """Each row's reciprocal neighbours, joined by those of theirs that mostly lie among them."""
    whole, half = (_adjacency(lists) for lists in (neighbours, neighbours[:, : round(k1 / 2) + 1]))
    whole, half = whole.multiply(whole.T).tocsr(), half.multiply(half.T).tocsr()
    sizes, parts = half.getnnz(1), []
    for rows in _blocks(len(neighbours)):
        joins = (whole[rows] @ half).multiply(whole[rows]).tocsr()
        joins.data = (3 * joins.data > 2 * sizes[joins.indices]).astype(np.float32)
        parts.append(whole[rows] + joins @ half)
    return sparse.vstack(parts, format='csr')


def _softmax(support: sparse.csr_matrix, features: np.ndarray) -> sparse.csr_matrix:
    """On each row's support, the softmax of minus the squared distances."""
    first = np.repeat(np.arange(len(features), dtype=np.int32), support.getnnz(1))
    for pairs in _blocks(support.nnz):
        cosines = np.einsum('nc,nc->n', features[first[pairs]], features[support.indices[pairs]])
        support.data[pairs] = np.exp(2 * cosines)
    support.data /= np.ravel(support.sum(1))[first]
    return support
