import copy

import pytest
import torch
from helpers import ROOT, batch, scene, small_config, small_model
from reference import ReferencePoPS
from torch.testing import assert_close

from mmpops.apis.training import load_config
from mmpops.errors import InputError
from mmpops.models import ScenePreprocessor
from mmpops.registry import MODELS

CLOSE = dict(atol=2e-3, rtol=1e-3)
RESIZED = dict(scale_factor=(1.0, 1.0))


def teach_routing(model, images):
    """Make image i belong to domain i."""
    with torch.no_grad():
        for domain, feature in zip(model.domains, model.describe(images)):
            domain.signature['projections'].fill_(1)
            domain.signature['prototypes'].copy_(feature)
    model.requires_grad_(False)


def assert_same_people(ours, theirs, **tolerance):
    assert len(ours.pred_instances)
    for key in ('bboxes', 'scores', 'embeddings'):
        assert_close(ours.pred_instances[key], theirs.pred_instances[key], **tolerance)


@torch.no_grad()
def test_predictions_equal_the_literal_version():
    model = small_model().eval()
    images, samples = batch(scene(0, **RESIZED), scene(1, **RESIZED))
    teach_routing(model, images)
    literal = ReferencePoPS(model, small_config().model)
    expected = literal.test_step(dict(inputs=images, data_samples=copy.deepcopy(samples)))
    found = model.test_step(dict(inputs=images, data_samples=samples))
    assert [sample.domain for sample in found] == ['d0', 'd1']
    for ours, theirs in zip(found, expected):
        assert_same_people(ours, theirs, **CLOSE)


@pytest.mark.parametrize('relu', [True, False])
def test_losses_and_gradients_equal_the_literal_version(monkeypatch, relu):
    """Gradients are compared without ReLUs, since rounding now and then tips one the other way."""
    for owner in () if relu else (torch.nn.functional, torch.Tensor):
        monkeypatch.setattr(owner, 'relu', lambda x, inplace=False: x)
    model = small_model(1).train()
    literal = ReferencePoPS(model, small_config().model)
    for step in range(6):  # later steps meet a filled memory
        outcomes = []
        for detector in (model, literal):
            images, samples = batch(scene(step), scene(9, identities=(2, 1)))
            data = detector.data_preprocessor(dict(inputs=images, data_samples=samples), True)
            torch.manual_seed(0)
            total, losses = detector.parse_losses(detector(**data, mode='loss'))
            trained = [weight for weight in detector.parameters() if weight.requires_grad]
            outcomes.append((dict(losses), torch.autograd.grad(total, trained)))
        assert len(outcomes[0][1]) == 8 + 2
        assert_close(outcomes[0][0], outcomes[1][0], atol=1e-4, rtol=1e-4)
        for ours, theirs in () if relu else zip(outcomes[0][1], outcomes[1][1]):
            assert (ours - theirs).norm() <= 1e-4 * theirs.norm()


