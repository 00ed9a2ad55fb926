import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from fake_model import FakeModel
from helpers import PLUS, pictures_of, toy_config, toy_daps, write_video
from hypothesis import settings
from mmengine import init_default_scope
from PIL import Image

from mmpops.apis import one_step
from mmpops.apis.training import build_runner, load_config
from mmpops.datasets.toy import make_toy_data
from mmpops.search import PersonIndex

settings.register_profile('seeded', derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile('seeded')


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """The quick tests share one small trained model, ``plus_run``, and wait for no other."""
    for item in items:
        if {'finished_run', 'daps_run'} & set(item.fixturenames):
            item.add_marker(pytest.mark.integration)


@pytest.fixture(autouse=True)
def default_scope():
    init_default_scope('mmpops')


@pytest.fixture(scope='session')
def public_data():
    if not os.environ.get('MMPOPS_DATA'):
        pytest.skip('MMPOPS_DATA does not name a folder with protocols/')
    return Path(os.environ['MMPOPS_DATA'])


@pytest.fixture(scope='session')
def toy_data(tmp_path_factory):
    root = tmp_path_factory.mktemp('toy')
    make_toy_data(root, train_images=8, test_images=8)
    return root


@pytest.fixture(scope='session')
def finished_run(toy_data, tmp_path_factory):
    """The work directory of a whole small run. Tests must not change it."""
    work_dir = tmp_path_factory.mktemp('run')
    build_runner(toy_config(toy_data, work_dir)).train()
    return work_dir


@pytest.fixture(scope='session')
def plus_run(toy_data, tmp_path_factory):
    """Likewise, of PoPS+."""
    work_dir = tmp_path_factory.mktemp('plus')
    build_runner(toy_config(toy_data, work_dir, PLUS)).train()
    return work_dir


@pytest.fixture(scope='session')
def daps_run(toy_data, tmp_path_factory):
    """Likewise, of DAPS."""
    work_dir = tmp_path_factory.mktemp('daps')
    build_runner(toy_daps(toy_data, work_dir)).train()
    return work_dir


@pytest.fixture
def model(plus_run, tmp_path):
    """A PoPS+ model folder that a test may change."""
    return shutil.copytree(plus_run / 'model', tmp_path / 'model')


@pytest.fixture
def fake_model(tmp_path, monkeypatch):
    """A folder that an index opens as a ``FakeModel``."""
    (folder := tmp_path / 'fake').mkdir()
    (folder / 'manifest.json').touch()
    monkeypatch.setattr('mmpops.search.index.open_model', lambda *_: FakeModel(folder))
    return folder


@pytest.fixture
def small_learning(toy_data, tmp_path, monkeypatch):
    """``learn`` makes a narrow model in two steps, on boxes that a test may change."""

    def small(path):
        cfg = load_config(path, ['pretrain.steps=2', 'checkpoint_minutes=0'])
        cfg.model = toy_config(toy_data, tmp_path, PLUS).model
        return cfg

    boxes = [[10.0, 10, 40, 90], [90, 10, 120, 90]]
    monkeypatch.setattr(one_step, 'load_config', small)
    monkeypatch.setattr(one_step, 'CocoDetector', lambda _: lambda _: np.reshape(boxes, (-1, 4)))
    return boxes


@pytest.fixture
def footage(toy_data, tmp_path):
    """Two cameras with an image of one name each, and a video of 4 s."""
    for camera, domain in (('gate', 'park'), ('gate2', 'station')):
        (tmp_path / 'footage' / camera).mkdir(parents=True)
        Image.fromarray(pictures_of(toy_data / domain)[0][..., ::-1]).save(
            tmp_path / 'footage' / camera / '1.PNG'
        )
    write_video(tmp_path / 'footage/walk.mp4', pictures_of(toy_data / 'night') * 5, crf=5)
    return tmp_path / 'footage'


@pytest.fixture
def index(model, footage, tmp_path):
    index = PersonIndex(tmp_path / 'index', model)
    index.add(footage)
    return index
