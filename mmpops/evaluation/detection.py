"""Detection scores: the person search field's own, and COCO's."""

import contextlib
import io

import numpy as np

from mmpops.boxes import box_iou, pairs_in_scenes
from mmpops.datasets.records import Split
from mmpops.evaluation.precision import precision_sum
from mmpops.evaluation.results import Results


def _true_boxes(split: Split) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The scene (T,), corners (T, 4) and class (T,) of every box."""
    scenes = np.repeat(np.arange(len(split.scenes)), [len(s.boxes) for s in split.scenes])
    boxes, classes = zip(*((scene.boxes, scene.box_classes) for scene in split.scenes))
    return scenes, np.concatenate(boxes), np.concatenate(classes)


def detection_scores(split: Split, results: Results) -> dict[str, float]:
    """AP and recall of results that are matched to the split, as means over its classes.

    A detection and a true box of its class match if each is the other's best overlap, of at
    least 0.5.
    """
    (scenes, truths, classes), guesses = _true_boxes(split), results.box_classes
    truth, found = pairs_in_scenes(scenes, results.image_index)
    overlaps = box_iou(truths[truth], results.boxes[found])
    pairs = np.flatnonzero((overlaps >= 0.5) & (classes[truth] == guesses[found]))
    pairs = pairs[np.argsort(-overlaps[pairs], kind='stable')]
    best = [pairs[np.unique(side[pairs], return_index=True)[1]] for side in (truth, found)]
    hits = found[np.intersect1d(best[0], best[1])]
    by_class = []
    for label, count in zip(*np.unique(classes, return_counts=True)):
        right = results.scores[hits[guesses[hits] == label]]
        ranked = results.scores[guesses == label]
        total = precision_sum(right, ranked)[0] if len(right) else 0.0
        by_class.append((total / count, len(right) / count))
    precision, recall = np.mean(by_class, 0).tolist()
    return dict(det_AP=precision, det_recall=recall)


def coco_scores(split: Split, results: Results) -> dict[str, float]:
    """pycocotools' box AP, averaged over IoUs 0.5 to 0.95 and at 0.5."""
    from pycocotools.coco import COCO
    from pycocotools.cocoeval import COCOeval

    scenes, truths, classes = _true_boxes(split)

    def as_coco(scores: np.ndarray, at: np.ndarray, boxes: np.ndarray, labels: np.ndarray) -> COCO:
        coco = COCO()
        sized = np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]])
        rows = zip(*(column.tolist() for column in (at, sized, scores, labels)))
        annotations = [
            dict(id=n, image_id=i, bbox=b, area=b[2] * b[3], score=s, category_id=c, iscrowd=0)
            for n, (i, b, s, c) in enumerate(rows, 1)
        ]
        images = [dict(id=index) for index in range(len(split.scenes))]
        categories = [dict(id=label) for label in np.unique(classes).tolist()]
        coco.dataset = dict(images=images, annotations=annotations, categories=categories)
        coco.createIndex()
        return coco

    with contextlib.redirect_stdout(io.StringIO()):
        found = as_coco(results.scores, results.image_index, results.boxes, results.box_classes)
        evaluation = COCOeval(as_coco(np.ones(len(truths)), scenes, truths, classes), found, 'bbox')
        evaluation.params.areaRng = evaluation.params.areaRng[:1]  # all sizes together
        evaluation.evaluate()
        evaluation.accumulate()
    precision = evaluation.eval['precision'][..., -1]
    return dict(coco_AP=float(precision.mean()), coco_AP50=float(precision[0].mean()))
