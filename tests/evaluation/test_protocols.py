import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score

from mmpops.datasets import Query, Scene, Split
from mmpops.errors import InputError
from mmpops.evaluation import Results, score
from mmpops.evaluation.report import summarize, to_markdown

A, B, C = [10, 10, 30, 60], [0, 0, 10, 20], [5, 5, 45, 105]


def results_of(names, rows, queries=((1,),)):
    """Rows of image, box, score and a one-number embedding."""
    image, boxes, scores, embeddings = map(np.array, zip(*rows))
    queries = np.array(queries, float).reshape(-1, 1)
    return Results(np.array(list(names)), image, boxes, scores, embeddings[:, None], queries)


def worked_example(targets=(0, 1, 2)):
    boxes = np.array([A, B, C], float)[list(targets)]
    query = Query(4, np.array(A), np.array(targets), boxes, np.array([*targets, 3]))
    split = Split('x', [Scene(name, 'x') for name in 'ABCDQ'], [query], all_boxes_known=False)
    rows = [
        (2, C, 0.4, 0.95),
        (3, A, 0.9, 0.9),
        (0, [10, 20, 30, 60], 0.8, 0.8),
        (1, [0, 0, 10, 8], 0.5, 0.7),
        (3, B, 0.7, 0.7),
        (0, A, 0.9, 0.6),
    ]
    return split, results_of('ABCDQ', rows)


def test_search_by_hand():
    assert score(*worked_example()) == pytest.approx(dict(mAP=1 / 3, top1=0, top5=1, top10=1))


def test_a_repeated_target_counts_twice_but_is_found_once():
    assert score(*worked_example((0, 0, 1, 2)))['mAP'] == pytest.approx(1 / 4)


def test_no_detections_score_zero():
    assert set(score(*worked_example(), score_threshold=2).values()) == {0}


def test_equal_embeddings_win_no_top_1():
    split, results = worked_example()
    assert score(split, replace(results, embeddings=np.ones((6, 1))))['top1'] == 0


def test_each_image_is_compared_under_its_own_bank():
    split, results = worked_example()
    by_bank = dict(
        query_embeddings=np.array([[[1.0], [2.0]]]), image_bank=np.array([1, 1, 0, 0, 0])
    )
    assert score(split, replace(results, **by_bank))['mAP'] == pytest.approx(2 / 3)
    halved = replace(results, **by_bank, bank_calibration=np.array([[1, 0], [0.5, 0]]))
    assert score(split, halved)['mAP'] == pytest.approx(1 / 3)


def test_detection_by_hand():
    # The second true box overlaps the first detection well, but is not its best partner.
    truths = np.array([[0, 0, 10, 10], [0, 0, 10, 12], [50, 50, 60, 60]], float)
    split = Split('x', [Scene('a', 'x', truths, [None] * 3), Scene('b', 'x', truths[:1], [None])])
    rows = [
        (0, [0, 0, 10, 10], 0.7, 0),
        (0, [20, 20, 30, 30], 0.8, 0),
        (0, [50, 50, 60, 61], 0.9, 0),
    ]
    scores = score(split, results_of('ab', rows, ()))
    assert scores == pytest.approx(dict(det_AP=(1 + 2 / 3) / 4, det_recall=1 / 2))


def test_classes_are_scored_apart():
    truths = np.array([[0, 0, 10, 10], [20, 0, 30, 10], [40, 0, 50, 10]], float)
    scene = Scene('a', 'x', truths, [None] * 3, labels=np.array([0, 0, 1]))
    # A car that is taken for a bus, then the bus, then the other car.
    rows = [(0, truths[0], 0.9, 0), (0, truths[2], 0.8, 0), (0, truths[1], 0.7, 0)]
    kinds = dict(labels=np.array([1, 1, 0]), class_names=np.array(['car', 'bus']))
    scores = score(Split('x', [scene]), replace(results_of('a', rows, ()), **kinds), coco=True)
    assert (scores['det_AP'], scores['det_recall']) == ((1 / 2 + 1 / 2) / 2, (1 / 2 + 1) / 2)
    assert scores['coco_AP50'] == pytest.approx((51 / 101 + 1 / 2) / 2)


def test_coco_ap_by_hand():
    split = Split('x', [Scene('a', 'x', np.array([[0, 0, 10, 10.0]]), [None])])
    scores = score(split, results_of('a', [(0, [0, 0, 10, 7.2], 0.1, 0)], ()), coco=True)
    assert (scores['coco_AP'], scores['coco_AP50']) == pytest.approx((0.5, 1))


