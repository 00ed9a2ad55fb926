import json
import shutil
from types import SimpleNamespace

import native_layouts as make
import numpy as np
import pytest
from helpers import (
    PLUS,
    model_files,
    pictures_of,
    run,
    small_seqnet,
    stop_at,
    toy_config,
    toy_daps,
    write_video,
)
from mmengine.hooks import Hook
from PIL import Image
from safetensors.torch import load_file
from torch.testing import assert_close

from mmpops.adaptation import first_boxes
from mmpops.adaptation.first_boxes import CocoDetector, detect_boxes
from mmpops.adaptation.self_training import SelfTraining
from mmpops.apis.recipe import choose_scale
from mmpops.apis.training import build_runner
from mmpops.boxes import box_iou
from mmpops.datasets import Scene, Split, read_split
from mmpops.datasets.footage import sample_footage
from mmpops.engine.model_folder import ModelFolder
from mmpops.engine.testing import Tester
from mmpops.errors import InputError
from mmpops.evaluation import Results
from mmpops.media.images import read_image

pytestmark = pytest.mark.integration


@pytest.mark.parametrize('step', [2, 4, 6])  # within the first round, at the second, and within it
def test_daps_resumes_exactly(daps_run, toy_data, tmp_path, monkeypatch, step):
    with stop_at(monkeypatch, step):
        build_runner(toy_daps(toy_data, tmp_path, checkpoint_minutes=0)).train()
    build_runner(toy_daps(toy_data, tmp_path, resume=True)).train()
    assert model_files(tmp_path) == model_files(daps_run)


def test_load_from_starts_from_the_trained_network(daps_run, toy_data, tmp_path):
    for _ in range(2):  # and resumes
        options = {'load_from': str(daps_run / 'model'), 'domains.0.steps': 1, 'resume': True}
        build_runner(toy_daps(toy_data, tmp_path, **options)).train()
    assert_close(
        load_file(tmp_path / 'model/base.safetensors'),
        load_file(daps_run / 'model/shared.safetensors'),
    )


def test_the_target_is_images_alone(daps_run, toy_data, tmp_path):
    (tmp_path / 'bare').mkdir()
    for scene in read_split(toy_data / 'night', 'train').scenes:
        shutil.copy(scene.path, tmp_path / 'bare')
    build_runner(toy_daps(toy_data, tmp_path, **{'domains.0.data': str(tmp_path / 'bare')})).train()
    assert model_files(tmp_path) == model_files(daps_run)


def test_a_daps_model_opens_and_refuses_to_learn(daps_run, toy_data, capsys):
    results = Tester(ModelFolder(daps_run / 'model').load()).results(
        read_split(toy_data / 'night', 'test')
    )
    assert np.array_equal(
        results.embeddings, Results.load(daps_run / 'results/night.npz').embeddings
    )
    assert (
        'share weights'
        in run(capsys, 'learn', daps_run / 'model', toy_data / 'park', '--name', 'x')[2]
    )
    assert json.loads(run(capsys, 'info', daps_run / 'model', '--json')[1])['method'] == ['DAPS']


@pytest.mark.parametrize(
    'name',
    [
        'daps/daps_r50_cuhk-sysu-to-prw.py',
        'daps/daps_r50_prw-to-cuhk-sysu.py',
        'seqnet/seqnet_r50_cuhk-sysu.py',
        'seqnet/seqnet_r50_prw.py',
    ],
)
def test_the_published_configs_run_on_native_layouts(tmp_path, name):
    make.cuhk_sysu(tmp_path / 'CUHK-SYSU')
    make.prw(tmp_path / 'PRW')
    cfg = small_seqnet(name, data_root=str(tmp_path), work_dir=str(tmp_path / 'run'))
    cfg.domain_defaults.train_pipeline[1].scale = cfg.domain_defaults.test_scale = (128, 96)
    cfg.domains[0].update(epochs=9, batch_size=2)
    cfg.testing.cbgm = (10, 3)
    trained = build_runner(cfg).train()
    assert 'mAP' in json.loads((tmp_path / 'run/results.json').read_text())['mean']
    assert bool(trained.labeller and len(trained.labeller.boxes)) == name.startswith('daps')


