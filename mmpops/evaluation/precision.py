"""Average precision, as both protocols define it."""

import numpy as np


def precision_sum(hits: np.ndarray, ranked: np.ndarray) -> tuple[float, int]:
    """The precisions at the hits, summed, and the rank of the best hit.

    Equal values form one group, and a hit counts at the end of its group.

    Args:
        hits: The values of the true positives. Not empty.
        ranked: The values of all candidates, the hits included.
    """
    hits = np.sort(hits)
    rivals = np.sort(ranked[ranked >= hits[0]])
    all_above = len(rivals) - np.searchsorted(rivals, hits)
    hits_above = len(hits) - np.searchsorted(hits, hits)
    return float((hits_above / all_above).sum()), int(all_above[-1] - hits_above[-1] + 1)
