"""The person search protocol of CUHK-SYSU, PRW and MovieNet-PS."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mmpops.boxes import box_iou, pairs_in_scenes
from mmpops.datasets.records import Split, cameras_of
from mmpops.errors import InputError
from mmpops.evaluation.context import with_context
from mmpops.evaluation.precision import precision_sum
from mmpops.evaluation.results import Results
from mmpops.runtime.spaces import PLAIN, Space, compare

Context = Sequence[int] | None
_QUERIES_AT_ONCE = 256


class Ranking(NamedTuple):
    """One query against all D detections.

    Attributes:
        similarities: (D,).
        in_gallery: (D,) which detections the query searches.
        hits: The true positives: in each target image, the most similar box on the person.
        num_targets: Found or not.
    """

    similarities: np.ndarray
    in_gallery: np.ndarray
    hits: np.ndarray
    num_targets: int


def search_scores(
    split: Split, results: Results, cross_camera: bool = False, cbgm: Context = None
) -> dict[str, float]:
    """mAP and top-k of results that are matched to the split."""
    precisions, ranks = [], []
    for similarities, in_gallery, hits, num_targets in rankings(split, results, cross_camera, cbgm):
        if not num_targets:  # no other camera saw this person
            continue
        total, rank = 0.0, np.inf
        if len(hits):
            total, rank = precision_sum(similarities[hits], similarities[in_gallery])
        precisions.append(total / num_targets)
        ranks.append(rank)
    if not precisions:
        raise InputError(f'{split.source}: no query has a match in another camera')
    top = {f'top{k}': float(np.mean(np.array(ranks) <= k)) for k in (1, 5, 10)}
    return dict(mAP=float(np.mean(precisions)), **top)


def rankings(
    split: Split, results: Results, cross_camera: bool = False, cbgm: Context = None
) -> Iterator[Ranking]:
    """The ranking of each query, for results that are matched to the split."""
    if cbgm and min(cbgm) < 1:
        raise InputError('CBGM needs a positive k1 and k2')
    if cbgm and results.query_embeddings.ndim == 3:
        if len(set(results.domains)) != 1:
            raise InputError(
                'CBGM needs one space, but the images went to several domains. Give --cbgm to '
                '`eval` itself and, for a PoPS+ model, --domain too'
            )
        results = replace(results, query_embeddings=results.query_embeddings[:, 0])
    cameras = camera_numbers(split) if cross_camera else None
    for query, similarities in zip(split.queries, _similarities(results)):
        searched = query.gallery_mask(len(split.scenes))
        if cameras is not None:
            searched &= cameras != cameras[query.scene]
        in_gallery = searched[results.image_index]
        if cbgm:
            similarities = with_context(similarities, in_gallery, query, results, *cbgm)
        counted = searched[query.targets]
        # An image that is listed twice counts twice, but is judged by its first entry alone.
        targets, first = np.unique(query.targets[counted], return_index=True)
        truths = query.target_boxes[counted][first]
        thresholds = hit_thresholds(truths)

        target, found = pairs_in_scenes(targets, results.image_index)
        on_person = box_iou(truths[target], results.boxes[found]) >= thresholds[target]
        found = found[on_person]
        found = found[np.argsort(-similarities[found], kind='stable')]
        hits = found[np.unique(results.image_index[found], return_index=True)[1]]
        yield Ranking(similarities, in_gallery, hits, int(counted.sum()))


def hit_thresholds(boxes: np.ndarray) -> np.ndarray:
    """The least IoU (...) of a hit on each true box (..., 4). Small boxes need less."""
    size = boxes[..., 2:] - boxes[..., :2]
    return np.minimum(0.5, size.prod(-1) / (size + 10).prod(-1))


def camera_numbers(split: Split) -> np.ndarray:
    for scene in split.scenes:
        if scene.camera is None:
            raise InputError(f'{split.source}: {scene.name} has no camera to search across')
    return cameras_of(split.scenes)


def _similarities(results: Results) -> Iterator[np.ndarray]:
    """(D,) for each query, computed a block of queries at a time to bound memory."""
    queries, everyone = results.query_embeddings, np.arange(len(results.scores))
    if queries.ndim == 2 or results.image_bank is None:
        queries, spaces = queries[:, None], [Space(everyone, results.embeddings, PLAIN)]
    else:
        bank_of, scales = results.image_bank[results.image_index], results.bank_calibration
        members = (everyone[bank_of == bank] for bank in range(queries.shape[1]))
        spaces = [
            Space(rows, results.embeddings[rows], PLAIN if scales is None else scales[bank])
            for bank, rows in enumerate(members)
        ]
    for start in range(0, len(queries), _QUERIES_AT_ONCE):
        yield from compare(spaces, list(queries[start : start + _QUERIES_AT_ONCE].swapaxes(0, 1)))
