import cv2
import numpy as np
import pytest
from fake_model import FakeModel
from helpers import write_video

from mmpops.runtime import Found, Route
from mmpops.search import PersonIndex
from mmpops.search.scenery import Scenery


def texture(seed, width=40):
    coarse = np.random.default_rng(seed).integers(200, size=(12, width // 8, 3), dtype=np.uint8)
    return cv2.resize(coarse, (width, 96))


def frame(number):
    """A signpost in changing light, someone who waits for half of the time, and passers-by."""
    signpost = texture(0) if number == 3 else (texture(99) * (0.6 + number / 30)).astype('u1')
    return np.hstack([signpost, texture(100 + max(number, 6)), texture(200 + number, 160)])


@pytest.mark.parametrize(
    ('seconds', 'score', 'kept'), [(5, 0.6, 2), (30, 0.6, 1), (30, 0.95, 2), (90, 0.95, 1)]
)
def test_only_what_never_moves_for_long_is_left_out(seconds, score, kept):
    boxes = np.array([[0, 0, 40, 96], [40, 0, 80, 96]])
    found = Found.given(boxes, np.eye(2), Route(''))._replace(scores=np.full(2, score))
    left = Scenery(list(map(frame, range(12))), seconds).without(frame(0), found)
    assert (left.boxes.tolist(), left.embeddings.tolist()) == (
        boxes[-kept:].tolist(),
        np.eye(2)[-kept:].tolist(),
    )


def test_the_index_says_how_much_it_left_out(tmp_path):
    write_video(tmp_path / 'gate.mp4', list(map(frame, range(12))), list(range(0, 120, 10)))
    summary = PersonIndex(tmp_path / 'index', FakeModel()).add(tmp_path / 'gate.mp4')
    assert (summary.still, summary.people) == (11, 61)
    assert 'Left out 11 detections of things that never move.' in summary.sentences()
