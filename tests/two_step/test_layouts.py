import numpy as np
import pytest
from scipy.special import logit

from mmpops.two_step import layouts

SIZE, CELLS = (64, 32), 8 * 4 + 4 * 2 + 2 * 1
CENTRED, BOX = [20, 12, 8, 16], [16, 4, 24, 20]
FRACTIONS = np.array(CENTRED) / (SIZE * 2)


def decode(outputs, *arguments, **keywords):
    return layouts.decode(
        {name: own[None] for name, own in outputs.items()}, *arguments, **keywords
    )


def table(rows, columns, first_row):
    values = np.zeros((rows, columns), 'f4')
    values[0, : len(first_row)] = first_row
    return values


def yolox():
    """Cell (2, 1) of stride 8."""
    values = np.zeros((CELLS, 85), 'f4')
    values[1 * 8 + 2, :6] = 0.5, 0.5, 0, np.log(2), 0.9, 0.8
    return values


def detr_logits():
    logits = np.full((5, 92), -20.0)
    logits[:, -1], logits[0, [1, -1]] = 5, np.log([0.72, 0.28])
    return logits


CASES = {
    layouts.YOLO_5: dict(output=table(3 * CELLS, 85, [*CENTRED, 0.9, 0.8])),
    layouts.YOLO_8: dict(output0=table(CELLS, 84, [*CENTRED, 0.72]).T),
    layouts.YOLO_X: dict(output=yolox()),
    layouts.FINAL: dict(y=np.array([[*BOX, 0.72, 0], [1, 1, 9, 9, 0.99, 2]])),
    layouts.MMDEPLOY: dict(dets=np.array([[*BOX, 0.72], [1, 1, 9, 9, 1]]), labels=np.array([0, 2])),
    layouts.DETR: dict(logits=detr_logits(), pred_boxes=table(5, 4, FRACTIONS)),
}
RT_DETRS = [
    dict(y=np.array([[*FRACTIONS, 0.72, 0], [0.5, 0.5, 0.1, 0.1, 0.99, 2]])),
    dict(y=np.array([[*FRACTIONS, 0.72, 0.01], [0.5, 0.5, 0.1, 0.1, 0.02, 0.99]])),
    dict(y=table(300, 84, [*FRACTIONS, 0.72])),
    dict(logits=table(5, 80, [logit(0.72) + 9]) - 9, pred_boxes=table(5, 4, FRACTIONS)),
    dict(labels=np.array([0, 3]), boxes=np.array([BOX, [1, 1, 9, 9]]), scores=np.array([0.72, 1])),
]


@pytest.mark.parametrize(
    ('family', 'outputs'), [*CASES.items(), *((layouts.RT_DETR, own) for own in RT_DETRS)]
)
def test_each_family_gives_the_same_person(family, outputs):
    layout, boxes, scores = decode(outputs, SIZE)
    assert layout == family
    assert boxes[scores > 0.1].tolist() == [pytest.approx(BOX, abs=1e-4)]
    assert scores.max() == pytest.approx(0.72, abs=1e-5)


def test_rows_after_nms_have_no_batch_axis_and_may_be_none():
    rows = np.array([[0, *BOX, 0, 0.72], [0, 1, 1, 9, 9, 2, 0.9]])
    assert [own.tolist() for own in layouts.decode(dict(y=rows), SIZE)[1:]] == [
        rows[:, 1:5].tolist(),
        [0.72, 0],
    ]
    assert layouts.decode(dict(y=rows[:0]), SIZE)[1].shape == (0, 4)


def test_another_class_can_be_the_person():
    _, boxes, scores = decode(CASES[layouts.FINAL], SIZE, person=2)
    assert boxes[scores > 0].tolist() == [[1, 1, 9, 9]]
    with pytest.raises(ValueError, match='classes 0 to 79, and so not 80'):
        decode(CASES[layouts.YOLO_8], SIZE, person=80)


@pytest.mark.parametrize('shape', [(512,), (3, 4, 85), (5000, 85), (300, 4)])
def test_other_outputs_are_named(shape):
    with pytest.raises(ValueError, match="not a YOLO's or a DETR's"):
        decode(dict(y=np.zeros(shape)), SIZE)
