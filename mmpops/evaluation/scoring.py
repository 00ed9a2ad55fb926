"""The one entry to the protocols, behind the runner, the metric and the command line."""

from mmpops.datasets.check import annotation_problems
from mmpops.datasets.records import Split
from mmpops.errors import InputError, raise_problems
from mmpops.evaluation.detection import coco_scores, detection_scores
from mmpops.evaluation.results import Results
from mmpops.evaluation.search import Context, search_scores

SCORE_THRESHOLD = 0.5


def score(
    split: Split,
    results: Results,
    cross_camera: bool = False,
    coco: bool = False,
    score_threshold: float = SCORE_THRESHOLD,
    cbgm: Context = None,
) -> dict[str, float]:
    """All the scores that the split allows, as fractions of 1.

    Args:
        split: A test split.
        results: For its images and queries.
        cross_camera: Search only the cameras other than the query's.
        coco: Add pycocotools' box AP, which reads detections of any score.
        score_threshold: Less confident detections are dropped.
        cbgm: k1 and k2 of SeqNet's matching by context.

    Returns:
        ``mAP``, ``top1``, ``top5`` and ``top10`` if there are queries and embeddings.
        ``det_AP`` and ``det_recall`` if all boxes are known, and the model had to find them.
    """
    raise_problems(annotation_problems(split))
    has_boxes = split.all_boxes_known and split.num_boxes and not split.boxes_given
    searches = split.queries and results.embeddings.shape[1]
    if split.boxes_given and (coco or not searches):
        wanted = 'detection to score' if split.queries else 'query with a match to search for'
        raise InputError(f'{split.source}: the boxes are given, and there is no {wanted}')
    if not has_boxes and (coco or not searches):
        raise InputError(f'{split.source}: does not have the boxes of all people to score against')
    confident = results.matched_to(split, score_threshold)
    scores = search_scores(split, confident, cross_camera, cbgm) if searches else {}
    if has_boxes:
        scores |= detection_scores(split, confident)
    if coco:
        scores |= coco_scores(split, results.matched_to(split, -float('inf')))
    return scores
