from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.functional import normalize
from torch.testing import assert_close

from mmpops.adaptation import tracks
from mmpops.adaptation.box_memory import People, update
from mmpops.adaptation.labellers import DynamicClustering, FootageLabeller
from mmpops.datasets import Scene, Split
from mmpops.datasets.dataset import PersonSearchDataset
from mmpops.models.losses.hybrid_memory import HybridMemory

MODEL = SimpleNamespace(loss_reid=SimpleNamespace(channels=16))


def people(scenes, lefts, features):
    boxes = np.array([[x, 0, x + 100, 200] for x in lefts], np.float32).reshape(-1, 4)
    return People(np.array(scenes, int), boxes, np.array(features, np.float32))


def test_the_box_memory_by_hand():
    stored = people([0, 1, 2, 2], [0, 0, 0, 500], np.eye(4))
    # Image 1 loses its person. In image 2, two detections match one box and a third is new.
    found = people([0, 2, 2, 2], [10, 4, 300, 6], np.eye(4)[[1, 0, 1, 0]])
    memory, origins = update(stored, found, momentum=0.2)
    assert (memory.scenes.tolist(), origins.tolist()) == ([0, 2, 2], [0, 1, 2])
    assert memory.boxes[:, 0] == pytest.approx([8, 4, 300])
    expected = torch.tensor([[0.2, 0.8, 0, 0], [0.8, 0, 0.2, 0], [0, 1, 0, 0]])
    assert_close(torch.from_numpy(memory.features), normalize(expected))


def test_each_box_is_labelled_with_its_own_row():
    """Twelve boxes in an image, names out of order, and a source before them."""
    scenes = [Scene(name, Path()) for name in ('10.jpg', '2.jpg', '1.jpg')]
    found = people([0] * 12 + [2] * 2, range(0, 2800, 200), np.eye(16)[:14])
    labeller = DynamicClustering()
    labeller.reset(torch.eye(16)[[14, 15]])
    labeller.relabel(MODEL, scenes, found, np.ones(14))
    source = Split(Path(), [Scene('s.jpg', Path(), np.ones((1, 4)), ['someone'])])
    dataset = PersonSearchDataset([labeller.label(Split(Path(), scenes))], sources=[source])
    for item in (dataset[index] for index in (1, 2, 3)):
        owners = labeller.memory.rows[item['gt_instances_ids']].argmax(1)
        assert (200 * owners).tolist() == item['gt_bboxes'][:, 0].tolist()
    assert labeller.memory.rows[[0, -1]].argmax(1).tolist() == [14, 15]


@pytest.mark.parametrize(('hard_score', 'rows'), [(0.8, [0, 2]), (None, [0])])
def test_hard_cases_are_unsure_and_no_duplicates(hard_score, rows):
    labeller = DynamicClustering(hard_score=hard_score)
    found = people([0] * 4, [0, 10, 300, 600], np.eye(16)[:4])
    labeller.relabel(MODEL, [], found, np.array([0.99, 0.9, 0.9, 0.7]))
    assert (labeller.memory.rows.argmax(1).tolist(), len(labeller.boxes)) == (rows, 1)
    labeller.relabel(MODEL, [], found, np.zeros(4))
    assert len(labeller.memory.rows) == len(labeller.boxes) == 0


@pytest.mark.parametrize(
    ('sure', 'confident', 'seen'), [(10, 20, True), (9, 0, False), (10, 21, False)]
)
def test_scenery_is_not_taken_for_people(sure, confident, seen):
    scores = np.repeat([0.99, 0.85, 0.6], [sure, confident, 99])
    assert FootageLabeller().sees_people(scores) == seen


@given(st.lists(st.integers(-1, 5), max_size=10))
def test_the_hybrid_memory_equals_the_literal_version(labels):
    torch.manual_seed(0)
    rows, classes = normalize(torch.randn(7, 4)), torch.tensor([0, 1, 1, 2, 1, 3, 4])
    x, memory = normalize(torch.randn(len(labels), 4)).requires_grad_(), HybridMemory()
    memory.fill(rows, classes)
    loss = memory(x, torch.tensor(labels, dtype=torch.long))
    loss.backward()  # still possible after the update
    terms = []
    for one, label in zip(x.detach(), labels):
        scores = torch.stack([(rows[classes == c] @ one).mean() for c in range(5)]) / 0.05
        terms += [scores.logsumexp(0) - scores[classes[label]]] * (label >= 0)
    assert loss.item() == pytest.approx(float(sum(terms)) / max(len(terms), 1), abs=1e-4)
    for one, label in zip(x.detach(), labels):
        rows[label] = normalize(0.2 * rows[label] + 0.8 * one, dim=0)
    assert_close(memory.rows, rows)


def test_tracks_follow_looks_over_a_gap_but_not_over_a_cut_or_a_jump():
    a, b = np.eye(2)
    seen = people([0, 0, 1, 2, 2, 3, 4], [0, 50, 60, 10, 70, 900, 900], [a, b, a, b, a, a, a])
    found = tracks.link(seen, ['one'] * 4 + ['two'])
    assert found.tolist() == [0, 1, 0, 1, 0, 2, 3]


def test_a_track_does_not_take_a_box_from_the_frame_before_it():
    a, b, other = np.array([[1, 0, 0], [0.5, 0.75**0.5, 0], [0, 0, 1]])
    seen = people([0, 0, 1, 2], [0, 900, 300, 150], [a, other, b, b])  # the first b is far from a
    assert tracks.link(seen, ['one'] * 3).tolist() == [0, 1, 2, 2]


def test_two_people_in_one_frame_are_never_one_identity():
    scenes, found = np.array([0, 0, 1, 1, 5, 6]), np.array([0, 1, 0, 1, 2, 3])
    assert tracks.join(found, np.array([7, 7, 7, 7, 7, 8]), scenes).tolist() == [0, 1, 0, 1, 0, 3]
