"""The examples of docs/modules.md, from a folder outside the project."""

import json
import re
import shutil
import subprocess
import sys
from functools import reduce

import numpy as np
import pytest
from helpers import ARCH, ROOT, SMALL, run

from mmpops.apis import evaluate
from mmpops.compat import config_folder
from mmpops.datasets import read_split
from mmpops.evaluation import Results, score
from mmpops.runtime import open_model

pytestmark = pytest.mark.integration

EXAMPLES = re.findall(r'(?s)```python\n(_base_.*?)```', (ROOT / 'docs/modules.md').read_text())
SWIN = {
    'model.backbone.arch': dict(ARCH, _delete_=True),
    'model.neck.in_channels': 32,
    'model.neck.out_channels': 32,
}
NARROW = {
    'model.rpn_head.in_channels': 32,
    'model.rpn_head.feat_channels': 32,
    'model.roi_head.bbox_head.in_channels': 32,
    'model.roi_head.bbox_roi_extractor.out_channels': 32,
}
FEW_ROIS = {'model.train_cfg.rcnn.sampler.num': 16, 'model.test_cfg.rpn.max_per_img': 16}


def train(example, folder, script=ROOT / 'tools/train.py', **overrides):
    """Returns each logged value's history."""
    settings = {'model.backbone.init_cfg': None, 'default_hooks.logger.interval': 1, **overrides}
    settings |= {'log_processor.window_size': 1, 'randomness.seed': 0}
    nested = {}
    for key, value in settings.items():
        *parents, last = key.split('.')
        reduce(lambda level, name: level.setdefault(name, {}), parents, nested)[last] = value
    (folder / 'example.py').write_text(example)
    lines = [f'{key} = {value!r}' for key, value in dict(nested, _base_='example.py').items()]
    (folder / 'mine.py').write_text('\n'.join(lines))
    subprocess.run([sys.executable, script, 'mine.py', '--work-dir', '.'], cwd=folder, check=True)
    rows = list(map(json.loads, next(folder.glob('*/vis_data/scalars.json')).open()))
    return {key: [row[key] for row in rows if key in row] for row in rows for key in row}


def on_toy_data(toy_data, test=False):
    pipeline = [dict(type='LoadImageFromFile'), dict(type='mmpops.PackScene')]
    dataset = dict(
        type='mmpops.PersonSearchDataset', data=str(toy_data / 'park'), pipeline=pipeline
    )
    loader = dict(batch_size=2, sampler=dict(type='DefaultSampler', shuffle=False))
    settings = dict(
        train_dataloader=dict(loader, dataset=dict(dataset, indices=2)),
        train_cfg=dict(by_epoch=False, max_iters=8, val_interval=8),
        optim_wrapper=dict(optimizer=dict(type='Adam', lr=3e-4)),
    )
    settings |= {'default_hooks.checkpoint': None, 'log_processor.by_epoch': False}
    if test:
        metric = dict(type='mmpops.PersonSearchMetric', data=dataset['data'], outfile='r.npz')
        test_loader = dict(loader, dataset=dict(dataset, test_mode=True))
        settings.update(val_dataloader=test_loader, val_cfg={}, val_evaluator=metric)
    return settings


def falls(history):
    return np.mean(history[-3:]) < np.mean(history[:3])


def test_the_backbone_and_neck_train_in_faster_rcnn(toy_data, tmp_path):
    assert falls(
        train(EXAMPLES[0], tmp_path, **on_toy_data(toy_data), **SWIN, **FEW_ROIS, **NARROW)['loss']
    )


def test_the_backbone_and_neck_train_in_retinanet_by_mmdets_own_script(toy_data, tmp_path):
    configs = config_folder('mmdet')
    example = (
        EXAMPLES[1].replace('mmdet::', f'{configs}/') + "custom_imports = dict(imports=['mmpops'])"
    )
    narrow = dict.fromkeys(['model.bbox_head.in_channels', 'model.bbox_head.feat_channels'], 32)
    assert falls(
        train(
            example,
            tmp_path,
            configs.parent / 'tools/train.py',
            **on_toy_data(toy_data),
            **SWIN,
            **narrow,
        )['loss']
    )


def test_the_roi_head_searches_on_a_resnet(toy_data, tmp_path):
    small = {'model.backbone.depth': 18, 'model.neck.in_channels': [64, 128, 256, 512]}
    small |= NARROW | {'model.neck.out_channels': 32, 'model.roi_head.reid_head.in_channels': 32}
    history = train(EXAMPLES[2], tmp_path, **on_toy_data(toy_data, test=True), **FEW_ROIS, **small)
    assert falls(history['loss_reid'])
    expected = score(read_split(toy_data / 'park', 'test'), Results.load(tmp_path / 'r.npz'))
    assert {key: history[f'search/{key}'][0] for key in expected} == pytest.approx(expected)


def with_vehicles(source, folder):
    """A copy of a toy dataset in which every box is a car or, if it is on the right, a bus."""
    shutil.copytree(source, folder)
    for file in folder.glob('*.json'):
        content = json.loads(file.read_text())
        for box in content['annotations']:
            box.update(category_id=1 + (box['bbox'][0] > 100), person_id=None)
        categories = [dict(id=1, name='car'), dict(id=2, name='bus')]
        file.write_text(json.dumps(dict(content, categories=categories, queries=[])))


def test_the_runner_learns_domains_of_plain_detection(toy_data, tmp_path, capsys):
    for name in ('pretrain', 'park', 'night'):
        with_vehicles(toy_data / name, tmp_path / name)
    small = {key: value for key, value in SMALL.items() if 'reid' not in key}
    small['model.test_cfg.rcnn.max_per_img'] = 40  # both classes of every proposal
    domains = [dict(name=name, data=name, test_scale=(224, 112)) for name in ('park', 'night')]
    schedule = {'pretrain.steps': 24, 'domain_defaults.steps': 8, 'pretrain.param_scheduler': []}
    history = train(
        EXAMPLES[3], tmp_path, data_root=str(tmp_path), domains=domains, **small, **schedule
    )
    assert 'loss_reid' not in history
    assert falls(history['loss'][:24]) and falls(history['loss'][24:32])

    tested = json.loads((tmp_path / 'results.json').read_text())['domains']['night']
    saved = tmp_path / 'results/night.npz'
    assert 'routing_accuracy' in tested and set(Results.load(saved).labels) == {0, 1}
    for command in (
        ('eval', tmp_path / 'model', tmp_path / 'night'),
        ('score', tmp_path / 'night', saved),
    ):
        scores = json.loads(run(capsys, *command, '--coco', '--json')[1])
        assert scores['coco_AP'] == pytest.approx(tested['coco_AP'])
    scores = evaluate(open_model(tmp_path / 'model'), tmp_path / 'night', coco=True)
    assert scores['coco_AP'] == pytest.approx(tested['coco_AP'])
