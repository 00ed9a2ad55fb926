"""Things that a detector takes for people but that never move, such as signposts and posters."""

from collections.abc import Sequence

import cv2
import numpy as np

from mmpops.media.images import cut_out, rescaled
from mmpops.runtime.model import Found
from mmpops.vectors import unit

_FEWEST_FRAMES = 4
_SECONDS_IF_DOUBTFUL, _SECONDS_IF_SURE = 10, 60  # that a thing must stay as it is
_SURE_SCORE = 0.9
_UNCHANGED, _SHARE_OF_FRAMES = 0.9, 0.8  # a correlation; people may pass in front
_LONG_SIDE, _PATCH = 1280, (16, 40)


class Scenery:
    """Of one video, known from frames (H, W, 3) that are spread over so many seconds."""

    def __init__(self, frames: Sequence[np.ndarray], seconds: float) -> None:
        is_enough = len(frames) >= _FEWEST_FRAMES and seconds >= _SECONDS_IF_DOUBTFUL
        self.frames = list(map(_grey, frames)) if is_enough else []
        self.most_score = np.inf if seconds >= _SECONDS_IF_SURE else _SURE_SCORE

    def without(self, picture: np.ndarray, found: Found) -> Found:
        """Those of a frame's people whose box does not look the same throughout the video."""
        if not (self.frames and len(found.boxes)):
            return found
        now, moves = _grey(picture), found.scores >= self.most_score
        for row in np.flatnonzero(~moves):
            box = found.boxes[row] / (picture.shape[1::-1] * 2)
            likeness = np.array([_patch(frame, box) for frame in self.frames]) @ _patch(now, box)
            moves[row] = np.mean(likeness >= _UNCHANGED) < _SHARE_OF_FRAMES
        kept = {name: getattr(found, name)[moves] for name in Found._fields[:4]}
        return found._replace(**kept)


def _grey(picture: np.ndarray) -> np.ndarray:
    grey = cv2.cvtColor(np.ascontiguousarray(picture), cv2.COLOR_BGR2GRAY)
    return rescaled(grey, min(1, _LONG_SIDE / max(grey.shape)))


def _patch(grey: np.ndarray, box: np.ndarray) -> np.ndarray:
    """What is under a box (4,) in fractions, whatever the light: centred, and of length 1."""
    part = cut_out(grey, box * (grey.shape[::-1] * 2))
    patch = cv2.resize(part, _PATCH, interpolation=cv2.INTER_AREA).astype(np.float32).ravel()
    return unit(patch - patch.mean())