@pytest.mark.parametrize('num_convs', [1, 2])
def test_sparse_rpn_gives_the_gradients_of_mmdet(num_convs):
    gradients = []
    for head in ('mmpops.FastRPNHead', 'RPNHead'):
        model = small_model(
            0, **{'model.rpn_head.type': head, 'model.rpn_head.num_convs': num_convs}
        )
        torch.manual_seed(1)
        total, _ = model.parse_losses(model.loss(*batch(scene(0), scene(1, 64, 96))))
        gradients.append(
            torch.autograd.grad(
                total, [p for p in model.parameters() if p.requires_grad], allow_unused=True
            )
        )
    assert_close(*gradients, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize('thumbnail', [None, 64])
@pytest.mark.parametrize('as_on_a_gpu', [False, True])
@torch.no_grad()
def test_batch_neighbours_change_nothing(thumbnail, as_on_a_gpu, monkeypatch):
    model = small_model(**{'model.scene_encoder.thumbnail': thumbnail}).eval()
    shapes = [(96, 128), (90, 200), (96, 128), (93, 124), (150, 60), (90, 200)]
    scenes = [scene(seed % 2, *shape) for seed, shape in enumerate(shapes)]
    teach_routing(model, [image for image, _ in scenes])
    alone = [model.predict(*batch(copy.deepcopy(one)))[0] for one in scenes]
    if as_on_a_gpu:
        monkeypatch.setattr(ScenePreprocessor, 'runs_alone', lambda self, image: False)
    together = model.predict(*batch(*scenes))
    assert {sample.domain for sample in together} == {'d0', 'd1'}
    for ours, single in zip(together, alone):
        assert ours.domain == single.domain
        assert_same_people(ours, single, **CLOSE if as_on_a_gpu else dict(atol=0, rtol=0))


@torch.no_grad()
def test_an_image_is_resized_for_its_domain_and_boxes_come_back():
    model = small_model().eval()
    samples = model.predict(*batch(*(scene(0, 200, 640, domain=name) for name in ('d0', 'd1'))))
    assert [sample.img_shape for sample in samples] == [(40, 128), (50, 160)]
    assert 160 < samples[1].pred_instances.bboxes[:, 2].max() <= 640
    with pytest.raises(InputError, match='no domain named mall; the model has d0, d1'):
        model.predict(*batch(scene(0, domain='mall')))


@torch.no_grad()
def test_a_query_on_a_detection_has_its_embedding():
    model = small_model().eval()
    (first,) = model.predict(*batch(scene(0, 200, 300)))
    image, sample = scene(0, 200, 300)
    sample.query_boxes = first.pred_instances.bboxes
    model.predict([image], [sample])
    assert_close(sample.query_embeddings, first.pred_instances.embeddings, **CLOSE)
    assert_close(sample.query_embeddings.norm(dim=1), torch.ones(6))


@torch.no_grad()
def test_prompts_can_be_left_out():
    model = small_model().eval()
    meta = [dict(domain=name, prompted=on) for name in ('d0', 'd1') for on in (False, True)]
    samples = model.predict(*batch(*(scene(0, **RESIZED, **options) for options in meta)))
    plain, prompted, other_plain, _ = (sample.pred_instances.embeddings for sample in samples)
    assert torch.equal(plain, other_plain)
    assert not torch.equal(plain, prompted)


@pytest.mark.parametrize('precision', ['fp32', 'bf16'])
@pytest.mark.parametrize('identities', [(), (-1, -1), (0, 1)])
@pytest.mark.parametrize('domains', [0, 1])
def test_any_batch_gives_a_finite_loss(identities, precision, domains):
    model = small_model(domains, **{'model.precision': precision}).train()
    total, losses = model.parse_losses(model.loss(*batch(scene(0, identities=identities))))
    total.backward()
    assert {loss.dtype for loss in losses.values()} == {torch.float32}
    assert ('loss_reid' in losses) == bool(domains)
    assert total.isfinite()
    assert all(p.grad.isfinite().all() for p in model.parameters() if p.grad is not None)


def test_only_the_current_stage_trains():
    def trained(model):
        return {'.'.join(n.split('.')[:2]) for n, p in model.named_parameters() if p.requires_grad}

    assert {name.split('.')[0] for name in trained(small_model(0))} == {
        'backbone',
        'neck',
        'rpn_head',
        'roi_head',
    }
    assert {name for name in trained(small_model(0)) if 'backbone' in name} == {'backbone.norms'}
    model = small_model(3).train()
    assert trained(model) == {'domains.2'}
    assert not model.backbone.training


def test_a_domain_has_the_papers_parameter_count():
    model = MODELS.build(load_config(ROOT / 'configs/pops/pops_swin-s_cps.py').model)
    assert sum(p.numel() for p in model.add_domain('prw', (1333, 800)).parameters()) == 291_840
