import json

import pytest
from helpers import PLUS, toy_config

from mmpops.apis import evaluate, train
from mmpops.datasets import read_split
from mmpops.datasets.toy import make_toy_data

pytestmark = pytest.mark.integration


def test_a_model_trained_from_random_weights_clearly_beats_chance(tmp_path):
    make_toy_data(tmp_path, train_images=40, test_images=30)
    settings = {'pretrain.steps': 900, 'domain_defaults.steps': 40, 'testing.controls': False}
    settings |= {'model.test_cfg.rcnn.score_thr': 0.5, 'model.train_cfg.rcnn.sampler.num': 32}
    train(toy_config(tmp_path, tmp_path / 'run', PLUS, domain_order='park', **settings))
    scores, split = (
        evaluate(tmp_path / 'run/model', tmp_path / 'park'),
        read_split(tmp_path / 'park', 'test'),
    )
    targets = sum(len(query.targets) for query in split.queries) / len(split.queries)
    chance = targets / split.num_boxes  # about the mAP of perfect boxes in a random order
    assert scores['det_AP'] > 0.25 and scores['mAP'] > 4 * chance > 0.2
    assert scores['mAP'] == json.loads((tmp_path / 'run/results.json').read_text())['mean']['mAP']
