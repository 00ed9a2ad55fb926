import copy
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from helpers import PLUS, ROOT, batch, scene, small_config, small_model
from scipy.stats import multivariate_normal
from torch.testing import assert_close

from mmpops.apis.training import load_config
from mmpops.models import GaussianRouter, WhitenedMetric
from mmpops.models.detectors.dispatch import resize_for
from mmpops.models.metrics.colour import CHANNELS, colour_stripes
from mmpops.registry import MODELS
from mmpops.runtime.spaces import calibrate


def fitted(router, *groups):
    signatures = [router.new_signature().requires_grad_(False) for _ in groups]
    for scenes, signature in zip(groups, signatures):
        router.fit(scenes, signature)
    return signatures


def test_gaussian_scores_equal_scipys_in_any_order():
    torch.manual_seed(0)
    groups = [torch.randn(n, 3) @ torch.randn(3, 3) + n / 10 for n in (10, 20, 40)]
    router, scenes = GaussianRouter(channels=3, shrinkage=0.25), torch.randn(5, 3)
    signatures = fitted(router, *groups)
    shared = np.mean([np.cov(group.T, bias=True) for group in groups], 0)
    shared = 0.75 * shared + 0.25 * np.trace(shared) / 3 * np.eye(3)
    expected = np.stack([multivariate_normal(g.mean(0), shared).logpdf(scenes) for g in groups], 1)
    scores = router(scenes, signatures)
    assert_close(scores.diff(), torch.tensor(expected).diff(), atol=1e-4, rtol=1e-4)
    assert_close(router(scenes, signatures[::-1]), scores.flip(1))


def test_a_far_scene_is_unfamiliar():
    router = GaussianRouter(channels=1, margin=4)
    (signature,) = fitted(router, torch.tensor([[9.0], [11.0]]))
    flags = [router.is_unfamiliar(torch.tensor([x]), signature) for x in (10, 11.9, 12.1, 7)]
    assert flags == [False, False, True, True]


@pytest.mark.parametrize(
    ('size', 'unfamiliar', 'expected'),
    [
        ((1080, 1920), False, (270, 480)),
        ((1080, 1920), True, (750, 1333)),
        ((540, 960), True, (540, 960)),
        ((135, 240), True, (270, 480)),
    ],
)
def test_an_unfamiliar_image_keeps_its_pixels(size, unfamiliar, expected):
    model = SimpleNamespace(domains=[SimpleNamespace(scale=(480, 360))])
    (image,) = resize_for(model, [0], *batch(scene(0, *size, unfamiliar=unfamiliar)))
    assert image.shape[1:] == expected


def test_colours_of_a_person_by_hand():
    image = torch.zeros(3, 56, 28, dtype=torch.uint8)
    image[:, 28:] = 255
    (stripes,) = colour_stripes(image, torch.tensor([[0.0, 0, 28, 56]])).view(1, 4, 6, 7, 7)
    expected = torch.zeros(4, 6, 7, 7)
    expected[:2, 0, 3, 3] = expected[2:, 5, 3, 3] = 0.5  # black above white, both without hue
    assert_close(stripes, expected, atol=2e-3, rtol=0)
    assert colour_stripes(image, torch.zeros(0, 4)).shape == (0, CHANNELS)


def test_the_metric_damps_what_varies_within_a_person():
    torch.manual_seed(0)
    identities = torch.arange(40).repeat_interleave(6)
    looks = torch.cat([torch.randn(40, 6)[identities], 10 * torch.randn(240, 2)], 1)
    descriptions = torch.cat([looks, looks @ torch.randn(8, CHANNELS)], 1)
    metric = WhitenedMetric(8, out_channels=16, shrinkage=(1e-4, 1e-4))
    state = metric.new_state()
    metric.fit(descriptions[:120], identities[:120], state)

    def top1(embeddings):
        nearest = (embeddings @ embeddings.T).fill_diagonal_(-9).argmax(1)
        return (identities[120:][nearest] == identities[120:]).float().mean()

    assert top1(torch.nn.functional.normalize(looks[120:])) < 0.7
    assert top1(metric(descriptions[120:], state)) > 0.95
    embeddings = metric(descriptions[:120], state)
    strangers = (embeddings @ embeddings.T)[identities[:120, None] != identities[:120]]
    assert_close(embeddings.norm(dim=1), torch.ones(120))
    assert_close(state.strangers, torch.stack([strangers.mean(), strangers.std()]))


def test_a_gallery_of_look_alikes_is_calibrated_down_by_hand():
    look_alikes = np.hstack([np.eye(16), np.ones((16, 1))]) / 2**0.5  # all pairs: 0.5
    in_pairs, alone = np.arange(16) // 2, np.arange(16)
    # Eight pairs weigh as much as training, so the mean becomes 0.25.
    assert calibrate(look_alikes, in_pairs, (0, 0.1)) == pytest.approx([4 / 3, -1 / 3], abs=1e-5)
    assert calibrate(look_alikes, alone, (0, 0.1)).tolist() == [1, 0]  # it may be one person
    assert calibrate(look_alikes[:0], alone[:0], (0.5, 0.44)) == pytest.approx([0.5, -0.25])


def test_cached_stages_change_no_loss_and_run_once():
    model = small_model(1, small_config(PLUS)).train()
    calls, losses = [], []
    model.backbone.blocks[0].register_forward_hook(lambda *_: calls.append(1))
    for views in ((None, None), ('a', 'b'), ('a', 'b')):
        torch.manual_seed(0)
        model.roi_head.loss_reid.memory.zero_()
        losses.append(model.loss(*batch(*(scene(n, view=v) for n, v in enumerate(views)))))
    assert len(calls) == 4
    model.prompts.first_stage = 0
    torch.manual_seed(0)
    model.roi_head.loss_reid.memory.zero_()
    plain = model.loss(*batch(scene(0), scene(1)))
    for cached in losses:
        assert_close(cached, plain, atol=1e-4, rtol=1e-4)


@torch.no_grad()
def test_a_new_domain_starts_as_the_base():
    model = small_model(1, small_config(PLUS)).eval()
    image, sample = scene(0, domain='d0')
    plain = copy.deepcopy(sample)
    plain.set_metainfo(dict(prompted=False))
    model.predict([image, image], [sample, plain])
    assert torch.equal(sample.pred_instances.bboxes, plain.pred_instances.bboxes)


def test_a_shard_is_under_five_megabytes():
    domain = MODELS.build(load_config(ROOT / 'configs' / PLUS).model).add_domain('a', (640, 360))
    assert sum(tensor.nbytes for tensor in domain.state_dict().values()) < 4.9e6
