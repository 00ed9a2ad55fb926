"""No command deletes or replaces a file that mmpops did not write."""

import shutil

import numpy as np
import pytest
import torch
from helpers import BOX, model_files, run, toy_config
from mmengine import Config
from PIL import Image

from mmpops.apis.training import build_runner
from mmpops.datasets.toy import make_toy_data
from mmpops.errors import InputError
from mmpops.ownership import kind_of
from mmpops.search import PersonSearchInferencer

KEPT = 'mmpops did not write it'


def put(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f'my {name}')


def are_intact(folder, *names):
    return all((folder / name).read_text() == f'my {name}' for name in names)


def test_every_file_of_a_run_is_known_and_its_lookalike_is_not(finished_run, tmp_path):
    patterns = 'model/**/*.*', 'state/*', 'results/*', 'results.*'
    files = [f for pattern in patterns for f in finished_run.glob(pattern) if f.name != '.lock']
    assert len(files) > 10 and all(map(kind_of, files))
    np.savez(tmp_path / 'a.npz', boxes=np.zeros(4))
    torch.save({}, tmp_path / 'checkpoint.pth')
    for name in ('a.png', 'a.jpg'):
        Image.new('RGB', (9, 9)).save(tmp_path / name)
    (tmp_path / 'a.html').write_text('<!doctype html>\n<title>Mine</title>')
    assert not any(map(kind_of, tmp_path.iterdir()))


def test_overwriting_a_run_spares_all_else(finished_run, toy_data, tmp_path):
    mine = 'model/notes.txt', 'model/prompts/mine.safetensors', 'results/mine.npz', 'state/a.txt'
    shutil.copytree(finished_run, tmp_path, dirs_exist_ok=True)
    put(tmp_path, *mine)
    build_runner(toy_config(toy_data, tmp_path, overwrite=True, domain_order='park')).train()
    assert are_intact(tmp_path, *mine)
    assert set(model_files(tmp_path)) == {
        'base.safetensors', 'prompts/park.safetensors', 'prompts/mine.safetensors'
    }  # fmt: skip
    assert sorted(file.name for file in tmp_path.glob('results/*')) == ['mine.npz', 'park.npz']


@pytest.mark.parametrize(
    'name',
    ['results.md', 'results.json', 'results/park.npz', 'model/manifest.json', '.lock',
     'model/base.safetensors', 'model/prompts/park.safetensors', 'state/checkpoint.pth'],
)  # fmt: skip
def test_a_file_in_the_way_of_a_run_stops_it_before_it_trains(toy_data, tmp_path, name):
    put(tmp_path, name)
    with pytest.raises(InputError, match=f'{name}: exists, and {KEPT}'):
        build_runner(toy_config(toy_data, tmp_path, overwrite=True)).train()
    assert are_intact(tmp_path, name) and not (tmp_path / 'state/progress.json').exists()


def test_an_output_replaces_only_an_earlier_output(
    index, model, footage, toy_data, tmp_path, capsys
):
    data = shutil.copytree(toy_data / 'park', tmp_path / 'data')
    search = 'search', index.folder, footage / 'gate/1.PNG', *BOX, '--top', 1
    put(tmp_path, 'index.html')
    (tmp_path / 'link.png').symlink_to(footage / 'gate2/1.PNG')
    for command, own, others in (
        (('eval', model, data, '--out'), 'a.npz', [data / 'test.json', model / 'base.safetensors']),
        ((*search, '--png'), 'a.png', [footage / 'gate2/1.PNG', tmp_path / 'link.png']),
        ((*search, '--html'), 'a.html', [tmp_path / 'index.html']),
    ):
        assert [run(capsys, *command, tmp_path / own)[0] for _ in range(2)] == [0, 0]
        for other in others:
            before = other.read_bytes()
            assert KEPT in run(capsys, *command, other)[2] and other.read_bytes() == before
    assert 'is a folder' in run(capsys, 'eval', model, data, '--out', '.')[2]


def test_drawings_and_predictions_replace_only_their_like(
    model, footage, toy_data, tmp_path, capsys
):
    inferencer, settings = PersonSearchInferencer(model), dict(out_dir=tmp_path, no_save_pred=False)
    for name in ('preds/000000_1.json', 'vis/000000_1.jpg'):
        for _ in range(2):
            inferencer(footage / 'gate/1.PNG', **settings)
        put(tmp_path, name)
        with pytest.raises(InputError, match=KEPT):
            inferencer(footage / 'gate/1.PNG', **settings)
        assert are_intact(tmp_path, name)
        (tmp_path / name).unlink()


def test_a_file_in_the_place_of_a_shard_stays(model, plus_run, toy_data, capsys):
    put(model, 'prompts/gate.safetensors', 'prompts/park.safetensors')
    assert KEPT in run(capsys, 'learn', model, toy_data / 'park', '--name', 'gate')[2]
    assert KEPT in run(capsys, 'copy', plus_run / 'model', 'park', model, '--overwrite')[2]
    assert run(capsys, 'remove', model, 'park')[0] == 0
    assert are_intact(model, 'prompts/gate.safetensors', 'prompts/park.safetensors')


def test_the_demo_draws_over_no_data(tmp_path):
    put(tmp_path, 'park/train.json')
    make_toy_data(tmp_path, 2, 2)
    assert are_intact(tmp_path, 'park/train.json') and (tmp_path / 'night/test.json').exists()


def test_a_plain_config_is_not_dumped_over_itself(tmp_path):
    (tmp_path / 'mine.py').write_text(text := "model = dict(type='BaseDataPreprocessor')  # mine")
    for folder in (tmp_path, tmp_path / 'run', tmp_path / 'run'):
        cfg = Config.fromfile(tmp_path / 'mine.py')
        cfg.update(work_dir=str(folder), log_level='ERROR')
        build_runner(cfg)
    assert (tmp_path / 'mine.py').read_text() == text
    assert Config.fromfile(tmp_path / 'run/mine.py').model == cfg.model
