import json
import os
import socket
import subprocess
import sys

import crop_sets
import numpy as np
import pytest
import torch
from helpers import PLUS, ROOT, pictures_of, save_config, toy_config, toy_daps, write_video

from mmpops.apis.training import build_runner
from mmpops.evaluation import Results
from mmpops.models.embedders import load_embedder
from mmpops.search import PersonIndex
from mmpops.search.store import Store

pytestmark = pytest.mark.integration


def environment(**more):
    with socket.create_server(('127.0.0.1', 0)) as free:
        port = str(free.getsockname()[1])
    loopback = dict(MASTER_ADDR='127.0.0.1', MASTER_PORT=port, PORT=port, GLOO_SOCKET_IFNAME='lo')
    return (
        dict(os.environ, PYTHON=sys.executable, CUDA_VISIBLE_DEVICES='', OMP_NUM_THREADS='1')
        | loopback
        | more
    )


def run_twice(command, **more):
    shared = environment(SLURM_NTASKS='2', **more)
    processes = [subprocess.Popen(command, env=dict(shared, SLURM_PROCID=rank)) for rank in '01']
    try:
        assert [process.wait(400) for process in processes] == [0, 0]
    finally:
        for process in processes:
            process.kill()


@pytest.fixture(scope='module')
def two(toy_data, tmp_path_factory):
    """The folder in which two processes trained and indexed, started as Slurm starts them."""
    folder = tmp_path_factory.mktemp('two')
    write_video(folder / 'walk.mp4', pictures_of(toy_data / 'night') * 4)
    command = [sys.executable, ROOT / 'tests/engine/two_processes.py', toy_data, folder]
    run_twice(command, PYTHONPATH=str(ROOT / 'tests'))
    return folder


@pytest.mark.parametrize(
    ('name', 'key'),
    [
        ('oim', 'memory'),
        ('plus', 'domains.0.signature.covariance'),
        ('daps', 'labeller.memory.rows'),
    ],
)
def test_both_processes_hold_the_same_weights_and_memories(two, name, key):
    first, second = (torch.load(two / f'{rank}.pth')[name] for rank in (0, 1))
    assert first[key].any()
    assert [k for k in first if not torch.equal(first[k], second[k])] == []


@pytest.mark.parametrize('name', ['plus', 'daps'])
def test_one_process_scores_alike(two, toy_data, tmp_path, name):
    cfg = toy_daps(toy_data, tmp_path)
    if name == 'plus':
        cfg = toy_config(toy_data, tmp_path, PLUS, domain_order=['night', 'park'])
    cfg.load_from, cfg.testing.controls = str(two / name / 'model'), False
    assert (
        build_runner(cfg).test()['mean']
        == json.loads((two / name / 'results.json').read_text())['mean']
    )
    one, both = (Results.load(folder / 'results/night.npz') for folder in (tmp_path, two / name))
    assert np.allclose(one.query_embeddings, both.query_embeddings, atol=1e-3)


def test_one_process_indexes_alike(two, toy_data, tmp_path):
    index = PersonIndex(tmp_path, two / 'plus/model')
    index.add([toy_data / 'park', two / 'walk.mp4'])
    assert index.store.summary() == Store(two / 'index').summary()


def test_the_launch_scripts_train_and_test(toy_data, tmp_path):
    cfg = toy_config(toy_data, tmp_path, domain_order=['park'])
    config = save_config(cfg, tmp_path / 'config.json')
    nodes = environment(NNODES='2')  # two machines, as far as torchrun can tell
    train = [ROOT / 'tools/dist_train.sh', config, '1']
    with (
        subprocess.Popen(train, env=dict(nodes, NODE_RANK='0')) as first,
        subprocess.Popen(train, env=dict(nodes, NODE_RANK='1')) as second,
    ):
        assert (first.wait(300), second.wait(300)) == (0, 0)
    test = [ROOT / 'tools/dist_test.sh', config, tmp_path / 'model', '2']
    subprocess.run(test, env=environment(), check=True, timeout=300)
    assert (tmp_path / 'test/results.md').read_text() == (tmp_path / 'results.md').read_text()


def test_the_slurm_script_hands_its_arguments_to_srun(tmp_path):
    (tmp_path / 'srun').write_text('#!/bin/sh\nprintf "%s|" "$@"\n')
    (tmp_path / 'srun').chmod(0o755)
    command = [ROOT / 'tools/slurm.sh', 'gpus', '16', 'train', 'my config.py']
    path = f'{tmp_path}:{os.environ["PATH"]}'
    out = subprocess.check_output(command, env=environment(PATH=path), text=True)
    assert '--ntasks|16|--ntasks-per-node|8|' in out
    assert out.endswith('-m|mmpops|train|my config.py|--launcher|slurm|')


def test_two_processes_train_an_embedder(tmp_path):
    config = ROOT / 'configs/embedder/embedder_r18_market1501.py'
    command = [sys.executable, '-m', 'mmpops', 'train', config, '--launcher', 'slurm']
    command += ['--work-dir', tmp_path, '--cfg-options', 'model.embedder.backbone.init_cfg=None']
    command += [f'data={crop_sets.market(tmp_path / "gate")}', 'training.steps=3']
    command += ['training.batch_size=16', 'model.embedder.input_size=(32,32)']
    run_twice(command)
    assert load_embedder(tmp_path).neck.num_batches_tracked == 3
    assert list(json.loads((tmp_path / 'results.json').read_text())['domains']) == ['gate']
