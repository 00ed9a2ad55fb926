import json
from dataclasses import replace

import crop_sets
import numpy as np
import pytest
import torch
from helpers import ROOT

from mmpops import apis
from mmpops.apis.training import load_config
from mmpops.datasets import read_split
from mmpops.datasets.crop_dataset import stretched
from mmpops.datasets.turning import read_scene
from mmpops.engine.embedder_testing import results_on_true_boxes
from mmpops.engine.loop import StageLoop
from mmpops.errors import InputError
from mmpops.media.images import cut_out
from mmpops.models.embedders import CropEmbedder, load_embedder, save_embedder

SMALL = dict(type='OSNet', scale=0.25)


@pytest.fixture(scope='module')
def config(tmp_path_factory):
    options = {
        'data.root': str(crop_sets.market(tmp_path_factory.mktemp('data') / 'gate')),
        'model.embedder': dict(_delete_=True, type='CropEmbedder', backbone=SMALL),
        'training.steps': 4,
        'training.batch_size': 8,
    }
    config = load_config(ROOT / 'configs/embedder/embedder_r18_market1501.py', options)
    config.model.embedder.input_size = (64, 32)
    return config


@pytest.fixture(scope='module')
def run(config, tmp_path_factory):
    apis.train(config, work_dir=(work_dir := tmp_path_factory.mktemp('embedder')))
    return work_dir


def weights(work_dir):
    return (work_dir / 'embedder.safetensors').read_bytes()


def test_the_saved_file_scores_as_the_run_did(config, run, tmp_path):
    report = apis.test(config, run, work_dir=tmp_path, show_dir=tmp_path / 'shown')
    assert list(tmp_path.glob('shown/gate/*'))
    assert report == json.loads((run / 'results.json').read_text())
    assert list(report['mean']) == ['mAP', 'top1', 'top5', 'top10']


def test_an_interrupted_run_ends_as_an_unbroken_one(config, run, tmp_path, monkeypatch):
    def interrupted(loop, batch, run_iter=StageLoop.run_iter):
        if loop.iter == 2:
            raise KeyboardInterrupt
        run_iter(loop, batch)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(StageLoop, 'run_iter', interrupted)
        apis.train(config, work_dir=tmp_path, cfg_options=['checkpoint_minutes=0'])
    with pytest.raises(InputError, match='add --resume'):
        apis.train(config, work_dir=tmp_path)
    with pytest.raises(InputError, match='have changed'):
        apis.train(config, work_dir=tmp_path, resume=True, cfg_options='data.exclude_identities=1')
    for _ in ('unfinished', 'finished'):
        apis.train(config, work_dir=tmp_path, resume=True)
        assert weights(tmp_path) == weights(run)
    apis.train(config, work_dir=tmp_path, overwrite=True, cfg_options='randomness.seed=1')
    assert weights(tmp_path) != weights(run)


def test_training_starts_from_the_embedder_of_load_from(config, tmp_path):
    start = CropEmbedder(dict(SMALL, variant='ain'), (48, 32), neck=False)
    save_embedder(start, tmp_path / 'start')
    apis.train(config, work_dir=tmp_path, cfg_options=dict(load_from=str(tmp_path / 'start')))
    end = load_embedder(tmp_path)
    assert end.config == start.config
    assert 0 < (end.backbone.stem.conv.weight - start.backbone.stem.conv.weight).abs().max() < 0.02


@pytest.mark.integration
def test_training_helps_to_find_unseen_people(config, tmp_path):
    root = str(crop_sets.market(tmp_path / 'crops', people=40))
    options = {'data.root': root, 'training.steps': 60, 'training.batch_size': 32}
    scores = []
    for rate in (1e-9, 2e-3):
        options['training.param_scheduler.eta_max'] = rate
        apis.train(config, work_dir=tmp_path, overwrite=True, cfg_options=options)
        scores.append(json.loads((tmp_path / 'results.json').read_text())['mean']['mAP'])
    assert scores[0] + 0.1 < scores[1]


@pytest.mark.parametrize(
    'option, message',
    [
        ('data.root=absent', 'absent does not exist'),
        ('data.exclude_identities=1,3,5', 'at least two identities'),
        ('data.exclude=1', 'has no option exclude'),
        ('training.batch_size=10', 'a multiple of 4'),
        ('training.step=9', 'unknown setting step'),
        ('training.train_pipeline.0.type=Absent', 'train_pipeline: .*Absent'),
        ('model.embedder.backbone.scale=3', 'model: OSNet has the scales'),
    ],
)
def test_a_faulty_config_is_explained(config, tmp_path, option, message):
    with pytest.raises(InputError, match=message):
        apis.train(config, work_dir=tmp_path, cfg_options=option)


def test_each_box_and_query_of_a_scene_gets_its_own_embedding(toy_data):
    def embedding(scene, box):
        crop = stretched(cut_out(read_scene(split.scenes[scene]), box), (64, 32))
        return embedder.embed(torch.from_numpy(crop).permute(2, 0, 1)[None])[0]

    torch.manual_seed(0)
    embedder = CropEmbedder(dict(type='CropResNet'), (64, 32), precision='fp32')
    split = read_split(toy_data / 'park', 'test')
    split.queries = [split.queries[0], replace(split.queries[1], box=split.queries[1].box + 3)]
    results = results_on_true_boxes(embedder, split)
    people = list(map(embedding, results.image_index, results.boxes))
    asked = [embedding(query.scene, query.box) for query in split.queries]
    assert len(people) == split.num_boxes
    assert np.allclose(results.embeddings, np.stack(people), atol=1e-5)
    assert np.allclose(results.query_embeddings, np.stack(asked), atol=1e-5)
