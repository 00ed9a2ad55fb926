"""What footage tells for free: a short track is one person, and two people in a frame differ."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from mmpops.adaptation.box_memory import People

_MAX_STEP = 1.0  # of a person between two frames, in their heights
_MAX_GROWTH = 1.4
_MAX_GAP = 2  # frames
_STRANGER_QUANTILE = 0.9


def link(people: People, cameras: Sequence[object]) -> np.ndarray:
    """The track (N,) of each person, numbered from 0.

    Two boxes in nearby frames are linked if they are close, are each other's best match, and look
    more alike than people in one frame do. So unrelated pictures make next to no tracks.

    Args:
        people: With unit features.
        cameras: Of each scene. Scenes that follow each other in time have equal ones.
    """
    edges = np.searchsorted(people.scenes, range(len(cameras) + 1))
    frames = [np.arange(start, end) for start, end in pairwise(edges)]
    bar = _stranger_bar(people.features, frames)
    following, preceded = np.arange(edges[-1]), np.zeros(edges[-1], bool)
    for gap in range(1, _MAX_GAP + 1):
        for scene in range(len(cameras) - gap):
            before, after = frames[scene], frames[scene + gap]
            before, after = before[following[before] == before], after[~preceded[after]]
            if cameras[scene] == cameras[scene + gap] and len(before) and len(after):
                first, second = _matches(people.take(before), people.take(after), bar)
                following[before[first]], preceded[after[second]] = after[second], True
    links = np.ones(len(following)), (np.arange(len(following)), following)
    return connected_components(sparse.coo_matrix(links, (len(following),) * 2), False)[1]


def join(tracks: np.ndarray, clusters: np.ndarray, scenes: np.ndarray) -> np.ndarray:
    """Identities (N,): the tracks that lie mostly in one cluster, unless they share a frame."""
    order = np.argsort(tracks, kind='stable')
    members = np.split(order, np.flatnonzero(np.diff(tracks[order])) + 1)
    identities = np.empty_like(tracks)
    groups: dict[int, list[tuple[int, set[int]]]] = defaultdict(list)
    for track in sorted(members, key=len, reverse=True):
        labels, votes = np.unique(clusters[track], return_counts=True)
        frames, candidates = set(scenes[track].tolist()), groups[labels[votes.argmax()]]
        group = next((group for group in candidates if frames.isdisjoint(group[1])), None)
        if group is None:
            candidates.append(group := (tracks[track[0]], set()))
        identities[track] = group[0]
        group[1].update(frames)
    return identities


def _stranger_bar(features: np.ndarray, frames: list[np.ndarray]) -> float:
    """A similarity that few strangers reach. With nobody in company, any two people stand in."""
    groups = [rows for rows in frames if len(rows) > 1]
    groups = groups or [np.arange(0, len(features), 1 + len(features) // 1000)]
    pairs = [(features[rows] @ features[rows].T)[np.triu_indices(len(rows), 1)] for rows in groups]
    similarities = np.concatenate(pairs)
    return float(np.quantile(similarities, _STRANGER_QUANTILE)) if len(similarities) else 1.0


def _matches(before: People, after: People, bar: float) -> tuple[np.ndarray, np.ndarray]:
    heights = [(p.boxes[:, 3] - p.boxes[:, 1]).clip(1e-6) for p in (before, after)]
    centres = [(p.boxes[:, :2] + p.boxes[:, 2:]) / 2 for p in (before, after)]
    steps = np.linalg.norm(centres[0][:, None] - centres[1], axis=2) / heights[0][:, None]
    growth = np.abs(np.log(heights[0][:, None] / heights[1]))
    similarities = before.features @ after.features.T
    allowed = (steps < _MAX_STEP) & (growth < np.log(_MAX_GROWTH)) & (similarities > bar)
    similarities = np.where(allowed, similarities, -np.inf)
    first, second = np.arange(len(similarities)), similarities.argmax(1)
    mutual = allowed[first, second] & (similarities.argmax(0)[second] == first)
    return first[mutual], second[mutual]
