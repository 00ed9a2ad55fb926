"""Search a test split through an index: mAP from boxes and from crops, and false matches."""

import tempfile
from argparse import ArgumentParser
from functools import cache
from pathlib import Path

import numpy as np

from mmpops.boxes import box_iou
from mmpops.datasets import Query, Split, read_split
from mmpops.errors import InputError
from mmpops.evaluation.precision import precision_sum
from mmpops.evaluation.search import hit_thresholds
from mmpops.media.images import cut_out, read_image
from mmpops.search import PersonIndex
from mmpops.search.matches import MATCH_THRESHOLD, Match
from mmpops.search.questions import Question, Subject, find_subject
from mmpops.tables import markdown_table, percent

THRESHOLDS = 0.4, 0.5, MATCH_THRESHOLD, 0.6


@cache
def scenes_by_source(split: Split) -> dict[str, int]:
    return {str(scene.path.resolve()): index for index, scene in enumerate(split.scenes)}


def judge(split: Split, query: Query, found: list[Match]) -> tuple[float, float, float]:
    """The AP, and the best similarity on the person and in an image without them."""
    scene_of, searched = scenes_by_source(split), query.gallery_mask(len(split.scenes))
    targets = zip(query.target_boxes, hit_thresholds(query.target_boxes))
    unmatched = dict(zip(query.targets.tolist(), targets))
    found = [match for match in found if searched[scene_of[match.source]]]
    absent = [m.similarity for m in found if scene_of[m.source] not in unmatched]
    hits = []
    for match in found:
        box, least = unmatched.get(scene_of[match.source], (np.zeros(4), 1))
        if box_iou(box, np.array(match.box)) >= least:
            hits.append(match.similarity)
            del unmatched[scene_of[match.source]]
    similarities = np.array([match.similarity for match in found])
    total = precision_sum(np.array(hits), similarities)[0] if hits else 0.0
    return total / len(query.targets), max(hits, default=-np.inf), max(absent, default=-np.inf)


def is_taken_as_crop(index: PersonIndex, pixels: np.ndarray) -> bool:
    try:
        return find_subject(index.model, Question(pixels)).box is None
    except InputError:
        return False


def measure(model: str, data: Path) -> list[str]:
    split, recognised = read_split(data, 'test'), []
    boxes: list[tuple] = []
    crops: list[tuple] = []
    with tempfile.TemporaryDirectory() as folder:
        index = PersonIndex(folder, model)
        people = index.add([scene.path for scene in split.scenes]).people
        for query in split.queries:
            pixels = read_image(split.scenes[query.scene].path)
            crop = cut_out(pixels, query.box)
            recognised.append(is_taken_as_crop(index, crop))
            for rows, subject in (
                (boxes, Subject(pixels, query.box)),
                (crops, Subject(crop, None)),
            ):
                rows.append(judge(split, query, index.look_up(index.embed(subject), people)))
    precisions, present, absent = np.array(boxes).T
    rates = [
        f'{percent(np.mean(absent >= t))} / {percent(np.mean(present >= t))}' for t in THRESHOLDS
    ]
    means = precisions.mean(), np.array(crops)[:, 0].mean(), float(np.mean(recognised))
    return [data.name, str(people), *map(percent, means), *rates]


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument('model')
    parser.add_argument('data', type=Path, nargs='+')
    args = parser.parse_args()
    header = ['Data', 'People', 'mAP, box', 'mAP, crop', 'Crops recognised']
    header += [f'False / true at {threshold:g}' for threshold in THRESHOLDS]
    print(markdown_table(header, [measure(args.model, data) for data in args.data]))


if __name__ == '__main__':
    main()
