"""Networks of the hub, of timm and of mmdet, small and with random weights but for one."""

import json

import numpy as np
import pytest
import timm
import torch
import transformers
from mmdet.apis import inference_detector, init_detector
from mmengine import Config
from ready_networks import PORTRAIT, write_detector, write_embedder
from safetensors.torch import save_file

from mmpops.adaptation import prompting
from mmpops.adaptation.prompting import Crops
from mmpops.apis import learn, new
from mmpops.boxes import box_iou
from mmpops.compat import config_folder
from mmpops.errors import InputError
from mmpops.inference.networks.inner_layers import open_layers
from mmpops.inference.safe_config import checked_config
from mmpops.models.embedders import CropEmbedder, save_embedder
from mmpops.runtime import Route, open_model
from mmpops.search import PersonIndex
from mmpops.two_step import making, trial
from mmpops.vectors import unit

SMALL = dict(hidden_size=32, intermediate_size=32, num_hidden_layers=4, num_attention_heads=2)
CROPS = list(np.random.default_rng(0).integers(255, size=(2, 90, 40, 3), dtype=np.uint8))


def hub_folder(folder, config):
    torch.manual_seed(0)
    (network := transformers.AutoModel.from_config(config).eval()).save_pretrained(folder)
    settings = dict(image_mean=[0.5] * 3, image_std=[0.5] * 3)
    (folder / 'preprocessor_config.json').write_text(json.dumps(settings))
    return network


def timm_folder(folder, name):
    network = timm.create_model(name)
    folder.mkdir()
    save_file(network.state_dict(), folder / 'model.safetensors')
    config = dict(architecture=name, pretrained_cfg=network.pretrained_cfg)
    (folder / 'config.json').write_text(json.dumps(config))


def trained_folder(folder, _):
    backbone = dict(type='OSNet', scale=0.25)
    save_embedder(CropEmbedder(backbone, (64, 32)), folder / 'embedder.safetensors')


@torch.no_grad()
def test_a_transformer_sees_the_crop_at_positions_that_it_knows(tmp_path):
    config = transformers.SiglipVisionConfig(**SMALL, image_size=96, patch_size=16)
    network, layers = hub_folder(tmp_path, config), open_layers(tmp_path, None)
    assert (layers.size, layers.blocks) == ((96, 48), [1, 3])
    crops, tower = torch.randn(2, 3, 96, 48), getattr(network, 'vision_model', network)
    positions = tower.embeddings.position_embedding.weight.unflatten(0, (6, 6))[:, [0, 2, 5]]
    tokens = (tower.embeddings.patch_embedding(crops).permute(0, 2, 3, 1) + positions).flatten(1, 2)
    for block in tower.encoder.layers[:3]:
        tokens = block(tokens, None)
    assert torch.allclose(
        layers.maps(layers.network, crops, None)[1].flatten(1, 2), tokens, atol=1e-5
    )


@pytest.mark.parametrize(
    ('write', 'kind'),
    [
        (hub_folder, transformers.Dinov2Config(**SMALL, image_size=518)),
        (hub_folder, transformers.CLIPConfig(text_config=SMALL, vision_config=SMALL)),
        (hub_folder, transformers.ResNetConfig(hidden_sizes=[8, 8, 16, 16], depths=[1] * 4)),
        (hub_folder, transformers.SwinConfig(embed_dim=12, depths=[1] * 4, num_heads=[1] * 4)),
        (timm_folder, 'test_vit'),
        (timm_folder, 'test_resnet'),
        (trained_folder, None),
    ],
    ids=['dinov2', 'clip', 'resnet', 'swin', 'timm-vit', 'timm-resnet', 'trained'],
)
def test_an_embedder_is_the_same_from_the_model_folder(tmp_path, write, kind):
    write(tmp_path / 'source', kind)
    expected = making.open_embedder(tmp_path / 'source')(CROPS)
    new(
        tmp_path / 'model', write_detector(tmp_path / 'a.onnx'), tmp_path / 'source', unchecked=True
    )
    (tmp_path / 'source').rename(tmp_path / 'gone')
    assert np.array_equal(open_model(tmp_path / 'model').embedder(CROPS), expected)
    assert not np.allclose(*expected)