def iou(a, b):
    shared = max(0, min(a[2], b[2]) - max(a[0], b[0])) * max(0, min(a[3], b[3]) - max(a[1], b[1]))
    return shared / ((a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - shared)


def literal_ap(scenes, rows, cross_camera):
    """The protocol for person 0 of scene 0, one image at a time."""
    labels, values, present = [], [], 0
    for index, scene in list(enumerate(scenes))[1:]:
        if cross_camera and scene.camera == scenes[0].camera:
            continue
        truth = scene.boxes[scene.people.index(0)] if 0 in scene.people else None
        present += truth is not None
        for _, box, _, value in sorted(
            (r for r in rows if r[0] == index and r[2] >= 0.5), key=lambda r: -r[3]
        ):
            hit = False
            if truth is not None:
                w, h = truth[2:] - truth[:2]
                hit = iou(truth, box) >= min(0.5, w * h / ((w + 10) * (h + 10)))
                truth = None if hit else truth
            labels.append(hit)
            values.append(value)
    assume(present)
    return average_precision_score(labels, values) * sum(labels) / present if any(labels) else 0


@given(st.integers(0, 10_000), st.booleans())
def test_search_equals_a_literal_version(seed, cross_camera):
    rng = np.random.default_rng(seed)

    def boxes(count):
        corner = rng.integers(0, 8, (count, 2))
        return np.hstack([corner, corner + rng.integers(5, 30, (count, 2))]).astype(float)

    scenes = [
        Scene(n, 'x', boxes(2), list(rng.permutation(3)[:2]), camera=rng.integers(2))
        for n in 'abcdefg'
    ]
    rows = [(rng.integers(7), box, rng.uniform(0.3, 1), rng.integers(8) / 8) for box in boxes(30)]
    split = Split('x', scenes)
    split.queries = [split.query_for(0, 0, scenes[0].boxes[0])]
    expected = literal_ap(scenes, rows, cross_camera)
    assert score(split, results_of('abcdefg', rows), cross_camera)['mAP'] == pytest.approx(expected)


@pytest.mark.parametrize('case', range(3))
def test_genuine_protocols_give_seqnets_scores_without_torch(public_data, case):
    folder = public_data / 'protocols'
    case = json.loads((folder / 'expected.json').read_text())[case]
    program = 'import sys; sys.modules["torch"] = None; import mmpops.__main__'
    arguments = ['score', case['annotations'], case['results'], '--json', *case['flags']]
    scores = json.loads(
        subprocess.check_output([sys.executable, '-c', program, *arguments], cwd=folder)
    )
    assert {key: scores[key] for key in case['scores']} == pytest.approx(case['scores'], abs=1e-5)


@pytest.mark.parametrize(
    ('change', 'cause'),
    [
        (dict(boxes=np.zeros((5, 4))), r'boxes must have the shape \(6, 4\)'),
        (dict(image_index=np.full(6, 5)), 'integers from 0 to 4'),
        (dict(scores=np.full(6, np.nan)), 'not finite'),
        (dict(query_embeddings=np.ones((2, 1))), 'have 2 queries, but x has 1'),
        (dict(query_embeddings=np.ones((1, 2, 1))), 'image_bank'),
        (dict(image_names=np.array(list('ABCDX'))), 'lack 1 images of x, such as Q'),
        (dict(image_names=np.array([{}] * 5)), 'allow_pickle'),
        (dict(format_version=2), 'newer mmpops'),
        (dict(scores=None), 'scores is not a file'),
    ],
)
def test_faulty_results_name_the_cause(tmp_path, change, cause):
    split, results = worked_example()
    np.savez(
        tmp_path / 'r.npz', **{k: v for k, v in (vars(results) | change).items() if v is not None}
    )
    with pytest.raises(InputError, match=cause):
        score(split, Results.load(tmp_path / 'r.npz'))


def test_report_gives_the_papers_averages():
    final = dict(cuhk=dict(mAP=0.863), prw=dict(mAP=0.428), mvn=dict(mAP=0.354))
    learned = dict(cuhk=dict(mAP=0.921), prw=dict(mAP=0.429))
    report = summarize(final, learned, dict(cuhk=100, prw=6112, mvn=2000))
    rows = [
        [cell.strip() for cell in line.split('|')[1:-1]]
        for line in to_markdown(report).splitlines()
    ]
    assert rows[2] == ['cuhk', '86.3', '5.8']
    assert rows[4] == ['mvn', '35.4', '']
    assert rows[6] == ['Weighted by gallery', '41.5', '0.2']
