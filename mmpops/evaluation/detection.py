"""Detection scores: the person search field's own, and COCO's."""

import contextlib
import io

import numpy as np

from mmpops.boxes import box_iou, pairs_in_scenes
from mmpops.datasets.records import Split
from mmpops.evaluation.precision import precision_sum
from mmpops.evaluation.results import Results


def _true_boxes(split: Split) -> tuple[np.ndarray, np.ndarray]:
    """The scene (T,) and corners (T, 4) of every person."""
    counts = [len(scene.boxes) for scene in split.scenes]
    return np.repeat(np.arange(len(counts)), counts), np.concatenate(
        [s.boxes for s in split.scenes]
    )


def detection_scores(split: Split, results: Results) -> dict[str, float]:
    """AP and recall of results that are matched to the split.

    A detection and a true box match if each is the other's best overlap, of at least 0.5.
    """
    scenes, truths = _true_boxes(split)
    truth, found = pairs_in_scenes(scenes, results.image_index)
    overlaps = box_iou(truths[truth], results.boxes[found])
    pairs = np.flatnonzero(overlaps >= 0.5)
    pairs = pairs[np.argsort(-overlaps[pairs], kind='stable')]
    best = [pairs[np.unique(side[pairs], return_index=True)[1]] for side in (truth, found)]
    hits = found[np.intersect1d(best[0], best[1])]
    total = precision_sum(results.scores[hits], results.scores)[0] if len(hits) else 0.0
    return dict(det_AP=total / len(truths), det_recall=len(hits) / len(truths))


def coco_scores(split: Split, results: Results) -> dict[str, float]:
    """pycocotools' box AP, averaged over IoUs 0.5 to 0.95 and at 0.5."""
    from pycocotools.coco import COCO
    from pycocotools.cocoeval import COCOeval

    def as_coco(scenes: np.ndarray, boxes: np.ndarray, scores: np.ndarray) -> COCO:
        coco = COCO()
        sized = np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]]).tolist()
        annotations = [
            dict(id=n, image_id=i, bbox=b, area=b[2] * b[3], score=s, category_id=1, iscrowd=0)
            for n, (i, b, s) in enumerate(zip(scenes.tolist(), sized, scores.tolist()), 1)
        ]
        images = [dict(id=index) for index in range(len(split.scenes))]
        coco.dataset = dict(images=images, annotations=annotations, categories=[dict(id=1)])
        coco.createIndex()
        return coco

    scenes, truths = _true_boxes(split)
    with contextlib.redirect_stdout(io.StringIO()):
        found = as_coco(results.image_index, results.boxes, results.scores)
        evaluation = COCOeval(as_coco(scenes, truths, np.ones(len(truths))), found, 'bbox')
        evaluation.params.areaRng = evaluation.params.areaRng[:1]  # all sizes together
        evaluation.evaluate()
        evaluation.accumulate()
    precision = evaluation.eval['precision'][..., -1]
    return dict(coco_AP=float(precision.mean()), coco_AP50=float(precision[0].mean()))
