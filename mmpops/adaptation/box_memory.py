"""Pseudo boxes that are steadied from one round of detection to the next."""

from typing import NamedTuple

import numpy as np

from mmpops.boxes import box_iou, pairs_in_scenes


class People(NamedTuple):
    """Boxes in the order of their scenes. A person's box, feature and row never part.

    Attributes:
        scenes: (N,) ascending.
        boxes: (N, 4) corners in original pixels.
        features: (N, C).
    """

    scenes: np.ndarray
    boxes: np.ndarray
    features: np.ndarray

    def take(self, index: np.ndarray) -> 'People':
        return People(*(part[index] for part in self))


def best_overlaps(people: People, others: People) -> tuple[np.ndarray, np.ndarray]:
    """For each of ``people``, the row of ``others`` that it overlaps most, and their IoU."""
    person, other = pairs_in_scenes(people.scenes, others.scenes)
    overlaps = box_iou(people.boxes[person], others.boxes[other])
    order = np.argsort(-overlaps, kind='stable')
    paired, first = np.unique(person[order], return_index=True)
    rows, best = np.full(len(people.scenes), -1), np.zeros(len(people.scenes))
    rows[paired], best[paired] = other[order[first]], overlaps[order[first]]
    return rows, best


def update(
    stored: People, found: People, momentum: float, min_iou: float = 0.7
) -> tuple[People, np.ndarray]:
    """Blend each stored person with the mean of the detections that match it.

    A stored person with no match is dropped, and a detection with no match is added.

    Args:
        stored, found: The memory, and this round's confident detections.
        momentum: The weight of the stored box and feature.
        min_iou: A match overlaps by more than this.

    Returns:
        The new memory, and for each of its rows one detection that it came from.
    """
    rows, overlaps = best_overlaps(found, stored)
    matched = overlaps > min_iou
    keys = np.where(matched, rows, -1 - np.arange(len(rows)))
    _, first, groups, sizes = np.unique(keys, True, True, True)
    known = matched[first]

    def blend(old: np.ndarray, new: np.ndarray) -> np.ndarray:
        means = np.zeros((len(first), new.shape[1]), np.float32)
        np.add.at(means, groups, new / sizes[groups, None])
        means[known] = momentum * old[rows[first[known]]] + (1 - momentum) * means[known]
        return means

    features = blend(stored.features, found.features)
    features /= np.linalg.norm(features, axis=1, keepdims=True).clip(1e-12)
    order = np.argsort(first)
    memory = People(found.scenes[first], blend(stored.boxes, found.boxes), features)
    return memory.take(order), first[order]
