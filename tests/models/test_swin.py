import pytest
import timm
import torch
from helpers import ARCH, randomize
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import save_file
from torch.testing import assert_close

from mmpops.errors import InputError
from mmpops.models import PromptedSwin
from mmpops.models.backbones.block import Tuning, fused_attention, plain_attention
from mmpops.models.backbones.windows import windows_of

STAGES = (0, 1, 2, 3)
CLOSE = dict(atol=2e-4, rtol=1e-4)


def load(checkpoint, arch=ARCH, **kwargs):
    init_cfg = dict(type='Pretrained', checkpoint=str(checkpoint))
    swin = PromptedSwin(arch, init_cfg=init_cfg, **kwargs)
    swin.init_weights()
    return swin.eval()


def mmpretrain_swin(tmp_path, arch=ARCH, **kwargs):
    from mmpretrain.models import SwinTransformer

    torch.manual_seed(0)
    theirs = randomize(SwinTransformer(arch, out_indices=STAGES, **kwargs))
    theirs.eval()
    state = {f'backbone.{key}': value for key, value in theirs.state_dict().items()}
    torch.save(dict(state_dict={**state, 'head.fc.weight': torch.ones(2)}), tmp_path / 'swin.pth')
    return theirs, tmp_path / 'swin.pth'


@pytest.mark.parametrize(
    ('size', 'pad_small_map'),
    [((224, 224), False), ((224, 224), True), ((250, 333), False), ((45, 70), True)],
)
def test_equals_mmpretrain(tmp_path, size, pad_small_map):
    theirs, file = mmpretrain_swin(tmp_path, pad_small_map=pad_small_map)
    ours = load(file, out_indices=STAGES, pad_small_map=pad_small_map)
    images = torch.randn(2, 3, *size)
    assert_close(ours(images), theirs(images), **CLOSE)


@pytest.mark.parametrize('arch', ['tiny', 'small', 'base'])
@torch.no_grad()
def test_named_sizes_equal_mmpretrain(tmp_path, arch):
    theirs, file = mmpretrain_swin(tmp_path, arch)
    images = torch.randn(1, 3, 224, 224)
    assert_close(load(file, arch, out_indices=STAGES)(images), theirs(images), atol=2e-3, rtol=1e-3)


def test_equals_mmdet(tmp_path):
    from mmdet.models import SwinTransformer

    theirs = randomize(SwinTransformer(**ARCH))
    theirs.eval()
    torch.save(theirs.state_dict(), tmp_path / 'swin.pth')
    images = torch.randn(1, 3, 100, 224)
    ours = load(tmp_path / 'swin.pth', out_indices=STAGES, pad_small_map=True)
    assert_close(ours(images), tuple(theirs(images)), **CLOSE)


@torch.no_grad()
def test_hub_weights_equal_timm():
    name = 'swin_tiny_patch4_window7_224.ms_in22k_ft_in1k'
    images = torch.randn(1, 3, 224, 224)
    theirs = timm.create_model(name, pretrained=True).eval().forward_features(images)
    (ours,) = load(f'timm/{name}', 'tiny', out_indices=(3,))(images)
    assert_close(ours.permute(0, 2, 3, 1), theirs, atol=1e-3, rtol=1e-3)


def test_microsoft_and_solider_files_load(tmp_path):
    shape = dict(embed_dim=8, depths=ARCH['depths'], num_heads=ARCH['num_heads'])
    theirs = randomize(timm.models.SwinTransformer(**shape)).eval()
    state = theirs.state_dict()
    for stage in (1, 2, 3):
        for key in [key for key in state if key.startswith(f'layers.{stage}.downsample')]:
            state[key.replace(str(stage), str(stage - 1), 1)] = state.pop(key)
    torch.save(dict(model=state), tmp_path / 'microsoft.pth')
    images = torch.randn(1, 3, 224, 224)
    (ours,) = load(tmp_path / 'microsoft.pth', out_indices=(3,))(images)
    assert_close(ours.permute(0, 2, 3, 1), theirs.forward_features(images), **CLOSE)

    theirs, _ = mmpretrain_swin(tmp_path)
    state = {f'module.backbone.{key}': value for key, value in theirs.state_dict().items()}
    state['module.backbone.semantic_embed_w.0.weight'] = torch.ones(16, 2)
    torch.save(dict(teacher=state), tmp_path / 'solider.pth')
    assert_close(
        load(tmp_path / 'solider.pth', out_indices=STAGES)(images), theirs(images), **CLOSE
    )


