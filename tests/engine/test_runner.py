import json
import shutil
import subprocess
import sys

import native_layouts as make
import numpy as np
import pytest
from helpers import ROOT, model_files, save_config, small_config, stop_at, toy_config

from mmpops.apis.training import build_runner
from mmpops.cli import main
from mmpops.engine.loop import StageLoop
from mmpops.engine.model_folder import ModelFolder
from mmpops.errors import InputError
from mmpops.evaluation import Results

pytestmark = pytest.mark.integration


def report_of(work_dir):
    return json.loads((work_dir / 'results.json').read_text())


def test_a_run_leaves_shards_and_a_table(finished_run):
    shards = {f'prompts/{name}.safetensors' for name in ('park', 'station', 'night')}
    assert model_files(finished_run).keys() == {'base.safetensors', *shards}
    report = report_of(finished_run)
    assert [list(scores) for scores in report['history'].values()] == [
        ['park'],
        ['park', 'station'],
        ['park', 'station', 'night'],
    ]
    for name, scores in report['domains'].items():
        routed = Results.load(finished_run / f'results/{name}.npz').domains.tolist()
        assert scores['routing_accuracy'] == routed.count(name) / 8
    before, after = (report['history'][stage]['park']['mAP'] for stage in ('park', 'night'))
    assert report['domains']['park']['mAP_forgetting'] == before - after
    assert 'Weighted by gallery' in (finished_run / 'results.md').read_text()


def test_testing_the_folder_repeats_the_run(finished_run, toy_data, tmp_path):
    config = save_config(toy_config(toy_data, 'unused'), tmp_path / 'config.json')
    command = [ROOT / 'tools/test.py', config, finished_run / 'model', '--work-dir', tmp_path]
    subprocess.run([sys.executable, *command], check=True)
    assert report_of(tmp_path)['domains'] == report_of(finished_run)['domains']
    again, first = (
        Results.load(folder / 'results/park.npz') for folder in (tmp_path, finished_run)
    )
    assert len(first.embeddings)
    assert np.array_equal(again.embeddings, first.embeddings)


def test_a_later_domain_changes_nothing_earlier(finished_run, toy_data, tmp_path):
    build_runner(toy_config(toy_data, tmp_path, domain_order=['park'])).train()
    assert model_files(tmp_path).items() < model_files(finished_run).items()
    build_runner(toy_config(toy_data, tmp_path, resume=True)).train()
    assert model_files(tmp_path) == model_files(finished_run)


def test_a_given_base_skips_pretraining(finished_run, toy_data, tmp_path):
    options = {'load_from': str(finished_run / 'model'), 'pretrain.data': 'absent'}
    build_runner(toy_config(toy_data, tmp_path, **options)).train()
    assert model_files(tmp_path) == model_files(finished_run)


@pytest.mark.parametrize('fatal_step', [2, 3, 5, 9])
def test_resuming_ends_with_the_same_files(
    finished_run, toy_data, tmp_path, monkeypatch, fatal_step
):
    steps, run_iter = [], StageLoop.run_iter

    def counted(loop, batch):
        steps.append(loop.iter)
        if len(steps) == fatal_step + 1:
            raise KeyboardInterrupt
        run_iter(loop, batch)

    monkeypatch.setattr(StageLoop, 'run_iter', counted)
    with pytest.raises(KeyboardInterrupt):
        build_runner(toy_config(toy_data, tmp_path, checkpoint_minutes=0)).train()
    build_runner(toy_config(toy_data, tmp_path, resume=True)).train()
    assert len(steps) == 3 + 3 * 4 + 1
    assert model_files(tmp_path) == model_files(finished_run)
    assert report_of(tmp_path) == report_of(finished_run)


