"""Kills, full disks and rival writers."""

import multiprocessing
import random
import resource
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
import torch
from helpers import (
    PLUS,
    batch,
    model_files,
    pictures_of,
    run,
    run_or_die,
    save_config,
    scene,
    small_model,
    toy_config,
    toy_daps,
    write_video,
)
from mmengine.optim import OptimWrapper

from mmpops.apis.training import build_runner
from mmpops.engine.loop import StageLoop
from mmpops.engine.model_folder import ModelFolder
from mmpops.errors import InputError
from mmpops.search import PersonIndex
from mmpops.search.store import Store
from mmpops.storage import model_files as storage

pytestmark = pytest.mark.integration


@contextmanager
def no_file_larger_than(size):
    """The kernel then refuses a write as it does on a full disk."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_a_full_disk_leaves_the_model_whole(model, plus_run, capsys):
    with no_file_larger_than(1000):
        status, _, error = run(capsys, 'copy', plus_run / 'model', 'park', model, '--overwrite')
    assert status == 1 and 'park.safetensors: File too large' in error
    assert model_files(model.parent) == model_files(plus_run)


def test_a_full_disk_leaves_the_index_whole(model, toy_data, tmp_path):
    index = PersonIndex(tmp_path / 'index', model)
    index.add(toy_data / 'park')
    before, size = index.store.summary(), (index.folder / 'index.sqlite').stat().st_size
    with no_file_larger_than(size), pytest.raises(InputError, match=r'index\.sqlite'):
        index.add(toy_data / 'night')
    assert Store(index.folder).summary() == before
    assert index.add(toy_data / 'night').files == 16


def test_writers_that_race_for_one_model_all_keep_their_domain(model):
    def add(name):
        own = ModelFolder(model).load()
        own.add_domain(name, (64, 64))
        return lambda: ModelFolder(model).save_domain(own, name)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda save: save(), [add(name) for name in 'abcd']))
    assert sorted(ModelFolder(model).load().domain_names[3:]) == list('abcd')


def test_a_kill_between_shared_weights_and_the_manifest_loses_nothing(
    daps_run, toy_data, tmp_path, monkeypatch
):
    write_json = storage.write_json

    def dying(path, manifest):
        if manifest['domains']:
            raise KeyboardInterrupt
        write_json(path, manifest)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(storage, 'write_json', dying)
        build_runner(toy_daps(toy_data, tmp_path)).train()
    assert ModelFolder(tmp_path / 'model').load().domain_names == ['night']
    monkeypatch.delattr(StageLoop, '_step')  # nothing is trained again
    build_runner(toy_daps(toy_data, tmp_path, resume=True)).train()
    assert model_files(tmp_path) == model_files(daps_run)


def test_a_loss_that_is_not_finite_reaches_no_weight_or_memory():
    model = small_model(1).train()
    model.roi_head.reid_head.register_forward_hook(lambda *call: call[2] * torch.nan)
    before = {name: value.clone() for name, value in model.state_dict().items()}
    wrapper = OptimWrapper(torch.optim.SGD(model.parameters(), 1.0))
    images, samples = batch(scene(0))
    with pytest.raises(FloatingPointError):
        model.train_step(dict(inputs=images, data_samples=samples), wrapper)
    assert all(torch.equal(value, before[name]) for name, value in model.state_dict().items())


def test_weights_that_are_not_finite_are_never_saved(finished_run, toy_data, tmp_path):
    options = {
        'domain_defaults.optim_wrapper.optimizer.lr': float('inf'),
        'domain_defaults.steps': 1,
    }
    with pytest.raises(InputError, match='a weight is not finite at step 1'):
        build_runner(
            toy_config(toy_data, tmp_path, load_from=str(finished_run / 'model'), **options)
        ).train()
    assert ModelFolder(tmp_path / 'model').manifest()['domains'] == []


def seconds_run(arguments, kill_after=None, writes_to_survive=-1):
    """The time that a command took, or ``None`` if it was killed."""
    context = multiprocessing.get_context('forkserver')
    context.set_forkserver_preload(
        ['mmpops.engine.runner', 'mmpops.search.index', 'sklearn.cluster', 'mmpretrain.models']
    )
    process = context.Process(target=run_or_die, args=(arguments, writes_to_survive))
    process.start()
    start = time.monotonic()
    process.join(kill_after)
    process.kill()
    process.join()
    assert process.exitcode in (0, -signal.SIGKILL)
    return None if process.exitcode else time.monotonic() - start


@pytest.mark.slow
@pytest.mark.parametrize(('method', 'kills'), [('pops', 10), ('unlabelled', 5), ('daps', 5)])
def test_real_kills_change_no_byte(toy_data, tmp_path, method, kills):
    cfg = {
        'pops': toy_config(toy_data, 'unused', **{'domain_order': ['park', 'night']}),
        'unlabelled': toy_config(
            toy_data, 'unused', PLUS, domain_order='park', **{'domain_defaults.labelled': False}
        ),
        'daps': toy_daps(toy_data, 'unused'),
    }[method]
    cfg.checkpoint_minutes, cfg.testing.controls = 0, False
    train = 'train', save_config(cfg, tmp_path / 'config.json'), '--resume', '--work-dir'
    whole, draw = seconds_run([*train, tmp_path / 'whole']), random.Random(0)
    for number in range(kills):  # by turns, at a moment spread over the run and while saving
        share, folder = (number + draw.random()) / kills, tmp_path / str(number)
        writes = dict(pops=32, unlabelled=20, daps=20)[method]
        moment = (
            dict(writes_to_survive=int(writes * share))
            if number % 2
            else dict(kill_after=0.75 * whole * share)
        )
        assert seconds_run([*train, folder], **moment) is None
        if ModelFolder(folder / 'model').exists():
            ModelFolder(folder / 'model').load()
        seconds_run([*train, folder])
        assert model_files(folder) == model_files(tmp_path / 'whole')


@pytest.mark.slow
def test_real_kills_lose_nothing_of_an_index(model, toy_data, tmp_path):
    video = write_video(tmp_path / 'walk.mp4', pictures_of(toy_data / 'night') * 12)
    index = 'index', model, toy_data / 'park', video, '--rate', 10, '--out'
    whole, kills = seconds_run([*index, tmp_path / 'whole']), 0
    while seconds_run([*index, tmp_path / 'killed'], whole * (0.3 + 0.03 * kills)) is None:
        kills += 1
    assert kills > 1 and Store(tmp_path / 'killed').summary() == Store(tmp_path / 'whole').summary()
