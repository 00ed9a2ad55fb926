import json
import subprocess
import sys
from types import SimpleNamespace

import benchmark_commands
import figures
import misrouting
import numpy as np
import pytest
import timing
import yaml
import zoo
from across_cameras import calibration_gap, rights
from helpers import ROOT, save_config, small_config, small_seqnet, toy_config
from PIL import Image
from timing import measure
from workload import Workload

from mmpops import cli
from mmpops.datasets import Scene, Split, read_split
from mmpops.models import DAPS


def test_zoo_trains_once_and_writes_the_tables(toy_data, finished_run, tmp_path):
    cfg = toy_config(toy_data, 'unused', 'baselines/joint_swin-t_minibench.py')
    cfg.update(domains=[dict(name='joint', data=['park', 'night'], epochs=9)], log_level='INFO')
    (folder := tmp_path / 'configs/mine').mkdir(parents=True)
    command = [sys.executable, ROOT / 'tools/analysis_tools/zoo.py', '--steps=1']
    command += [save_config(cfg, folder / 'joint.json'), '--base', finished_run / 'model']
    outputs = [subprocess.check_output(command, cwd=tmp_path) for _ in range(2)]
    assert [b'joint: 16 images, 1 steps' in output for output in outputs] == [True, False]
    assert yaml.safe_load((tmp_path / 'model-index.yml').read_text()) == {
        'Import': ['configs/mine/metafile.yml']
    }
    assert (folder / 'README.md').read_text().count('[joint](joint.json)') == 1


def test_zoo_gives_the_spread_over_seeds():
    reports = [dict(domains=dict(a=dict(mAP=x)), mean=dict(mAP=x)) for x in (0.1, 0.2, 0.3)]
    model = dict(Name='m', Config='m.py', Results=zoo.results_of(reports, 5))
    assert zoo.table([model]).count('20.0 ± 10.0') == 2


def test_the_tables_in_the_repository_match_their_metafiles():
    for file in yaml.safe_load((ROOT / 'model-index.yml').read_text())['Import']:
        models = yaml.safe_load((ROOT / file).read_text())['Models']
        assert zoo.table(models) in (ROOT / file).with_name('README.md').read_text('utf-8')
        assert all((ROOT / model['Config']).is_file() for model in models)


def test_figures_are_drawn(toy_data, finished_run, tmp_path):
    for name in ('model', 'results.json'):
        (tmp_path / name).symlink_to(finished_run / name)
    figures.main([save_config(toy_config(toy_data, 'unused'), tmp_path / 'c.json'), str(tmp_path)])
    pictures = [Image.open(file).convert('L') for file in tmp_path.glob('*.png')]
    assert [picture.size for picture in sorted(pictures, key=lambda p: p.size)] == [
        (660, 420),
        (960, 672),
        (1080, 480),
    ]


def test_the_figure_of_stages_shows_each_domains_scores():
    history = dict(a=dict(a=dict(mAP=0.5)), b=dict(a=dict(mAP=0.25), b=dict(mAP=0.75)))
    lines = figures.draw_map_across_stages(history).axes[0].lines
    assert {line.get_label(): line.get_xydata().tolist() for line in lines} == dict(
        a=[[0, 50], [1, 25]], b=[[1, 75]]
    )


@pytest.mark.parametrize('baseline', [False, True])
@pytest.mark.parametrize('training', [False, True])
def test_the_benchmark_finds_every_part(tmp_path, baseline, training):
    config = save_config(small_config(), tmp_path / 'config.json')
    result = measure(
        Workload(config, (), tmp_path, (128, 96), 2, 1, 1, baseline=baseline), training
    )
    parts = {'routing', 'backbone', 'pyramid', 'proposals', 'box head', 're-id', 'other'}
    assert result['parts_ms'].keys() == parts | ({'backward'} if training else set())
    assert json.loads(json.dumps(result)) == result


def test_the_benchmark_times_daps_an_image(tmp_path, monkeypatch):
    clock, loss = [0], DAPS.loss

    def in_three_seconds(model, images, samples):
        clock[0] += 3
        assert model.self_taught and [sample.in_source for sample in samples] == [True, False]
        return loss(model, images, samples)

    monkeypatch.setattr(DAPS, 'loss', in_three_seconds)
    monkeypatch.setattr(timing, 'now', lambda: clock[0])
    config = save_config(
        small_seqnet('daps/daps_r50_cuhk-sysu-to-prw.py'), tmp_path / 'config.json'
    )
    assert (
        measure(Workload(config, (), tmp_path, (128, 96), 2, 1, 1), True, False)['model_ms'] == 1500
    )


@pytest.mark.integration
def test_every_command_can_be_timed(toy_data, plus_run, tmp_path):
    for part in ('train', 'test'):
        split = read_split(toy_data / 'night', part)
        benchmark_commands.write_enlarged(split, tmp_path / f'data/{part}.json', 448, 2)
    larger = read_split(tmp_path / 'data', 'test')
    assert len(larger.appearances) == 2 * len(split.appearances)
    assert np.allclose(larger.scenes[0].boxes, 2 * split.scenes[0].boxes)
    for command in benchmark_commands.commands(str(plus_run / 'model'), tmp_path, 1):
        assert cli.main(list(map(str, command))) == 0
    with pytest.raises(subprocess.CalledProcessError):
        benchmark_commands.measure('info', '-m', 'mmpops', 'info', tmp_path)


def test_results_across_cameras_are_judged_by_hand(tmp_path):
    box = np.array([0.0, 0, 20, 50])
    scenes = [Scene(f'{n}.jpg', tmp_path, box[None], ['a' if n < 2 else 'b']) for n in range(3)]
    ranked = (2, box), (0, box + 20), (0, box), (0, box), (1, box + 1)
    found = [SimpleNamespace(source=str(scenes[n].path), box=own) for n, own in ranked]
    assert rights(Split(tmp_path, scenes), 'a', found).tolist() == [0, 0, 1, 0, 1]
    # The five at 0.5 are too few to count.
    probabilities = np.repeat([0.1, 0.5, 0.9], [40, 5, 40])
    assert calibration_gap(probabilities, np.arange(85) >= 55) == pytest.approx(0.15)


@pytest.mark.integration
def test_misrouting_measures_each_domain(toy_data, plus_run, capsys):
    misrouting.main(
        [str(plus_run / 'model'), str(toy_data), '--crop=96', '--twins=park', '--steps=1']
    )
    lines = capsys.readouterr().out.splitlines()
    assert [line.replace(' ', '').split('|')[1:3] for line in lines[2:5]] == [
        [name, '100.0'] for name in ('park', 'station', 'night')
    ]
    assert lines[5].startswith('park as two domains: mAP')
