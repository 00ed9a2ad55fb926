import json
import re
import shutil

import numpy as np
import pytest
from helpers import model_files, pictures_of, run, stop_at, toy_config

from mmpops.apis import one_step
from mmpops.apis.recipe import choose_scale, choose_settings
from mmpops.apis.training import build_runner, load_config
from mmpops.datasets import Scene, read_split
from mmpops.engine.model_folder import ModelFolder
from mmpops.engine.testing import Tester
from mmpops.runtime import Route, open_model

pytestmark = pytest.mark.integration


def names(capsys, model):
    return [d['name'] for d in json.loads(run(capsys, 'info', model, '--json')[1])['domains']]


def test_learning_adds_one_shard_and_changes_no_other(model, toy_data, capsys):
    run(capsys, 'remove', model, 'night')
    before = model_files(model.parent)
    assert 'prompts/night.safetensors' not in before
    assert run(capsys, 'learn', model, toy_data / 'night', '--name', 'dark', '--steps', 2)[0] == 0
    assert before.items() < model_files(model.parent).items()
    assert names(capsys, model) == ['park', 'station', 'dark']
    scores = json.loads(run(capsys, 'eval', model, toy_data / 'night', '--json')[1])
    assert scores['routing'] == dict(park=0, station=0, dark=8)


def test_a_name_is_replaced_only_on_request(model, toy_data, capsys):
    before = model_files(model.parent)
    command = 'learn', model, toy_data / 'night', '--steps', 1, '--name'
    for name in ('park', 'Park'):
        assert 'already has the domain park' in run(capsys, *command, name)[2]
    assert 'cannot name a domain' in run(capsys, *command, '../base')[2]
    assert model_files(model.parent) == before
    assert run(capsys, *command, 'park', '--overwrite')[0] == 0
    changed = dict(model_files(model.parent).items() - before.items())
    assert (list(changed), names(capsys, model)) == (
        ['prompts/park.safetensors'],
        ['park', 'station', 'night'],
    )


def test_a_new_model_is_made_from_one_dataset(toy_data, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(
        one_step, 'load_config', lambda path: load_config(path, ['pretrain.steps=1'])
    )
    options = '--name', 'park', '--steps', 1, '--new', '--pretrain', toy_data / 'pretrain'
    assert run(capsys, 'learn', tmp_path / 'mine', toy_data / 'park', *options)[0] == 0
    info = json.loads(run(capsys, 'info', tmp_path / 'mine', '--json')[1])
    assert info['method'] == ['DomainAdapters', 'GaussianRouter', 'WhitenedMetric']
    assert [domain['name'] for domain in info['domains']] == ['park']


@pytest.mark.parametrize('step', [1, 3])  # in pre-training, and in the domain
def test_an_interrupted_learn_goes_on(
    small_learning, toy_data, tmp_path, capsys, monkeypatch, step
):
    def new_model(folder, data='park'):
        options = '--name', 'one', '--steps', 5, '--new'
        return run(capsys, 'learn', tmp_path / folder / 'model', toy_data / data, *options)

    stop_at(monkeypatch, step)
    assert new_model('broken')[0] == 130
    shutil.copytree(tmp_path / 'broken', tmp_path / 'changed')
    steps_left = re.findall(r'images, (\d) steps', new_model('broken')[1])
    assert steps_left == {1: ['1', '5'], 3: ['2']}[step]
    assert re.findall(r'images, (\d) steps', new_model('changed', 'night')[1]) == ['2', '5']
    new_model('whole')
    assert model_files(tmp_path / 'broken') == model_files(tmp_path / 'whole')
    assert not list(tmp_path.glob('*/model/.learning'))


def test_learning_names_what_it_lacks(model, toy_data, capsys):
    def error(*arguments):
        return run(capsys, 'learn', *arguments, '--name', 'new')[2]

    assert 'add --new' in error(model / 'typo', toy_data / 'park')
    assert 'already exists' in error(model, toy_data / 'park', '--new')
    assert 'Not a directory' in error(model / 'manifest.json/x', toy_data / 'park', '--new')
    assert 'no such folder' in error(model, toy_data / 'absent')


def test_a_domain_moves_between_models_of_one_base_and_method(
    model, plus_run, finished_run, capsys
):
    run(capsys, 'remove', model, 'park')
    assert 'has no domain park' in run(capsys, 'remove', model, 'park')[2]
    assert run(capsys, 'copy', finished_run / 'model', 'park', model)[0] == 1
    assert run(capsys, 'copy', plus_run / 'model', 'park', model)[0] == 0
    assert model_files(model.parent) == model_files(plus_run)


@pytest.mark.parametrize('method', ['ft-seq', 'l2p', 'dualprompt', 'coda-p'])
def test_shared_weights_are_saved_and_protected(method, toy_data, tmp_path, capsys):
    cfg = toy_config(toy_data, tmp_path, f'baselines/{method}_swin-t_minibench.py')
    cfg.domain_order, cfg.testing.controls = ['park', 'night'], False
    trained = build_runner(cfg).train()
    split = read_split(toy_data / 'park', 'test')
    models = trained, ModelFolder(tmp_path / 'model').load()
    assert np.array_equal(*(Tester(model).results(split).embeddings for model in models))
    error = run(capsys, 'learn', tmp_path / 'model', toy_data / 'station', '--name', 'station')[2]
    assert 'share weights' in error


def test_queries_are_embedded_under_each_bank_of_the_gallery(plus_run, toy_data):
    tester = Tester(ModelFolder(plus_run / 'model').load())
    split = read_split(toy_data / 'park', 'test')
    mixed = tester.results(split, domain=['park', 'night'] * 4)
    assert mixed.domains.tolist() == ['park', 'night'] * 4
    for bank, name in enumerate(mixed.bank_names):
        pure = tester.results(split, domain=name)
        assert np.allclose(mixed.query_embeddings[:, bank], pure.query_embeddings[:, 0], atol=1e-4)
    papers = Tester(tester.model, one_space=True).results(split, domain=['park', 'night'] * 4)
    homes = [mixed.image_bank[query.scene] for query in split.queries]
    assert np.array_equal(papers.query_embeddings, mixed.query_embeddings[range(len(homes)), homes])


def test_a_camera_is_routed_as_one(plus_run, toy_data):
    park, night = (pictures_of(toy_data / name) for name in ('park', 'night'))
    model = open_model(plus_run / 'model')
    assert model.route_camera(night[:1] + park) == Route('park')
    assert model.route_camera(night).domain == 'night'


@pytest.mark.parametrize(
    ('size', 'height', 'scale', 'batch_size'),
    [
        ((1920, 1080), 216, (640, 360), 4),
        ((360, 640), 36, (1280, 720), 2),
        ((4000, 3000), 40, (1333, 1000), 2),
    ],
)
def test_the_input_size_follows_the_size_of_people(size, height, scale, batch_size):
    scenes = [Scene('a', 'x', np.array([[0, 0, 10, height]]), [0], size)] * 1000
    assert choose_settings(choose_scale(scenes), len(scenes)) == dict(
        test_scale=scale, batch_size=batch_size, steps=500
    )
