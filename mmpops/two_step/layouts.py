"""The outputs of exported detectors. Their shapes tell the families apart."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax

_STRIDES = (8, 16, 32), (8, 16, 32, 64)
_MOST_QUERIES = 1000
_COCO_WITH_GAPS = 91  # its classes as numbered in the annotations, where people are 1


class Layout(NamedTuple):
    """What is usual for a family.

    Attributes:
        input: Its input convention.
        min_score: Below this, few detections are people.
        stretches: Whether a picture is stretched to a fixed input, or else padded.
        seen_from: The height in pixels from which it finds people.
    """

    name: str
    input: str
    min_score: float
    stretches: bool = False
    seen_from: int = 36


YOLO_5 = Layout('YOLOv5 or v7', 'rgb-1', 0.2)
YOLO_8 = Layout('YOLOv8 or later', 'rgb-1', 0.2)
YOLO_X = Layout('YOLOX', 'bgr-255', 0.2)
FINAL = Layout('YOLO with final boxes', 'rgb-1', 0.2)
MMDEPLOY = Layout('MMDeploy', 'rgb-imagenet', 0.3)
DETR = Layout('DETR', 'rgb-imagenet', 0.8, True, 48)
RT_DETR = Layout('RT-DETR or D-FINE', 'rgb-1', 0.4, True)


def decode(
    outputs: Mapping[str, np.ndarray], size: tuple[int, int], person: int | None = None
) -> tuple[Layout, np.ndarray, np.ndarray]:
    """The family, corners (n, 4) in the input's pixels, and each box's score (n,) as a person.

    Args:
        outputs: For a batch that repeats one picture.
        size: The input's width and height.
        person: The class of people. By default COCO's.
    """
    first = next(iter(outputs.values()))
    if first.ndim == 2 and first.shape[1] == 7 and len(outputs) == 1:  # YOLOv7's, with NMS
        is_person = (first[:, 0] == 0) & (first[:, 5] == (person or 0))
        return FINAL, first[:, 1:5], first[:, 6] * is_person
    outputs = {name: own[0] for name, own in outputs.items() if own.ndim and len(own)}
    if {'dets', 'labels'} <= outputs.keys():
        dets = outputs['dets']
        return MMDEPLOY, dets[:, :4], dets[:, 4] * (outputs['labels'] == (person or 0))
    if {'logits', 'pred_boxes'} <= outputs.keys():
        layout, scores = person_scores(outputs['logits'], person)
        return layout, corners_of(outputs['pred_boxes']) * (size * 2), scores
    if {'labels', 'boxes', 'scores'} <= outputs.keys():
        is_person = outputs['labels'].ravel() == (person or 0)
        return RT_DETR, outputs['boxes'], outputs['scores'].ravel() * is_person
    table = next(iter(outputs.values()), first)
    if table.ndim == 2 and (found := _decode_table(table, size, person or 0)):
        return found
    shapes = {name: own.shape for name, own in outputs.items()}
    raise ValueError(f"has the outputs {shapes}, which are not a YOLO's or a DETR's")


def person_scores(
    logits: np.ndarray, person: int | None, has_background: bool | None = None
) -> tuple[Layout, np.ndarray]:
    """(Q,) from a DETR's logits (Q, K). The original has a last class for the background."""
    if has_background is None:  # it wins in most queries, which no class of a sigmoid head does
        has_background = bool(np.median(logits[:, -1]) > 0)
    if person is None:
        person = int(logits.shape[1] >= _COCO_WITH_GAPS)
    if has_background:
        return DETR, _column(softmax(logits, 1)[:, :-1], person)
    return RT_DETR, _column(expit(logits), person)


def _decode_table(
    table: np.ndarray, size: tuple[int, int], person: int
) -> tuple[Layout, np.ndarray, np.ndarray] | None:
    rows, columns = table.shape
    for strides in _STRIDES:
        cells = sum((size[0] // stride) * (size[1] // stride) for stride in strides)
        if columns == cells and rows > 4:
            return YOLO_8, corners_of(table[:4].T), _column(table[4:].T, person)
        if rows in (cells, 3 * cells) and columns > 5:
            boxes, scores = table[:, :4], table[:, 4] * _column(table[:, 5:], person)
            if rows > cells:
                return YOLO_5, corners_of(boxes), scores
            is_decoded = np.median(boxes[:, 0]) > size[0] / 4
            return (
                YOLO_X,
                corners_of(boxes if is_decoded else _on_grid(boxes, size, strides)),
                scores,
            )
    if rows > _MOST_QUERIES or columns < 5:
        return None
    is_final = columns == 6 and (table[:, 5] % 1 == 0).all()  # a score, and a class
    scores = table[:, 4] * (table[:, 5] == person) if is_final else _column(table[:, 4:], person)
    if 0 < table[:, :4].max(initial=0) <= 1.5:
        return RT_DETR, corners_of(table[:, :4]) * (size * 2), scores
    return (FINAL, table[:, :4], scores) if is_final else None


def _on_grid(boxes: np.ndarray, size: tuple[int, int], strides: tuple[int, ...]) -> np.ndarray:
    """YOLOX gives each centre relative to its cell, and the logarithm of the size in cells."""
    cells = [
        np.indices((size[1] // step, size[0] // step))[::-1].reshape(2, -1).T for step in strides
    ]
    steps = np.repeat(strides, list(map(len, cells)))[:, None]
    return np.hstack([boxes[:, :2] + np.vstack(cells), np.exp(boxes[:, 2:].clip(None, 20))]) * steps


def _column(scores: np.ndarray, person: int) -> np.ndarray:
    if not 0 <= person < scores.shape[1]:
        raise ValueError(f'has the classes 0 to {scores.shape[1] - 1}, and so not {person}')
    return scores[:, person]


def corners_of(boxes: np.ndarray) -> np.ndarray:
    """From centres and sizes."""
    return np.hstack([boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, :2] + boxes[:, 2:] / 2])
