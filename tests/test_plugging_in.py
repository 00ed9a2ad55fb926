"""The modules in stock mmdet detectors, under MMEngine's own runner, as docs/modules.md shows."""

import re

import pytest
import torch
from helpers import ARCH, ROOT
from mmengine import Config
from mmengine.runner import Runner

from mmpops.datasets import read_split
from mmpops.evaluation import Results, score

EXAMPLES = re.findall(r'(?s)```python\n(_base_.*?)```', (ROOT / 'docs/modules.md').read_text())


def runner_for(example, toy_data, tmp_path, **overrides):
    (tmp_path / 'mine.py').write_text(example)
    cfg = Config.fromfile(tmp_path / 'mine.py')
    cfg.merge_from_dict({'model.backbone.init_cfg': None, **overrides})
    cfg.model.train_cfg.rcnn.sampler.num = cfg.model.test_cfg.rpn.max_per_img = 16
    pipeline = [dict(type='LoadImageFromFile'), dict(type='mmpops.PackScene')]
    data = dict(data=str(toy_data / 'park'))
    dataset = dict(data, type='mmpops.PersonSearchDataset', pipeline=pipeline)
    loader = dict(batch_size=2, sampler=dict(type='DefaultSampler', shuffle=False))
    return Runner(
        cfg.model,
        str(tmp_path),
        train_dataloader=dict(loader, dataset=dict(dataset, indices=2)),
        train_cfg=dict(by_epoch=True, max_epochs=8),
        optim_wrapper=dict(optimizer=dict(type='Adam', lr=3e-4)),
        test_dataloader=dict(loader, dataset=dict(dataset, test_mode=True)),
        test_cfg={},
        test_evaluator=dict(data, type='mmpops.PersonSearchMetric', outfile=tmp_path / 'r.npz'),
        default_hooks=dict(checkpoint=None),
        default_scope='mmdet',
        randomness=dict(seed=0),
    )


def losses(runner, name):
    runner.train()
    return runner.message_hub.get_scalar(f'train/{name}').data[0]


def test_the_backbone_and_neck_train_in_faster_rcnn(toy_data, tmp_path):
    small = {'model.backbone.arch': dict(ARCH, _delete_=True), 'model.neck.in_channels': 32}
    runner = runner_for(EXAMPLES[0], toy_data, tmp_path, **small)
    before = runner.model.backbone.prompts.prompts[0].clone()
    history = losses(runner, 'loss')
    assert history[-1] < history[0]
    assert not torch.equal(runner.model.backbone.prompts.prompts[0], before)


def test_the_roi_head_searches_on_a_resnet(toy_data, tmp_path):
    small = {'model.backbone.depth': 18, 'model.neck.in_channels': [64, 128, 256, 512]}
    runner = runner_for(EXAMPLES[1], toy_data, tmp_path, **small)
    history = losses(runner, 'loss_reid')
    assert history[-1] < history[0]
    metrics = runner.test()
    expected = score(read_split(toy_data / 'park', 'test'), Results.load(tmp_path / 'r.npz'))
    assert metrics == pytest.approx({f'search/{key}': value for key, value in expected.items()})
