from itertools import islice

import cv2
import numpy as np
import pytest
from mmengine import dist

from mmpops.datasets.crop_dataset import CropDataset, IdentitySampler
from mmpops.datasets.crop_transforms import DegradeCrop, HidePartOfCrop, JitterCrop, RelightCrop
from mmpops.datasets.records import Scene, Split

RAMP = np.tile(np.arange(0, 160, 10, np.uint8)[:, None], (32, 1, 3))  # grows from left to right
IDENTITIES = np.array([0, 1, 2, 0, 1, 0, 0])


def test_the_labelled_boxes_of_scenes_become_crops(tmp_path):
    cv2.imwrite(str(tmp_path / 'a.png'), RAMP)
    boxes = np.array([[1.0, 0, 2, 9], [4, 0, 5, 9], [7, 0, 8, 30]])
    split = Split(tmp_path, [Scene('a.png', tmp_path, boxes, ['ann', None, 'bo'])])
    items = list(CropDataset([split, split], (16, 8), []))
    found = [(item['identities'], item['inputs'].unique().item()) for item in items]
    assert found == [(0, 10), (1, 70), (2, 10), (3, 70)] and items[0]['inputs'].shape == (3, 16, 8)


def indices(steps, first_step=0):
    sampler = IdentitySampler(IDENTITIES, 2, 4, seed=0, first_step=first_step)
    return np.array([[index for index, _ in batch] for batch in islice(sampler, steps)])


def test_an_epoch_has_every_crop_in_groups_of_one_identity():
    epoch = indices(2)
    assert sorted(epoch.ravel()) == [0, 1, 2, 2, 3, 4, 5, 6]
    assert sorted(IDENTITIES[epoch].reshape(4, 2).tolist()) == [[0, 0], [0, 0], [1, 1], [2, 2]]
    assert indices(2, first_step=3).tolist() == indices(5)[3:].tolist() != epoch.tolist()


def test_a_process_gets_whole_groups(monkeypatch):
    whole = indices(2)
    monkeypatch.setattr(dist, 'get_dist_info', lambda: (1, 2))
    assert indices(2).tolist() == whole[:, 2:].tolist()


def changed(transform, crop=RAMP):
    np.random.seed(0)
    return transform(dict(img=crop))['img'].astype(float)


@pytest.mark.parametrize(
    'width, row', [(0.5, [37.5, 42.5, 47.5, 52.5, 107.5, 112.5]), (2, [0, 0, 0, 0, 150, 150])]
)
def test_a_jittered_box_keeps_its_centre(width, row):
    crop = changed(JitterCrop(1, (width, width), (1, 1), (0, 0)))
    assert crop[5, [0, 1, 2, 3, 14, 15], 0] == pytest.approx(row, abs=1)


def test_a_degraded_crop_loses_its_fine_detail():
    stripes = np.tile(np.uint8([0, 200])[:, None], (32, 8, 3))
    crop = changed(DegradeCrop(1, height=(16, 16)), stripes)
    assert crop == pytest.approx(np.full((32, 16, 3), 100), abs=2)


def test_relighting_scales_the_levels():
    gain = 1 + 0.5 * (2 * np.random.RandomState(0).random(2)[1] - 1)
    assert changed(RelightCrop(1, 0.5, 0, 0)) == pytest.approx(RAMP * gain, abs=0.5)


def test_a_rectangle_is_hidden_in_a_copy_and_only_sometimes():
    assert (changed(HidePartOfCrop(1, (0.5, 0.5))) == 75).sum() == 16 * 8 * 3
    assert not (changed(HidePartOfCrop(0)) == 75).any()
