import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from mmpops.boxes import box_iou
from mmpops.two_step.framing import Window
from mmpops.two_step.tiles import find_people, tiles_for


class BlobDetector:
    """Bright patches are people, if they are 34 pixels tall in its window."""

    window, min_score = Window(448, 448), 0.2

    def __call__(self, picture, window):
        zoom = window.zoom(*picture.shape[1::-1])
        sized = cv2.connectedComponentsWithStats(picture[..., 0].copy())[2][1:, :4].astype(float)
        sized = sized[zoom * sized[:, 3] >= 34]
        return np.hstack([sized[:, :2], sized[:, :2] + sized[:, 2:]]), np.full(len(sized), 0.6)


@given(
    st.integers(700, 2600),
    st.integers(600, 1500),
    st.integers(64, 590),
    st.floats(0, 1),
    st.floats(0, 1),
)
def test_a_person_of_any_size_is_found_once_and_whole(width, height, tall, across, down):
    left, top = int(across * (width - tall // 3)), int(down * (height - tall))
    picture, box = np.zeros((height, width, 3), np.uint8), [left, top, left + tall // 3, top + tall]
    picture[top : box[3], left : box[2]] = 255
    boxes, scores = find_people(BlobDetector(), picture)
    assert box_iou(boxes, np.array(box)).tolist() == [1]
    assert scores.tolist() == [0.75]  # halfway from the least score to 1


def test_a_window_grows_first_and_tiles_are_only_as_many_as_needed():
    detr, yolo = Window(512, 960, True, 48), Window(640, 640)
    assert detr.grown_for(640, 480, 0.75) == detr and yolo.grown_for(1920, 1080, 0.75) == yolo
    grown = detr.grown_for(1080, 1920, 0.75)
    assert grown[:2] == (810, 1519) and tiles_for(grown, 1920, 1080, 64) == []
    tiles = np.array(tiles_for(yolo, 1920, 1080, 64))
    assert tiles.tolist() == [[0, 0, 1014, 1080], [906, 0, 1920, 1080]]
    assert tiles_for(yolo, 1920, 1080, 110) == []
