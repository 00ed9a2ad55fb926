"""Searches an index of one camera's scenes with Market-1501's crops from the other cameras."""

import json
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np

from mmpops.boxes import box_iou
from mmpops.datasets import Split, read_split
from mmpops.runtime import SearchModel
from mmpops.search import PersonIndex
from mmpops.search.matches import Match

OWN_CAMERA = '6'
_RESULTS, _JUDGED, _CAMERAS_A_PERSON = 400, 10, 2
_BINS, _FEWEST_IN_A_BIN = (0.2, 0.4, 0.6, 0.8), 30


def crops_by_person(market: Path) -> dict[str, dict[str, Path]]:
    """Each identity's first crop in each camera."""
    crops: dict[str, dict[str, Path]] = defaultdict(dict)
    for path in sorted((market / 'gt_bbox').glob('*_c?s*.jpg')):
        crops[path.name[:4]].setdefault(path.name[6], path)
    return crops


def rights(split: Split, person: object, found: list[Match]) -> np.ndarray:
    """Which results are the person. Each of their boxes counts once."""
    seen = split.appearances.get(person, {})
    left = {str(split.scenes[scene].path.resolve()): box for scene, box in seen.items()}
    marks = np.zeros(len(found), bool)
    for rank, match in enumerate(found):
        if match.source in left and box_iou(left[match.source], np.array(match.box)) >= 0.5:
            marks[rank] = left.pop(match.source) is not None
    return marks


def calibration_gap(probabilities: np.ndarray, marks: np.ndarray) -> float:
    """The largest difference between the mean probability in a fifth of the scale, and its rate."""
    bins = np.digitize(probabilities, _BINS)
    full = [own for own in np.unique(bins) if (bins == own).sum() >= _FEWEST_IN_A_BIN]
    return max(abs(float((marks - probabilities)[bins == own].mean())) for own in full)


def measure(model: SearchModel, scenes: Path, market: Path, links: Path) -> dict[str, float]:
    """``links`` is a JSON file whose ``test`` maps the scenes' identities to Market's.

    As many queries are of people whom the scenes' camera never saw.
    """
    split, crops = read_split(scenes, 'test'), crops_by_person(market)
    names = {str(person): person for person in split.appearances}

    def elsewhere(own: dict[str, Path]) -> list[Path]:
        return [crop for camera, crop in own.items() if camera != OWN_CAMERA][:_CAMERAS_A_PERSON]

    linked = json.loads(links.read_bytes())['test'].items()
    asked = [(names[own], crop) for own, other in linked for crop in elsewhere(crops[other])]
    absent = [crop for own in crops.values() if OWN_CAMERA not in own for crop in elsewhere(own)]
    with tempfile.TemporaryDirectory() as folder:
        index = PersonIndex(folder, model)
        index.add([scene.path for scene in split.scenes])
        found = [index.search(crop, crop=True, top=_RESULTS) for _, crop in asked]
        false = [index.search(crop, crop=True, top=_JUDGED) for crop in absent[: len(asked)]]
    marks = [rights(split, person, own) for (person, _), own in zip(asked, found)]
    precisions = [
        (own.cumsum() / np.arange(1, len(own) + 1))[own].sum() / len(split.appearances[person])
        for (person, _), own in zip(asked, marks)
    ]
    judged = [
        (m.probability, r) for own, rs in zip(found, marks) for m, r in zip(own[:_JUDGED], rs)
    ]
    judged += [(match.probability, False) for own in false for match in own]
    return dict(
        mAP=float(np.mean(precisions)),
        top1=float(np.mean([own[0] for own in marks])),
        found=float(np.mean([right[0] and own[0].match for own, right in zip(found, marks)])),
        false=float(np.mean([own[0].match for own in false])),
        gap=calibration_gap(*np.array(judged).T),
    )
