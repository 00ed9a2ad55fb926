"""SeqNet's context bipartite graph matching (CBGM): a person's companions vouch for them."""

import numpy as np

from mmpops.boxes import box_iou
from mmpops.datasets.records import Query
from mmpops.evaluation.results import Results

_SAME_PERSON_IOU = 0.5


def with_context(
    similarities: np.ndarray,
    in_gallery: np.ndarray,
    query: Query,
    results: Results,
    num_candidates: int,
    num_people: int,
) -> np.ndarray:
    """A query's similarities (D,), raised where its companions appear beside a candidate.

    Args:
        similarities, in_gallery: (D,).
        query: Its companions are the other detections in its scene.
        results: Matched to the split, with all embeddings in one space.
        num_candidates: k1. The images of this many best detections are matched.
        num_people: k2. The query and its most confident companions.
    """
    from scipy.optimize import linear_sum_assignment  # slow to import

    def people_in(image: int) -> np.ndarray:
        return np.arange(*np.searchsorted(results.image_index, [image, image + 1]))

    others = people_in(query.scene)
    others = others[box_iou(query.box, results.boxes[others]) <= _SAME_PERSON_IOU]
    others = others[np.argsort(-results.scores[others], kind='stable')[: num_people - 1]]
    companions = results.embeddings[others]
    companions = companions / np.linalg.norm(companions, axis=1, keepdims=True).clip(1e-12)

    candidates = np.flatnonzero(in_gallery)
    best = candidates[np.argsort(-similarities[candidates], kind='stable')[:num_candidates]]
    raised = similarities.copy()
    for people in map(people_in, np.unique(results.image_index[best])):
        weights = np.vstack([similarities[people], companions @ results.embeddings[people].T])
        rows, columns = linear_sum_assignment(weights, maximize=True)
        if rows[0] == 0:
            raised[people[columns[0]]] = weights[rows, columns].max()
    return raised
