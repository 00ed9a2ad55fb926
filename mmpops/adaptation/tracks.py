"""What footage tells for free: a short track is one person, and two people in a frame differ."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from mmpops.adaptation.box_memory import People
from mmpops.runtime.tracking import mutual_best, tracks_of
from mmpops.vectors import groups_of

_MAX_STEP = 1.0  # of a person between two frames, in their heights
_MAX_GROWTH = 1.4
_MAX_GAP = 2  # frames
_STRANGER_QUANTILE = 0.9


def link(people: People, cameras: Sequence[object]) -> np.ndarray:
    """The track (N,) of each person, numbered from 0.

    Two boxes in nearby frames are linked if they are close, are each other's best match, and look
    more alike than people in one frame do. So unrelated pictures make next to no tracks. A gap is
    bridged only between boxes that the frames next to them have left unlinked.

    Args:
        people: With unit features.
        cameras: Of each scene. Scenes that follow each other in time have equal ones.
    """
    edges = np.searchsorted(people.scenes, range(len(cameras) + 1))
    frames = [np.arange(start, end) for start, end in pairwise(edges)]
    least = np.nextafter(np.float32(_stranger_bar(people.features, frames)), np.float32(2)).item()
    earlier, is_last = np.arange(edges[-1]), np.ones(edges[-1], bool)
    for gap in range(1, _MAX_GAP + 1):
        for scene in range(len(cameras) - gap):
            before, after = frames[scene], frames[scene + gap]
            before, after = before[is_last[before]], after[earlier[after] == after]
            if cameras[scene] == cameras[scene + gap]:
                likeness = _likeness(people.take(before), people.take(after))
                first, second = mutual_best(likeness, least)
                earlier[after[second]], is_last[before[first]] = before[first], False
    return tracks_of(earlier)


def join(tracks: np.ndarray, clusters: np.ndarray, scenes: np.ndarray) -> np.ndarray:
    """Identities (N,): the tracks that lie mostly in one cluster, unless they share a frame."""
    identities = np.empty_like(tracks)
    groups: dict[int, list[tuple[int, set[int]]]] = defaultdict(list)
    for track in sorted(groups_of(tracks), key=len, reverse=True):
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


def _likeness(before: People, after: People) -> np.ndarray:
    heights = [(p.boxes[:, 3] - p.boxes[:, 1]).clip(1e-6) for p in (before, after)]
    centres = [(p.boxes[:, :2] + p.boxes[:, 2:]) / 2 for p in (before, after)]
    steps = np.linalg.norm(centres[0][:, None] - centres[1], axis=2) / heights[0][:, None]
    growth = np.abs(np.log(heights[0][:, None] / heights[1]))
    is_close = (steps < _MAX_STEP) & (growth < np.log(_MAX_GROWTH))
    return np.where(is_close, before.features @ after.features.T, -np.inf)
