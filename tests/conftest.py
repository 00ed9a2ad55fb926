import os
import shutil
from pathlib import Path

import pytest
from helpers import PLUS, toy_config, toy_daps
from hypothesis import settings
from mmengine import init_default_scope

from mmpops.commands.run_config import build_runner
from mmpops.datasets.toy import make_toy_data

settings.register_profile('seeded', derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile('seeded')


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
