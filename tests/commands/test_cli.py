import json
import subprocess
import sys

import pytest
from helpers import ROOT, run
from PIL import Image

from mmpops.models import PoPS


def test_help_imports_nothing_heavy():
    absent = 'torch=None, numpy=None, mmengine=None'
    program = f'import sys; sys.modules.update({absent}); import mmpops.__main__'
    assert 'score' in subprocess.check_output([sys.executable, '-c', program, '--help'], text=True)


def test_a_command_of_its_own_skips_optional_packages(plus_run, toy_data):
    program = (
        'import gc, sys; from mmpops.cli import main; status = main(); '
        "print(status, gc.isenabled(), {'transformers', 'mmpretrain'} & set(sys.modules)); "
        'import mmpretrain.models'
    )
    command = [sys.executable, '-c', program, 'eval', plus_run / 'model', toy_data / 'park']
    assert subprocess.check_output(command, text=True).endswith('0 True set()\n')


def test_eval_score_and_the_run_agree(finished_run, toy_data, tmp_path, capsys, monkeypatch):
    seen, extract = [], PoPS._extract
    monkeypatch.setattr(
        PoPS, '_extract', lambda m, images, *a: seen.extend(images) or extract(m, images, *a)
    )
    data, saved = toy_data / 'park', tmp_path / 'park.npz'
    evaluated = json.loads(
        run(capsys, 'eval', finished_run / 'model', data, '--json', '--out', saved)[1]
    )
    assert sum(evaluated.pop('routing').values()) == len(seen) == 8
    assert json.loads(run(capsys, 'score', data, saved, '--json')[1]) == evaluated
    assert saved.read_bytes() == (finished_run / 'results/park.npz').read_bytes()


def test_eval_agrees_with_results_that_the_run_reused(plus_run, toy_data, tmp_path, capsys):
    run(capsys, 'eval', plus_run / 'model', toy_data / 'park', '--out', tmp_path / 'park.npz')
    assert (tmp_path / 'park.npz').read_bytes() == (plus_run / 'results/park.npz').read_bytes()


def test_check_counts_a_dataset(toy_data, capsys):
    status, out, _ = run(capsys, 'check', toy_data / 'night')
    assert (status, out.splitlines()[0]) == (0, 'Layout: COCO JSON with identities')
    assert out.splitlines()[3].replace(' ', '') == '|train|8|24|24|4|0|'


@pytest.mark.parametrize(
    ('arguments', 'message'),
    [
        ('check absent', 'absent: no such folder'),
        ('check .', 'holds no images, video or annotations'),
        ('score {data} absent.npz', 'absent.npz: No such file'),
        ('score {data} {data}/test.json', 'test.json: File is not a zip file'),
        ('score {data} {run}/results/park.npz --cross-camera', 'has no camera'),
        ('eval absent {data}', 'absent: is not a model folder'),
        ('eval {run}/model {data}/../pretrain', 'has no test split'),
        ('eval {run}/model {data} --domain zoo', 'no domain named zoo'),
        ('index {data}/test.json {run}/model --out i', 'test.json: is not a model folder'),
        ('learn {data}/test.json mine --name a', 'MODEL, which comes first, is a folder'),
        ('train absent.py', 'absent.py: No such file'),
        ('train {config} --cfg-options pretrian.steps=1', 'has no such setting'),
        ('train {config} --cfg-options steps', 'key=value'),
    ],
)
def test_a_mistake_gets_a_short_message(
    finished_run, toy_data, tmp_path, monkeypatch, capsys, arguments, message
):
    monkeypatch.chdir(tmp_path)
    places = dict(
        data=toy_data / 'park', run=finished_run, config=ROOT / 'configs/pops/pops_swin-t_demo.py'
    )
    status, _, error = run(capsys, *(word.format(**places) for word in arguments.split()))
    assert status == 1
    assert message in error
    assert len(error.splitlines()) == 1


def test_demo_ends_with_a_table_and_a_picture(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    options = ['pretrain.steps=1', 'domain_defaults.steps=1', 'domain_order=night']
    options += ['model.test_cfg.rcnn.score_thr=0.9', 'testing.controls=False']
    status, _, error = run(capsys, 'demo', '--cfg-options', *options)
    assert status == 0, error
    assert '| night' in (tmp_path / 'work_dirs/demo/results.md').read_text()
    assert Image.open('work_dirs/demo/matches.png').width > 448
    test = 'test', ROOT / 'configs/pops/pops_swin-t_demo.py', 'work_dirs/demo/model'
    assert run(capsys, *test, '--show-dir', 'shown', '--cfg-options', *options)[0] == 0
    assert (tmp_path / 'shown/night/query_0000.jpg').exists()