def test_an_earlier_run_is_not_replaced_unasked(finished_run, toy_data, tmp_path):
    work_dir = shutil.copytree(finished_run, tmp_path / 'run')
    attempts = {
        'holds an earlier run': {},
        'settings of park have changed': {'resume': True, 'domain_defaults.steps': 9},
        'does not exist': {'overwrite': True, 'pretrain.data': 'absent'},
    }
    for message, options in attempts.items():
        with pytest.raises(InputError, match=message):
            build_runner(toy_config(toy_data, work_dir, **options)).train()
    assert model_files(work_dir) == model_files(finished_run)
    build_runner(toy_config(toy_data, work_dir, overwrite=True, domain_order=['night'])).train()
    assert model_files(work_dir).keys() == {'base.safetensors', 'prompts/night.safetensors'}


def test_faults_of_all_stages_are_reported_before_training(toy_data, tmp_path):
    faults = {
        'pretrain.optim_wrapper.optimizer.lr': -1,
        'domains.0.data': 'absent',
        'domains.1.batch_size': 0,
        'domains.1.epocs': 3,
        'domains.2.train_pipeline': [dict(type='Nonsense')],
        'domains.2.param_scheduler': [dict(type='StepLR')],
        'model.prompts.length': 0,
    }
    with pytest.raises(InputError) as error:
        build_runner(toy_config(toy_data, tmp_path, **faults)).train()
    expected = [
        '7 problems',
        '- pre-training: optim_wrapper: Invalid learning rate',
        f'- park: {toy_data / "absent"} does not exist',
        '- station: batch_size must be a positive integer, not 0',
        '- station: unknown setting epocs',
        '- night: train_pipeline: Nonsense is not in',
        '- night: param_scheduler:',
        '- model: length must be positive',
    ]
    lines = str(error.value).splitlines()
    assert [line[: len(start)] for line, start in zip(lines, expected)] == expected
    assert not (tmp_path / 'model').exists()


@pytest.mark.parametrize(
    ('fault', 'cause'),
    [
        ({'model.roi_head.loss_reid.channels': 9}, 'model: its parts do not fit together'),
        ({'model.precision': 'fp16'}, 'fp16 needs a GPU'),
        ({'domains.2.train_pipeline': [dict(type='LoadImageFromFile')]}, 'end with PackScene'),
        ({'domains.0.data': 'park/train.json'}, 'tested on its training images'),
        ({'domains.0.data': ['park', 'night']}, '2 test sets are named night'),
        ({'num_workers': -1, 'testing.contols': 1}, 'num_workers must be.*\n.*unknown setting'),
        ({'domains.0': dict(data='absent', test_scale=9)}, 'test_scale must be.*\n.*not exist'),
    ],
)
def test_faults_that_would_show_late_show_first(toy_data, tmp_path, fault, cause):
    with pytest.raises(InputError, match=cause):
        build_runner(toy_config(toy_data, tmp_path, **fault)).train()
    assert not (tmp_path / 'state').exists()


def test_the_saved_model_tests_alike_in_bf16(finished_run, toy_data, tmp_path):
    options = {'model.precision': 'bf16', 'domain_order': 'park', 'testing.controls': False}
    for base, work_dir, task in ((finished_run, 'a', 'train'), (tmp_path / 'a', 'b', 'test')):
        cfg = toy_config(toy_data, tmp_path / work_dir, load_from=str(base / 'model'), **options)
        getattr(build_runner(cfg), task)()
    assert len({(tmp_path / name / 'results/park.npz').read_bytes() for name in 'ab'}) == 1


def test_a_loss_that_is_not_finite_saves_nothing(finished_run, toy_data, tmp_path):
    options = {'load_from': str(finished_run / 'model'), 'model.roi_head.loss_reid.scale': np.inf}
    with pytest.raises(InputError, match='not finite at step 1'):
        build_runner(toy_config(toy_data, tmp_path, checkpoint_minutes=0, **options)).train()
    assert ModelFolder(tmp_path / 'model').manifest()['domains'] == []
    assert not (tmp_path / 'state/checkpoint.pth').exists()