def test_prompts_learn_and_leave_the_network_alone(tmp_path):
    hub_folder(tmp_path, transformers.ViTConfig(**SMALL, image_size=64))
    embedder, (first, second) = making.open_embedder(tmp_path), trial._crops(12)
    crops, before = Crops(first + second, np.arange(24) % 12, np.arange(24) // 12), embedder(first)

    def margin(prompts):
        rows = embedder(crops.pixels, prompts)
        rows = unit(rows - rows.mean(0))
        table = rows[:12] @ rows[12:].T
        return table.diagonal().mean() - table.mean()

    prompts = prompting.train(embedder, crops, 30, None)
    assert prompts.shape == (2, 8, 32) and margin(prompts) > margin(None)
    assert np.array_equal(embedder(first), before)


@pytest.mark.parametrize('pays', [True, False])
def test_the_first_domains_prompts_serve_all_cameras_if_they_pay(
    tmp_path, toy_data, monkeypatch, pays
):
    hub_folder(tmp_path / 'vit', transformers.ViTConfig(**SMALL, image_size=64))
    new(folder := tmp_path / 'model', write_detector(tmp_path / 'a.onnx'), tmp_path / 'vit')
    picture = toy_data / 'park/images/test_000.jpg'

    def found(index):
        return PersonIndex(tmp_path / index, folder).search(picture, [0, 0, 50, 90])

    PersonIndex(tmp_path / 'old', folder).add(picture.parent)
    before = found('old')
    monkeypatch.setattr(prompting, '_score', lambda _, prompts, crops: pays * (prompts is not None))
    learn(folder, toy_data / 'night', 'night', steps=2)
    learn(folder, toy_data / 'station', 'station')
    model = open_model(folder)
    assert model.route([None]) == [Route('night+' if pays else '')]
    assert model.shards['station'].has_prompts(model.shards['night'].prompts)
    plain, own = (model.embed_crops(CROPS, bank, 0) for bank in ('', 'station'))
    assert np.array_equal(plain, own) != pays
    if pays:
        PersonIndex(tmp_path / 'new', folder).add(picture.parent)
        assert found('old') == before != found('new')
        learn(folder, toy_data / 'night', 'night', steps=3, overwrite=True)
        with pytest.raises(InputError, match='needs the domain night'):
            found('new')


def test_a_network_without_its_weights_is_refused(tmp_path):
    hub_folder(tmp_path, transformers.ViTConfig(**SMALL))
    save_file(dict(other=torch.zeros(1)), tmp_path / 'model.safetensors', dict(format='pt'))
    with pytest.raises(InputError, match=r'lacks \d+ of its weights'):
        making.open_embedder(tmp_path)


def test_mmdet_finds_the_same_boxes_itself(tmp_path):
    cfg = Config.fromfile(config_folder('mmdet') / 'yolox/yolox_nano_8xb8-300e_coco.py')
    cfg.model.test_cfg.score_thr, cfg.model.bbox_head.num_classes = 0, 2
    cfg.dump(tmp_path / 'config.py')
    torch.manual_seed(0)
    reference = init_detector(cfg, device='cpu')
    meta = dict(dataset_meta=dict(classes=('dog', 'Person')))
    torch.save(dict(state_dict=reference.state_dict(), meta=meta), tmp_path / 'weights.pth')
    settings = dict(detector_checkpoint=tmp_path / 'weights.pth', min_score=1e-6, unchecked=True)
    new(tmp_path / 'model', tmp_path / 'config.py', write_embedder(tmp_path / 'a.onnx'), **settings)
    detector = open_model(tmp_path / 'model').detector
    picture = np.random.default_rng(0).integers(255, size=(416, 416, 3), dtype=np.uint8)
    found = inference_detector(reference, picture).pred_instances
    assert detector.person_class == 1 and (found.labels == 1).any()
    assert np.allclose(
        detector(picture, detector.window)[0], found.bboxes[found.labels == 1], atol=0.01
    )
    with pytest.raises(InputError, match='needs --detector-checkpoint'):
        making.open_detector(tmp_path / 'config.py')


def test_a_config_cannot_name_a_kernel_on_the_hub(tmp_path):
    hub_folder(tmp_path, transformers.ViTConfig(**SMALL))
    config = json.loads((tmp_path / 'config.json').read_text())
    (tmp_path / 'config.json').write_text(json.dumps(config | dict(_attn_implementation='a/b')))
    with pytest.raises(InputError, match='sets _attn_implementation, which could run code'):
        making.open_embedder(tmp_path)


@pytest.mark.integration
@pytest.mark.parametrize('kind', [transformers.RTDetrConfig, transformers.DFineConfig])
def test_detectors_with_sigmoid_scores_run_at_their_own_size(tmp_path, kind):
    config = kind(id2label={0: 'cat', 1: 'person'}, decoder_layers=2, num_queries=20)
    transformers.AutoModelForObjectDetection.from_config(config).save_pretrained(tmp_path)
    settings = dict(do_normalize=False, size=dict(height=128, width=128))
    (tmp_path / 'preprocessor_config.json').write_text(json.dumps(settings))
    assert making.open_detector(tmp_path).settings == dict(
        person_class=1, min_score=0.4, size=[128, 128]
    )
    detector = making.open_detector(tmp_path, min_score=1e-9)
    assert detector(CROPS[0], detector.window)[0].shape == (20, 4)


def test_a_saved_config_reads_nothing_from_elsewhere():
    with pytest.raises(ValueError, match='language_model, which would be read from elsewhere'):
        checked_config(dict(type='mmdet.ATSS', language_model=dict(name='bert-base-uncased')))


@pytest.mark.integration
def test_the_real_swin_of_timm_opens():
    embedder = making.open_embedder('swin_tiny_patch4_window7_224.ms_in22k_ft_in1k')
    assert trial._people_told_apart(embedder, 8) > 0


@pytest.mark.integration
@torch.no_grad()
def test_the_real_detr_agrees_with_its_own_processor():
    detector, photo = making.open_detector(making.DETECTOR), trial._scenes()[0][0]
    processor = transformers.AutoImageProcessor.from_pretrained(detector.folder)
    inputs = processor(
        photo[..., ::-1].copy(), size=dict(shortest_edge=512, longest_edge=960), return_tensors='pt'
    )
    (expected,) = processor.post_process_object_detection(
        detector.network(**inputs), 0.8, [(480, 640)]
    )
    (box,), (score,) = detector(photo, detector.window)
    is_person = expected['labels'] == 1
    assert (
        box_iou(box, expected['boxes'][is_person].numpy()) > 0.97 and box_iou(box, PORTRAIT) > 0.8
    )
    assert score == pytest.approx(expected['scores'][is_person].item(), abs=0.01)
