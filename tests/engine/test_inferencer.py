import json
from importlib.metadata import EntryPoint

import numpy as np
import pytest
from helpers import PLUS, toy_config, write_video
from PIL import Image

from mmpops.datasets import read_split
from mmpops.errors import InputError
from mmpops.evaluation import Results
from mmpops.media.images import read_image
from mmpops.media.video import Video
from mmpops.search import PersonSearchInferencer


@pytest.fixture(scope='module')
def inferencer(plus_run):
    return PersonSearchInferencer(plus_run / 'model')


@pytest.mark.parametrize(
    'run',
    [
        'plus_run',
        *(pytest.param(r, marks=pytest.mark.integration) for r in ('finished_run', 'daps_run')),
    ],
)
def test_any_model_gives_what_testing_gave(request, run, toy_data):
    work_dir, split = request.getfixturevalue(run), read_split(toy_data / 'night', 'test')
    inferencer, tested = (
        PersonSearchInferencer(work_dir / 'model'),
        Results.load(work_dir / 'results/night.npz'),
    )
    found = inferencer([scene.path for scene in split.scenes], batch_size=3)['predictions']
    for ours, theirs in (('bboxes', tested.boxes), ('embeddings', tested.embeddings)):
        assert np.allclose([row for own in found for row in own[ours]], theirs, atol=1e-4)
    query = split.queries[0]
    (given,) = inferencer(split.scenes[query.scene].path, boxes=[[query.box]])['predictions']
    own_bank = tested.image_bank[query.scene]
    assert np.allclose(given['embeddings'], tested.query_embeddings[0, own_bank], atol=1e-4)
    (sample,) = inferencer(split.scenes[0].path, return_datasamples=True)['predictions']
    assert sample.pred_instances.bboxes.tolist() == found[0]['bboxes']


def test_a_path_an_array_and_a_frame_agree(inferencer, toy_data, tmp_path):
    path = read_split(toy_data / 'park', 'test').scenes[0].path
    pixels = read_image(path)
    frame = Video(write_video(tmp_path / 'a.mkv', [pixels], codec='ffv1')).frame_at(0).pixels
    view = np.asarray(Image.fromarray(pixels[..., ::-1]))[..., ::-1]  # read-only and reversed
    first, *others = inferencer([str(path), pixels, frame, view])['predictions']
    assert first['bboxes'] and first['domain'] == 'park' and others == [first] * 3
    assert inferencer(pixels, domain='night')['predictions'][0]['domain'] == 'night'


def test_a_config_with_weights_is_the_same_model(inferencer, plus_run, toy_data):
    other = PersonSearchInferencer(toy_config(toy_data, 'unused', PLUS), plus_run / 'model', 'cpu')
    pixels = np.full((90, 120, 3), 99, np.uint8)
    assert other(pixels) == inferencer(pixels)


def test_plugins_are_loaded_before_a_config_is_built(plus_run, toy_data, monkeypatch):
    plugin = EntryPoint('mine', 'absent_plugin', 'mmpops.modules')
    monkeypatch.setattr('mmpops.registry.entry_points', lambda group: [plugin])
    with pytest.raises(InputError, match='the plugin absent_plugin'):
        PersonSearchInferencer(toy_config(toy_data, 'unused', PLUS), plus_run / 'model')


def test_outputs_of_files_with_one_name_stay_apart(inferencer, tmp_path):
    for camera in 'ab':
        (tmp_path / 'in' / camera).mkdir(parents=True)
        Image.effect_noise((120, 90), 50).save(tmp_path / 'in' / camera / '1.png')
    results = inferencer(tmp_path / 'in', out_dir=tmp_path, no_save_pred=False, return_vis=True)
    saved = [json.loads(file.read_text()) for file in sorted(tmp_path.glob('preds/*'))]
    assert saved == results['predictions'] and len(list(tmp_path.glob('vis/*'))) == 2
    assert [picture.shape for picture in results['visualization']] == [(90, 120, 3)] * 2


@pytest.mark.parametrize(
    ('arguments', 'cause'),
    [
        (dict(inputs='absent.jpg'), 'absent.jpg: No such file'),
        (dict(inputs=np.zeros((9, 9, 3))), 'must be uint8 BGR'),
        (dict(inputs=np.zeros((9, 9, 3), np.uint8), boxes=[]), 'one entry a picture'),
        (dict(inputs=np.zeros((9, 9, 3), np.uint8), domain='moon'), 'no domain named moon'),
    ],
)
def test_bad_input_is_named(inferencer, arguments, cause):
    with pytest.raises(InputError, match=cause):
        inferencer(**arguments)


def test_a_config_of_the_zoo_is_found_by_name(plus_run):
    with pytest.raises(InputError, match='does not fit the config'):  # the test's model is narrow
        PersonSearchInferencer('pops-plus_swin-t_minibench', plus_run / 'model')


def test_showing_opens_the_drawing(inferencer, monkeypatch):
    shown, pixels = [], np.full((90, 120, 3), 99, np.uint8)
    monkeypatch.setattr(Image.Image, 'show', lambda image, title: shown.append(np.array(image)))
    for draw_pred in (True, False):
        inferencer(pixels, show=True, draw_pred=draw_pred, pred_score_thr=0)
    assert [np.array_equal(drawing, pixels) for drawing in shown] == [False, True]