def test_accumulated_steps_update_once_and_resume_exactly(
    finished_run, toy_data, tmp_path, monkeypatch
):
    def runner(folder, **options):
        options |= {'domain_defaults.optim_wrapper.accumulative_counts': 2, 'domain_order': 'park'}
        return build_runner(
            toy_config(
                toy_data, tmp_path / folder, load_from=str(finished_run / 'model'), **options
            )
        )

    (whole := runner('whole')).train()
    assert {int(state['step']) for state in whole.optim_wrapper.optimizer.state.values()} == {2}
    with stop_at(monkeypatch, 3):
        runner('broken', checkpoint_minutes=0).train()
    runner('broken', resume=True).train()
    assert model_files(tmp_path / 'broken') == model_files(tmp_path / 'whole')


def test_the_flags_and_tensorboard(finished_run, toy_data, tmp_path):
    events = pytest.importorskip('tensorboard.backend.event_processing.event_accumulator')
    options = {'default_hooks.logger.interval': 1, 'domain_defaults.param_scheduler': []}
    cfg = toy_config(
        toy_data, tmp_path, load_from=str(finished_run / 'model'), domain_order='park', **options
    )
    cfg.visualizer.update(
        name='board', vis_backends=[dict(type=f'{n}VisBackend') for n in ('Local', 'Tensorboard')]
    )
    config = save_config(cfg, tmp_path / 'config.json')
    assert main(['train', config, '--amp', '--auto-scale-lr']) == 0
    board = events.EventAccumulator(str(next(tmp_path.glob('*/vis_data')))).Reload()
    assert [event.value for event in board.Scalars('lr')] == pytest.approx([0.03 * 2 / 4] * 4)
    assert "precision='mixed'" in next(tmp_path.glob('*/vis_data/config.py')).read_text()

    assert (
        main(['test', config, str(tmp_path / 'model'), '--show-dir', str(tmp_path / 'shown')]) == 0
    )
    queries = Results.load(tmp_path / 'results/park.npz').query_embeddings
    assert len(list(tmp_path.glob('shown/park/query_*.jpg'))) == len(queries) > 0


def test_the_router_can_have_a_rate_of_its_own(finished_run, toy_data, tmp_path):
    options = {'load_from': str(finished_run / 'model'), 'domain_defaults.router_lr': 0.5}
    runner = build_runner(toy_config(toy_data, tmp_path, domain_order='park', **options))
    signature = list(runner.train().domains[0].signature.parameters())
    banks, routing = runner.optim_wrapper.optimizer.param_groups
    assert (banks['initial_lr'], routing['initial_lr']) == (0.03, 0.5)
    assert set(routing['params']) == set(signature) and set(banks['params']).isdisjoint(signature)


def test_the_papers_config_says_what_data_to_get(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(['train', str(ROOT / 'configs/pops/pops_swin-s_cps.py')]) == 1
    message = capsys.readouterr().err
    for folder in ('CrowdHuman', 'coco', 'CUHK-SYSU', 'PRW', 'MovieNet-PS'):
        assert f'data/{folder} does not exist: put ' in message


@pytest.mark.parametrize('name', ['pops_swin-s_cps.py', 'pops_swin-s_thumbnail_cps.py'])
def test_the_papers_configs_run_on_native_layouts(tmp_path, name):
    builders = make.crowdhuman, make.coco, make.cuhk_sysu, make.prw, make.movienet
    for build, folder in zip(builders, ('CrowdHuman', 'coco', 'CUHK-SYSU', 'PRW', 'MovieNet-PS')):
        build(tmp_path / folder)
    cfg = small_config(f'pops/{name}', data_root=str(tmp_path), work_dir=str(tmp_path / 'run'))
    for stage in (cfg.pretrain, cfg.domain_defaults, cfg.domains[2]):
        stage.update(epochs=2, batch_size=2)
        stage.train_pipeline[1].scales = [(128, 64), (128, 96)]
        if 'test_scale' in stage:
            stage.test_scale = (128, 96)
    build_runner(cfg).train()
    report = report_of(tmp_path / 'run')
    assert report['weights'] == {'cuhk-sysu': 2, 'prw': 3, 'movienet-ps': 2}
    assert {'mAP', 'det_AP', 'routing_accuracy'} <= report['weighted'].keys()
