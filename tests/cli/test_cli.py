import json
import os
import subprocess
import sys

import numpy as np
import pytest
from helpers import ROOT, pictures_of, run
from PIL import Image

from mmpops.models import PoPS


def test_help_imports_nothing_heavy():
    absent = 'torch=None, numpy=None, mmengine=None'
    program = f'import sys; sys.modules.update({absent}); import mmpops.__main__'
    assert 'score' in subprocess.check_output([sys.executable, '-c', program, '--help'], text=True)


@pytest.mark.integration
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
    plus_run, toy_data, tmp_path, monkeypatch, capsys, arguments, message
):
    monkeypatch.chdir(tmp_path)
    places = dict(
        data=toy_data / 'park', run=plus_run, config=ROOT / 'configs/pops/pops_swin-t_demo.py'
    )
    status, _, error = run(capsys, *(word.format(**places) for word in arguments.split()))
    assert status == 1
    assert message in error
    assert len(error.splitlines()) == 1


@pytest.mark.integration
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


def test_a_name_that_the_terminal_cannot_show_is_escaped(index, footage):
    (footage / 'walk.mp4').rename(footage / '门.mp4')
    index.add(footage)
    command = [sys.executable, '-m', 'mmpops', 'sources', index.folder]
    out = subprocess.check_output(command, env=dict(os.environ, PYTHONIOENCODING='latin-1'))
    assert rb'\u95e8.mp4' in out


def test_sideways_and_thermal_data_score_as_their_plain_twin(model, toy_data, tmp_path, capsys):
    def evaluate(name, change, move=lambda *box: box, *flags):
        content = json.loads((toy_data / 'park/test.json').read_text())
        (tmp_path / name / 'images').mkdir(parents=True)
        for image, pixels in zip(content['images'], pictures_of(toy_data / 'park')):
            grey = pixels[..., 1].copy()
            grey[:3, :3], grey[-3:, -3:] = 0, 255
            image.update(file_name=f'{image["id"]}.png', width=None)
            Image.fromarray(change(grey)).save(tmp_path / name / 'images' / image['file_name'])
        for annotation in content['annotations']:
            annotation['bbox'] = list(move(*annotation['bbox']))
        (tmp_path / name / 'test.json').write_text(json.dumps(content))
        out = '--out', tmp_path / f'{name}.npz'
        assert run(capsys, 'eval', model, tmp_path / name, *out, *flags)[0] == 0
        return np.load(out[1])

    plain = evaluate('plain', lambda grey: grey)
    thermal = evaluate('thermal', lambda grey: 7000 + 2 * grey.astype(np.uint16))
    side = evaluate('side', np.rot90, lambda x, y, w, h: (y, 224 - x - w, h, w), '--rotate', 90)
    for other in (thermal, side):
        for name in ('embeddings', 'query_embeddings'):
            assert np.allclose(other[name], plain[name], atol=1e-4)
    assert np.allclose(
        side['boxes'],
        [0, 224, 0, 224] + [1, -1, 1, -1] * plain['boxes'][:, [1, 2, 3, 0]],
        atol=1e-3,
    )
