import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn
from torch.testing import assert_close
from torchvision.ops import roi_align

from mmpops.models import FastRoIExtractor, SimpleFPN
from mmpops.models.layers.fast import use_fast_layers
from mmpops.models.layers.frozen import while_frozen
from mmpops.models.roi_heads.person_search_roi_head import with_jitter


@given(st.integers(0, 999), st.sampled_from([0, 1, 2]), st.booleans())
def test_roi_extractor_equals_torchvision(seed, sampling_ratio, aligned):
    torch.manual_seed(seed)
    strides = [4, 8, 16]
    feats = [torch.randn(2, 3, 200 // s, 312 // s, requires_grad=True) for s in strides]
    corner, size = torch.rand(12, 2) * 360 - 60, torch.rand(12, 2) ** 2 * 400
    size[0] = 0
    rois = torch.cat([torch.randint(2, (12, 1)), corner, corner + size], 1)
    layer = dict(
        type='RoIAlign', output_size=(7, 4), sampling_ratio=sampling_ratio, aligned=aligned
    )
    extractor = FastRoIExtractor(layer, 3, strides)

    ours = extractor(feats, rois)
    every_level = [
        roi_align(level, rois, (7, 4), 1 / stride, sampling_ratio, aligned)
        for level, stride in zip(feats, strides)
    ]
    theirs = torch.stack(every_level)[extractor.map_roi_levels(rois, 3), torch.arange(12)]
    assert_close(ours, theirs, atol=1e-4, rtol=1e-4)
    upstream = torch.randn_like(theirs)
    gradients = [torch.autograd.grad(out, feats, upstream) for out in (ours, theirs)]
    assert_close(*gradients, atol=2e-4, rtol=1e-4)


def test_roi_extractor_keeps_boxes_exact_on_bf16_maps():
    stripes = (torch.arange(1200) % 2).expand(1, 1, 4, -1).bfloat16()
    extractor = FastRoIExtractor(dict(type='RoIAlign', output_size=1), 1, [1])
    pooled = extractor([stripes], torch.tensor([[0, 1001.0, 1, 1002, 2], [0, 1002, 1, 1003, 2]]))
    assert pooled.flatten().tolist() == [1, 0]


def test_pyramid_has_one_level_a_stride():
    levels = SimpleFPN(16, 4)([torch.randn(2, 16, 6, 10)])
    assert [x.shape[1:] for x in levels] == [
        (4, 24, 40),
        (4, 12, 20),
        (4, 6, 10),
        (4, 3, 5),
        (4, 2, 3),
    ]
    assert torch.equal(levels[4], levels[3][:, :, ::2, ::2])


def test_jitter_stays_within_its_range():
    torch.manual_seed(0)
    boxes = with_jitter(torch.tensor([[100.0, 100, 200, 300]]), 2000, (1000, 1000))
    assert boxes[0].tolist() == [100, 100, 200, 300]
    centre, size = (boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]
    spans = torch.stack([centre.amin(0), centre.amax(0), size.amin(0), size.amax(0)])
    assert_close(
        spans, torch.tensor([[140.0, 180], [160, 220], [80, 160], [120, 240]]), atol=0.5, rtol=0
    )
    clipped = with_jitter(torch.tensor([[0.0, 0, 50, 80]]), 100, (80, 50))
    assert (clipped.amin(0).min(), clipped.amax(0)[2:].tolist()) == (0, [50, 80])


def test_frozen_values_follow_their_weights():
    weight, calls = nn.Parameter(torch.ones(1), requires_grad=False), []

    def doubled():
        return while_frozen(lambda: calls.append(1) or weight * 2, [weight], 'doubled').item()

    assert (doubled(), doubled(), len(calls)) == (2, 2, 1)
    weight.add_(1)
    assert doubled() == 4
    weight.requires_grad_(True)
    doubled()
    weight.data.add_(1)  # as an optimiser may, without counting a version
    weight.requires_grad_(False)
    assert doubled() == 6


@pytest.mark.parametrize('frozen', [False, True])
def test_fast_layers_keep_outputs_and_gradients(frozen):
    model = nn.Sequential(nn.Conv2d(2, 30, 3), nn.Linear(6, 5), nn.LayerNorm(5))
    model[1].requires_grad_(not frozen)
    trained = [weight for weight in model.parameters() if weight.requires_grad]
    images, results = torch.randn(2, 2, 8, 8), []
    for convert in (lambda _: None, use_fast_layers):
        convert(model)
        out = model(images)
        results.append([out, *torch.autograd.grad(out[..., 0].sum(), trained)])
    assert_close(*results, atol=1e-3, rtol=1e-4)


@pytest.mark.skipif(torch.__version__ < '2.4', reason='has no fused optimiser on the CPU')
def test_packed_weights_follow_a_fused_optimiser():
    layer, x = nn.Linear(4, 3), torch.randn(2, 4)
    use_fast_layers(layer)
    layer.requires_grad_(False)(x)
    layer.requires_grad_(True)(x).sum().backward()
    torch.optim.AdamW(layer.parameters(), 1.0, fused=True).step()
    assert_close(layer.requires_grad_(False)(x), x @ layer.weight.T + layer.bias)


def test_roi_extractor_refuses_to_take_maxima():
    with pytest.raises(ValueError, match='average pooling'):
        FastRoIExtractor(dict(type='RoIAlign', output_size=1, pool_mode='max'), 1, [1])