@pytest.mark.parametrize(
    ('change', 'message'),
    [
        (dict(depths=(2, 2, 4, 2)), 'is missing'),
        (dict(depths=(2, 2, 1, 2)), 'is unexpected'),
        (dict(embed_dims=16), r'\), not \('),
    ],
)
def test_weights_that_do_not_fit_are_an_error(tmp_path, change, message):
    with pytest.raises(InputError, match=message):
        load(mmpretrain_swin(tmp_path)[1], ARCH | change)


def test_absent_and_foreign_files_are_errors(tmp_path):
    with pytest.raises(InputError, match=r'absent\.pth'):
        load(tmp_path / 'absent.pth')
    save_file({'conv1.weight': torch.ones(1)}, tmp_path / 'resnet.safetensors')
    with pytest.raises(InputError, match='do not fit'):
        load(tmp_path / 'resnet.safetensors')


@given(st.integers(1, 30), st.integers(1, 30), st.booleans())
def test_windows_hold_each_token_once(height, width, shifted):
    windows = windows_of(height, width, shifted, torch.device('cpu'))
    tokens = torch.arange(1.0, 2 * height * width + 1).view(2, -1, 1)
    slots = windows.split(tokens)
    assert slots.count_nonzero() == tokens.numel()
    assert torch.equal(windows.join(slots), tokens)


@pytest.mark.parametrize('shifted', [False, True])
@pytest.mark.parametrize('keys', [49, 65])
def test_fused_attention_equals_plain(shifted, keys):
    mask = windows_of(10, 20, shifted, torch.device('cpu')).mask
    inputs = [torch.randn(2, 6, 3, n, 8, requires_grad=True) for n in (49, keys, keys)]
    inputs.append(torch.randn(3, 49, keys, requires_grad=True))
    outputs = [attention(*inputs, mask) for attention in (fused_attention, plain_attention)]
    assert_close(*outputs, **CLOSE)
    assert_close(*(torch.autograd.grad(out.square().sum(), inputs) for out in outputs), **CLOSE)


def test_each_image_gets_its_own_prompts():
    swin = randomize(PromptedSwin(ARCH)).eval()
    tunings = [Tuning(torch.randn(2, 4, swin.channels[stage])) for stage in swin.stage_of_block]
    images = torch.randn(2, 3, 64, 96)
    (together,) = swin(images, tunings)
    for index in range(2):
        (alone,) = swin(images[index, None], [Tuning(t.prompts[index]) for t in tunings])
        assert_close(together[index], alone[0], **CLOSE)


def test_a_prefix_is_the_projected_prompt():
    block = randomize(PromptedSwin(ARCH)).blocks[1]
    tokens, prompts = torch.randn(1, 100, 8), torch.randn(3, 8)
    windows = windows_of(10, 10, True, torch.device('cpu'))
    prefix = torch.cat(block.qkv(block.norm1(prompts)).chunk(3, 1)[1:])
    assert_close(
        block(tokens, windows, Tuning(prefix, True)), block(tokens, windows, Tuning(prompts))
    )


def test_own_prompts_train_and_checkpointing_keeps_their_gradient():
    swin = randomize(PromptedSwin(ARCH, prompts=dict(type='SharedPrompts', stages=(1, 2))))
    trained = {name.split('.')[0] for name, p in swin.named_parameters() if p.requires_grad}
    assert trained == {'prompts', 'norms'}
    images, gradients = torch.randn(1, 3, 64, 64), []
    for swin.with_cp in (False, True):
        loss = swin(images)[0].square().sum()
        gradients.append(torch.autograd.grad(loss, list(swin.prompts.parameters())))
    assert all(gradient.any() for gradient in gradients[0])
    assert_close(*gradients)
