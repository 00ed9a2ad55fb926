"""Models of ONNX files, through the commands."""

import json
import shutil
import subprocess
import sys

import cv2
import numpy as np
import pytest
import torch
from helpers import ROOT, run, write_video
from mmdet.structures import DetDataSample
from ready_networks import PORTRAIT, save_onnx, write_detector, write_embedder

from mmpops.apis import evaluate, learn, new, train
from mmpops.datasets import read_split
from mmpops.errors import InputError
from mmpops.evaluation import Results
from mmpops.evaluation.search import rankings
from mmpops.media.images import cut_out, read_image
from mmpops.registry import MODELS
from mmpops.runtime import open_model
from mmpops.search import PersonIndex, PersonSearchInferencer
from mmpops.two_step.file_detector import FileDetector
from mmpops.two_step.file_embedder import FileEmbedder
from mmpops.two_step.openvino_network import openvino


@pytest.fixture(scope='module')
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp('networks')
    return dict(
        detector=write_detector(folder / 'yolo.onnx'), embedder=write_embedder(folder / 'reid.ONNX')
    )


@pytest.fixture(scope='module')
def made(files, tmp_path_factory):
    new(folder := tmp_path_factory.mktemp('made'), **files)
    return folder


@pytest.fixture
def ready(made, tmp_path):
    return shutil.copytree(made, tmp_path / 'ready')


@pytest.fixture(scope='module')
def crops(toy_data, tmp_path_factory):
    """Park's test people, named as in Market-1501."""
    folder = tmp_path_factory.mktemp('crops')
    for number, scene in enumerate(read_split(toy_data / 'park', 'test').scenes):
        for person, box in zip(scene.people, scene.boxes):
            name = f'{int(person[5:]) + 1:04}_c{1 + number % 2}s1_{number:06}_00.png'
            cv2.imwrite(str(folder / name), cut_out(read_image(scene.path), box))
    return folder


def test_new_says_what_it_assumed_and_keeps_no_path(files, tmp_path, capsys):
    flags = [part for role, file in files.items() for part in (f'--{role}', file)]
    status, out, _ = run(capsys, 'new', tmp_path / 'model', *flags)
    assert status == 0 and 'yolo.onnx, YOLOv8 or later, 640 x 640, input rgb-1' in out
    assert 'reid.ONNX, 64 x 32, input rgb-imagenet' in run(capsys, 'info', tmp_path / 'model')[1]
    assert str(files['detector'].parent) not in (tmp_path / 'model/manifest.json').read_text()
    assert 'already exists' in run(capsys, 'new', tmp_path / 'model', *flags)[2]


@pytest.mark.parametrize(
    ('change', 'cause'),
    [
        (dict(embedder_input='rgb-255'), 'much worse with the input rgb-255'),
        (
            dict(detector_input='rgb-imagenet'),
            'much worse with the input rgb-imagenet than with rgb-1',
        ),
        (dict(embedder_input='yuv'), 'must be one of rgb-imagenet'),
        (dict(embedder_size=[256, 128]), 'pictures of 64 x 32 only'),
        (dict(person_class=3), 'classes 0 to 0'),
        (dict(min_score=25), 'between 0 and 1'),
        (dict(smallest=3), 'at least 16'),
        (dict(detector_checkpoint='x.pth'), "no setting 'checkpoint'"),
        (dict(detector='yolov5n.pt'), 'Export it to ONNX'),
        (dict(detector='gone.onnx'), 'No such file'),
        (dict(embedder='some/folder/gone'), 'neither a file, a folder nor'),
    ],
)
def test_what_does_not_fit_is_refused(files, tmp_path, change, cause):
    with pytest.raises(InputError, match=cause):
        new(tmp_path / 'model', **files | change)
    assert not list(tmp_path.iterdir())


def test_swapped_broken_and_blind_files_are_refused(files, tmp_path):
    (broken := tmp_path / 'broken.onnx').write_bytes(files['embedder'].read_bytes()[:99])
    text = save_onnx(tmp_path / 'text.onnx', [('Relu', 'x', 'y')], dict(x=[1, 9]), dict(y=[1, 9]))
    blind = write_detector(tmp_path / 'blind.onnx', PORTRAIT / 9)
    for change, cause in [
        (dict(detector=files['embedder']), "not a YOLO's"),
        (dict(embedder=files['detector']), 'not one embedding'),
        (dict(embedder=broken), 'not a sound ONNX'),
        (dict(embedder=text), 'takes no colour pictures'),
        (dict(detector=blind), 'finds nobody'),
    ]:
        with pytest.raises(InputError, match=cause):
            new(tmp_path / 'model', **files | change)
    new(tmp_path / 'model', blind, files['embedder'], unchecked=True)


