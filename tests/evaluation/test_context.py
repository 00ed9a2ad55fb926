import numpy as np
import pytest

from mmpops.datasets import Query
from mmpops.evaluation import Results
from mmpops.evaluation.context import with_context


@pytest.mark.parametrize(
    ('k1', 'k2', 'expected'),
    [(3, 2, [0.6, 0.9, 0.0]), (1, 2, [0.6, 0.5, 0.0]), (3, 1, [0.6, 0.5, 0.0])],
)
def test_a_companion_vouches_for_a_candidate(k1, k2, expected):
    """Image 0 has the query and a friend, 1 a look-alike, and 2 the person with the friend."""
    embeddings = np.array([[1, 0], [0, 0.5], [0.6, 0], [0.5, 0], [0, 0.9]])
    boxes = np.array([[x, 0, x + 10, 20.0] for x in (0, 50, 0, 0, 50)])
    images = np.array([0, 0, 1, 2, 2])
    results = Results(np.arange(3), images, boxes, np.ones(5), embeddings, embeddings[:1])
    query = Query(0, boxes[0], np.array([2]), boxes[3:4])
    assert (
        with_context(embeddings[:, 0], images > 0, query, results, k1, k2)[2:].tolist() == expected
    )