def test_a_stage_of_the_wrong_kind_is_refused(toy_data, tmp_path):
    attempts = {
        'DAPS needs a source': toy_daps(toy_data, tmp_path, **{'domains.0.source': None}),
        'only DAPS trains on a source': toy_config(
            toy_data, tmp_path, **{'domains.0.source': 'night'}
        ),
    }
    for message, cfg in attempts.items():
        with pytest.raises(InputError, match=message):
            build_runner(cfg).train()


def test_an_unlabelled_stage_of_pops_plus_resumes_exactly(
    plus_run, toy_data, tmp_path, monkeypatch
):
    def train(folder, **options):
        options |= {'domain_defaults.labelled': False, 'load_from': str(plus_run / 'model')}
        build_runner(
            toy_config(toy_data, tmp_path / folder, PLUS, domain_order='park', **options)
        ).train()
        return model_files(tmp_path / folder)

    with stop_at(monkeypatch, 3):
        train('broken', checkpoint_minutes=0)
    assert train('broken', resume=True) == train('whole')


def test_relabelling_is_neither_an_epoch_nor_part_of_a_step(
    plus_run, toy_data, tmp_path, monkeypatch
):
    hours, epochs, relabel = [], [], SelfTraining.relabel
    monkeypatch.setattr(SelfTraining, 'relabel', lambda self: hours.append(1) or relabel(self))
    clock = SimpleNamespace(time=lambda: 3600 * len(hours), monotonic=lambda: 0)
    for module in ('mmpops.engine.loop', 'mmengine.hooks.iter_timer_hook'):
        monkeypatch.setattr(f'{module}.time', clock)
    options = {'domain_defaults.labelled': False, 'load_from': str(plus_run / 'model')}
    runner = build_runner(toy_config(toy_data, tmp_path, PLUS, domain_order='park', **options))
    hook = Hook()
    hook.before_train_epoch = hook.after_train_epoch = lambda runner: epochs.append(runner.iter)
    runner.register_hook(hook)
    runner.train()
    assert hours and epochs == [0, runner.iter]
    assert runner.message_hub.get_scalar('train/time').max() == 0


def test_a_video_becomes_a_domain_and_changes_no_other(model, toy_data, tmp_path, capsys):
    run(capsys, 'remove', model, 'night')
    before = model_files(model.parent)
    video = write_video(tmp_path / 'night.mp4', pictures_of(toy_data / 'night', 'train') * 3, crf=5)
    status, out, _ = run(
        capsys, 'learn', model, video, '--name', 'dark', '--steps', 2, '--max-frames', 10
    )
    assert status == 0 and out.startswith('Learning without identities from 10 images')
    assert 'Expect about' in out and 'dark: found' in out
    assert before.items() < model_files(model.parent).items()
    assert (
        json.loads(run(capsys, 'eval', model, toy_data / 'night', '--json')[1])['routing']['dark']
        == 8
    )


def test_footage_with_nobody_changes_nothing(model, tmp_path, capsys):
    manifest = json.loads((model / 'manifest.json').read_text())
    manifest['model']['labeller']['sure_score'] = 1.0  # the small model knows no better
    (model / 'manifest.json').write_text(json.dumps(manifest))
    before = model_files(model.parent), (model / 'manifest.json').read_bytes()
    video = write_video(tmp_path / 'wall.mp4', [np.zeros((64, 64, 3), np.uint8)] * 5)
    status, _, error = run(capsys, 'learn', model, video, '--name', 'wall')
    assert status == 1 and 'too few that are clear, in 4 frames' in error
    assert (model_files(model.parent), (model / 'manifest.json').read_bytes()) == before