@pytest.mark.parametrize(
    'shape', [('n', 3, 64, 32), (4, 3, 64, 32), ('n', 'c', 64, 32), (1, 64, 32, 3)]
)
def test_an_embedder_gets_its_convention(tmp_path, shape):
    crop, file = (
        np.full((50, 20, 3), (0, 51, 255), np.uint8),
        write_embedder(tmp_path / 'a.onnx', shape),
    )
    standard = (np.array([1, 0.2, 0]) - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
    for convention, planes in (None, standard), ('bgr-signed', [-1, -0.6, 1]):
        (row,) = FileEmbedder(file, input=convention)([crop])
        assert row[::32] == pytest.approx(np.tanh(planes), abs=0.01)
    openvino().save_model(FileEmbedder(file).network.graph, tmp_path / 'a.xml')
    assert FileEmbedder(tmp_path / 'a.xml').input == 'bgr-255'


def test_boxes_come_back_in_the_pictures_pixels(files):
    detector = FileDetector(files['detector'])
    boxes, scores = detector(np.zeros((960, 1280, 3), np.uint8), detector.window)
    assert (boxes.tolist(), scores.tolist()) == ([(2 * PORTRAIT).tolist()], [pytest.approx(0.9)])


def test_a_folder_of_crops_is_indexed_and_searched_as_crops(ready, crops, tmp_path, capsys):
    assert (
        '24 pictures are small and upright'
        in run(capsys, 'index', ready, crops, '--out', tmp_path / 'i')[1]
    )
    first, second, *others = sorted(crops.glob('0001_*'))
    found = json.loads(
        run(capsys, 'search', tmp_path / 'i', first, second, '--together', '--json')[1]
    )
    best = found[: 2 + len(others)]
    assert {own['source'] for own in best} == set(map(str, [first, second, *others]))
    assert [own['match'] for own in found] == [own in best for own in found]
    assert best[0]['box'][:2] == [0, 0] and best[0]['verdict'] == 'likely'
    together = PersonIndex(tmp_path / 'i').search_together([first, second])
    assert [match.to_json() for match in together] == found


def test_an_index_of_one_person_knows_her_from_others(ready, crops, tmp_path):
    index, own, other = (
        PersonIndex(tmp_path / 'index', ready),
        min(crops.iterdir()),
        max(crops.iterdir()),
    )
    index.add(own)
    (same,), (stranger,) = index.search(own), index.search(other)
    assert same.similarity == pytest.approx(1, abs=0.01) and same.match and not stranger.match


def test_an_index_outlives_a_pinned_domain(ready, crops, tmp_path, capsys):
    folder = shutil.copytree(crops, tmp_path / 'plain')
    for number, file in enumerate(sorted(folder.iterdir())):
        file.rename(folder / f'img{number}.png')
    assert (
        'Took 24 of 24 pictures as crops'
        in run(capsys, 'learn', ready, folder, '--name', 'site')[2]
    )
    PersonIndex(tmp_path / 'index', ready).add(folder, domain='site')
    assert PersonIndex(tmp_path / 'index').search(folder / 'img0.png')[0].domain == 'site'
    run(capsys, 'remove', ready, 'site')
    assert PersonIndex(tmp_path / 'index').search(folder / 'img0.png')[0].domain == ''


def test_evaluation_gives_the_similarities_of_a_search(ready, toy_data, tmp_path):
    learn(ready, toy_data / 'park', 'park')
    evaluate(ready, toy_data / 'park', out=tmp_path / 'results.npz')
    split, index = read_split(toy_data / 'park', 'test'), PersonIndex(tmp_path / 'index', ready)
    index.add([scene.path for scene in split.scenes])
    query, ranking = split.queries[0], next(rankings(split, Results.load(tmp_path / 'results.npz')))
    found = index.search(split.scenes[query.scene].path, query.box, top=99)
    expected = np.sort(ranking.similarities)[::-1]
    assert [match.similarity for match in found] == pytest.approx(expected, abs=5e-3)


def test_given_boxes_are_scored_without_the_detector(ready, toy_data, capsys):
    shutil.rmtree(ready / 'detector')
    scores = json.loads(run(capsys, 'eval', ready, toy_data / 'park', '--given-boxes', '--json')[1])
    assert scores['mAP'] > 0.9 and 'det_AP' not in scores
    assert 'detector: is damaged' in run(capsys, 'eval', ready, toy_data / 'park')[2]


def test_domains_are_added_copied_and_removed(ready, made, toy_data, crops, tmp_path, capsys):
    index = PersonIndex(tmp_path / 'index', ready)
    index.add(crops)
    learn(ready, toy_data / 'park', 'park')
    shard = (ready / 'prompts/park.safetensors').read_bytes()
    before = evaluate(ready, toy_data / 'park', given_boxes=True)
    learn(ready, toy_data / 'night', 'night')
    after = evaluate(ready, toy_data / 'park', given_boxes=True)
    assert after == dict(before, routing=dict(before['routing'], night=0))
    assert '/0001_' in PersonIndex(tmp_path / 'index').search(min(crops.iterdir()))[0].source
    other = shutil.copytree(made, tmp_path / 'other')
    assert (
        run(capsys, 'copy', ready, 'park', other)[0] == run(capsys, 'remove', ready, 'park')[0] == 0
    )
    assert (other / 'prompts/park.safetensors').read_bytes() == shard
    assert evaluate(other, toy_data / 'park', given_boxes=True, domain='park')['routing'] == dict(
        park=8
    )
    with pytest.raises(InputError, match='no domain park, only night'):
        evaluate(ready, toy_data / 'park', domain='park')


@pytest.mark.parametrize('flags', [['--exclude-identities', '0001'], ['--ignore-labels']])
def test_crops_are_learned(ready, crops, tmp_path, capsys, flags):
    shutil.copytree(crops, tmp_path / 'set/bounding_box_train')
    shutil.copytree(crops, tmp_path / 'set/bounding_box_test')
    out = run(capsys, 'learn', ready, tmp_path / 'set', '--name', 'site', *flags)[1]
    left = 24 - len(list(crops.glob('0001_*')))
    assert ('24 sightings of about' if len(flags) == 1 else f'{left} sightings of 3') in out
    scores = evaluate(ready, tmp_path / 'set')
    assert 'Cameras: 2' in out and scores['mAP'] > 0.7 and scores['routing'] == dict(site=24)


def test_footage_is_learned_without_labels(ready, tmp_path, capsys):
    frames = np.zeros((4, 6, 480, 640, 3), np.uint8)
    frames[:] = np.reshape(
        [(200, 0, 0), (0, 200, 0), (0, 0, 200), (200, 200, 200)], (4, 1, 1, 1, 3)
    )
    write_video(tmp_path / 'gate.mp4', list(frames.reshape(24, 480, 640, 3)), list(range(24)))
    out = run(capsys, 'learn', ready, tmp_path / 'gate.mp4', '--name', 'gate')[1]
    assert 'Fitted 24 sightings of about' in out and open_model(ready).domains == ['gate']
    write_video(tmp_path / 'short.mp4', list(frames[0]), list(range(6)))
    assert 'found 6 people' in run(capsys, 'learn', ready, tmp_path / 'short.mp4', '--name', 'x')[2]


def test_the_module_and_the_inferencer_agree(files, made):
    picture = np.random.default_rng(0).integers(255, size=(480, 640, 3), dtype=np.uint8)
    (expected,) = PersonSearchInferencer(made)(picture)['predictions']
    searcher = MODELS.build(dict(type='TwoStepSearcher', **files))
    sample = DetDataSample(
        metainfo=dict(scale_factor=(2, 2)), query_boxes=torch.tensor(PORTRAIT[None] / 2)
    )
    batch = dict(inputs=[torch.from_numpy(picture).permute(2, 0, 1)], data_samples=[sample])
    (sample,) = searcher.test_step(batch)
    assert (2 * sample.pred_instances.bboxes).tolist() == expected['bboxes'] == [PORTRAIT.tolist()]
    assert np.allclose(sample.query_embeddings, expected['embeddings'], atol=1e-3)


@pytest.mark.integration
def test_the_config_learns_its_domains_and_resumes(files, toy_data, tmp_path):
    config = ROOT / 'configs/two_step/two-step_detr-siglip2_minibench.py'
    domains = [dict(name=name, data=name) for name in ('park', 'night')]
    options = dict(model={role: str(file) for role, file in files.items()}, data_root=str(toy_data))
    train(config, work_dir=tmp_path, cfg_options=dict(options, domains=domains[:1]))
    with pytest.raises(InputError, match='earlier run'):
        train(config, work_dir=tmp_path, cfg_options=dict(options, domains=domains))
    model = train(
        config, work_dir=tmp_path, cfg_options=dict(options, domains=domains), resume=True
    )
    report = json.loads((tmp_path / 'results.json').read_text())['domains']
    assert model.domains == list(report) == ['park', 'night']
    assert report['night']['mAP'] == evaluate(model, toy_data / 'night')['mAP']
    model = train(
        config, work_dir=tmp_path, cfg_options=dict(options, domains=domains[1:]), overwrite=True
    )
    assert model.domains == ['night']


def test_files_need_no_torch_and_open_no_connection(files, crops, tmp_path):
    program = """if True:
        import sys
        sys.modules.update(dict.fromkeys(['torch', 'mmengine']))
        watched = 'socket.', 'urllib.', 'os.fork'
        sys.addaudithook(lambda event, _: event.startswith(watched) and print(event))
        from mmpops.cli import main
        detector, embedder, crops, query = sys.argv[1:]
        assert not main(['new', 'model', '--detector', detector, '--embedder', embedder])
        assert not main(['index', 'model', crops, '--out', 'index'])
        assert not main(['search', 'index', query])
        print([name for name in sys.modules if 'telemetry' in name])
    """
    command = [sys.executable, '-c', program, *files.values(), crops, min(crops.iterdir())]
    out = subprocess.check_output(command, text=True, cwd=tmp_path)
    assert out.endswith('[]\n') and 'likely' in out
    assert not {'socket.connect', 'socket.getaddrinfo', 'urllib.Request', 'os.fork'} & set(
        out.split()
    )