@pytest.mark.parametrize('boxes', [2, 0])
def test_a_new_model_trains_on_the_boxes_of_a_coco_detector(
    small_learning, toy_data, tmp_path, capsys, boxes
):
    del small_learning[boxes:]
    options = '--name', 'park', '--steps', 2, '--new', '--ignore-labels'
    _, out, error = run(capsys, 'learn', tmp_path / 'new', toy_data / 'park', *options)
    assert 'park: found 16 boxes' in out if boxes else 'found no people' in error
    assert (tmp_path / 'new').exists() == bool(boxes)


def test_footage_is_not_enlarged_until_people_fall_apart(tmp_path, monkeypatch):
    def find_in(scale, split):
        whole, small, half = [0, 0, 40, 100], [90, 0, 94, 10], [0, 0, 40, 50]
        boxes = {448: [whole], 640: [whole, small], 896: [half, small]}[scale[0]]
        return [SimpleNamespace(boxes=np.array(boxes, float), scores=np.ones(len(boxes)))]

    monkeypatch.setattr(first_boxes, 'DetectorModel', lambda _, scale: scale)
    monkeypatch.setattr(first_boxes, 'find_in', find_in)
    base = SimpleNamespace(labeller=SimpleNamespace(confident_score=0.8))
    scenes, side = detect_boxes(base, [Scene('a.jpg', tmp_path, size=(400, 200))])
    assert (side, len(scenes[0].boxes), choose_scale(scenes, side)) == (640, 2, (640, 320))


def test_the_coco_detector_finds_real_people(public_data):
    pytest.importorskip('transformers')
    scene = read_split(public_data / 'minibench/mall', 'train').scenes[0]
    tallest = scene.boxes[np.argsort(scene.boxes[:, 1] - scene.boxes[:, 3])[:3]]
    assert (
        box_iou(tallest[:, None], CocoDetector('cpu')(read_image(scene.path))).max(1) > 0.5
    ).all()


def test_a_sample_is_runs_of_neighbours_spread_over_the_footage(tmp_path):
    scenes = [Scene(f'{number}.jpg', tmp_path, camera=number // 100) for number in range(200)]
    for scene in scenes:
        Image.new('L', (8, 8)).save(scene.path)
    sample = sample_footage(Split(tmp_path, scenes[::-1]), [], 45, tmp_path).scenes
    expected = [start + step for start in (0, 50, 100, 150) for step in range(10)]
    assert [int(scene.path.stem) for scene in sample] == expected
    assert [len({scene.camera for scene in sample[:end]}) for end in (10, 11, 40)] == [1, 2, 4]


def test_a_bad_file_does_not_stop_learning_from_the_others(model, toy_data, tmp_path, capsys):
    (footage := tmp_path / 'footage').mkdir()
    write_video(footage / 'good.mp4', pictures_of(toy_data / 'night'))
    for name in ('bad.mp4', 'bad.jpg', 'phone.heic'):
        (footage / name).write_text(name)
    (footage / 'labels.xml').write_text('<annotation><object><bndbox/></object></annotation>')
    learning = 'learn', model, footage, '--name', 'gate', '--steps', 1, '--rotate', 180
    status, _, error = run(capsys, *learning)
    assert status == 1 and 'labels.xml' in error and '--ignore-labels' in error
    status, _, error = run(capsys, *learning, '--ignore-labels')
    assert status == 0 and all(text in error for text in ('bad.mp4: ', 'bad.jpg: ', '1 .heic'))


def test_a_stage_without_labels_trains_beside_labels_that_cannot_be_read(
    plus_run, toy_data, tmp_path
):
    shutil.copytree(toy_data / 'night/images', tmp_path / 'voc')
    (tmp_path / 'voc/test_000.xml').write_text('<annotation><object/></annotation>')
    cfg = toy_config(tmp_path, tmp_path / 'run', PLUS, load_from=str(plus_run / 'model'))
    cfg.domains = [dict(name='voc', data='voc', labelled=False, steps=1)]
    runner = build_runner(cfg)
    (stage,) = runner.prepare('train', 'test')
    assert stage.data.num_images == 16 and not stage.data.test
    assert 'voc is not tested' in stage.data.notes[-1] and 'test_000.xml' in stage.data.notes[-1]
