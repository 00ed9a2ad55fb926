import math
import re
import sys

import numpy as np
import pytest
import torch
import torchvision
from safetensors.torch import save_file
from torchvision.transforms.functional import normalize

from mmpops.errors import InputError
from mmpops.models.embedders import CropEmbedder, OSNet, load_embedder, save_embedder
from mmpops.models.embedders.learner import hard_triplet_loss
from mmpops.registry import MODELS
from mmpops.storage.tensor_files import write_tensors

SMALL = dict(type='OSNet', scale=0.25)


def crops_for(embedder, count=2):
    random = torch.Generator().manual_seed(0)
    return torch.randint(256, (count, 3, *embedder.input_size), generator=random).byte()


def test_a_resnet_embedder_is_torchvisions_on_standardised_rgb(tmp_path):
    torch.manual_seed(0)
    plain = torchvision.models.resnet18().eval()
    torch.save(plain.state_dict(), tmp_path / 'start.pth')
    backbone = dict(type='mmpops.CropResNet', init_cfg=dict(checkpoint=str(tmp_path / 'start.pth')))
    config = dict(backbone=backbone, input_size=(64, 32), precision='fp32')
    embedder = MODELS.build(dict(config, type='mmpops.CropEmbedder')).eval()
    embedder.backbone.init_weights()
    crops = crops_for(embedder)

    plain.layer4[0].conv1.stride = plain.layer4[0].downsample[0].stride = 1
    rgb = normalize(crops[:, [2, 1, 0]] / 255, [0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
    maps = torch.nn.Sequential(*list(plain.children())[:-2])(rgb)
    pooled = torch.linalg.vector_norm(maps, 3, (2, 3))
    assert maps.shape == (2, embedder.embedding_width, 4, 2)
    assert torch.allclose(embedder.embed(crops), pooled / pooled.norm(dim=1)[:, None], atol=1e-5)
    assert 'init_cfg' not in embedder.config['backbone']


def test_embed_takes_no_crops_but_not_the_wrong_ones():
    embedder = CropEmbedder(SMALL, (64, 32)).eval()
    assert embedder.embed(crops_for(embedder, 0)).shape == (0, 512)
    for wrong in (crops_for(embedder).float(), crops_for(embedder)[..., 1:]):
        with pytest.raises(ValueError, match=r'must be uint8 \(N, 3, 64, 32\)'):
            embedder.embed(wrong)


def test_the_triplet_loss_by_hand():
    features, identities = torch.tensor([[0.0], [1], [3], [7]]), torch.tensor([0, 0, 1, 1])
    expected = np.mean([math.log1p(math.exp(gap)) for gap in (1 - 3, 1 - 2, 4 - 2, 4 - 6)])
    assert hard_triplet_loss(features, identities).item() == pytest.approx(expected)
    alone = hard_triplet_loss(features.requires_grad_(), torch.zeros(4))
    alone.backward()
    assert alone == 0 and not features.grad.any()


def test_a_saved_embedder_gives_the_same_embeddings(tmp_path):
    embedder = CropEmbedder(SMALL, (64, 32))
    crops = crops_for(embedder)
    embedder(crops)  # moves the batch statistics
    save_embedder(embedder, tmp_path / 'embedder.safetensors')
    assert torch.equal(load_embedder(tmp_path).embed(crops), embedder.eval().embed(crops))


@pytest.mark.parametrize(
    'config, message',
    [
        (dict(backbone=dict(type='this.s')), 'not a registered CropBackbone'),
        (dict(backbone=dict(type='PromptedSwin')), 'not a registered CropBackbone'),
        (dict(backbone=SMALL, input_size=[10**6, 64]), 'input_size must be'),
        (dict(backbone=dict(type='CropResNet', init_cfg=dict(checkpoint='absent'))), 'Missing key'),
    ],
)
def test_a_files_config_imports_and_reads_nothing(tmp_path, config, message):
    write_tensors(tmp_path / 'embedder.safetensors', {}, base='embedder', config=config)
    with pytest.raises(InputError, match=message):
        load_embedder(tmp_path)
    assert 'this' not in sys.modules


def test_other_files_are_refused(tmp_path):
    save_file(dict(a=torch.zeros(1)), tmp_path / 'foreign.safetensors')
    write_tensors(tmp_path / 'shard.safetensors', {}, base='0' * 64)
    save_embedder(CropEmbedder(SMALL), tmp_path / 'whole')
    (tmp_path / 'flipped').write_bytes((tmp_path / 'whole').read_bytes()[:-4] + b'\1\2\3\4')
    torch.save(torch.nn.Linear(1, 1), tmp_path / 'module.pt')
    torch.save(torch.nn.Linear(1, 1).state_dict(), tmp_path / 'linear.pth')
    (tmp_path / 'page.pth').write_text('<html>')
    causes = {
        '': 'No such file',
        'foreign.safetensors': 'neither a trained embedder nor',
        'shard.safetensors': 'is not an embedder',
        'flipped': 'is damaged',
        'module.pt': 'not safe to open',
        'linear.pth': "not a checkpoint of torchreid's OSNet",
        'page.pth': 'is damaged',
    }
    for name, cause in causes.items():
        with pytest.raises(InputError, match=f'{name}: .*{cause}'):
            load_embedder(tmp_path / name)


def as_torchreid(network, variant):
    """Its tensors under the names that torchreid gives them."""

    def rename(key):
        if not (found := re.fullmatch(r'stages\.(\d)\.(\d)\.(\w+)\.(.*)', key)):
            return key.replace('stem', 'conv1')
        stage, block, part, rest = int(found[1]) + 2, int(found[2]), found[3], found[4]
        if block == 2:
            halving = f'pool{stage}.0' if variant == 'ain' else f'conv{stage}.2.0'
            return f'{"conv5" if stage == 4 else halving}.{part}.{rest}'
        if isinstance(network.get_submodule(key.rpartition('.')[0]), torch.nn.InstanceNorm2d):
            return f'conv{stage}.{block}.IN.{key.rpartition(".")[2]}'
        if part == 'streams' and variant == 'ain':
            part, rest = f'conv2.{rest[0]}.layers', rest[2:]
        elif part == 'streams':
            part, rest = 'conv2' + 'abcd'[int(rest[0])], rest[4 if rest[0] == '0' else 2 :]
        part = dict(narrow='conv1', widen='conv3', shortcut='downsample').get(part, part)
        return f'conv{stage}.{block}.{part}.{rest}'

    state = {rename(key): value for key, value in network.state_dict().items()}
    return state | {'classifier.weight': torch.zeros(7, 512)}


@pytest.mark.parametrize(
    'scale, variant, weights',  # as many as torchreid's networks have, without the classifier
    [(0.25, 'plain', 201_864), (1.0, 'ibn', 2_170_532), (0.5, 'ain', 630_034)],
)
def test_an_osnet_checkpoint_is_recognised_from_its_tensors(tmp_path, scale, variant, weights):
    network = OSNet(scale, variant)
    for weight in network.parameters():
        torch.nn.init.normal_(weight)
    state = as_torchreid(network, variant)
    wrapped = {f'module.{key}': value for key, value in state.items()}
    torch.save(state, tmp_path / 'plain.pt', _use_new_zipfile_serialization=False)
    torch.save(dict(state_dict=wrapped, rank1=np.float32(0.9)), tmp_path / 'model.pth.tar-60')
    for file in tmp_path.iterdir():
        embedder = load_embedder(file)
        assert embedder.config['backbone'] == dict(
            type='mmpops.OSNet', scale=scale, variant=variant
        )
        assert sum(weight.numel() for weight in embedder.parameters()) == weights
        assert all(map(torch.equal, embedder.parameters(), network.parameters()))


@pytest.mark.parametrize(
    'change, message',
    [
        ({'fc.0.weight': torch.zeros(256, 128)}, r'fc\.0\.weight cannot be placed'),
        ({'fc.0.bias': None}, r'lacks fc\.0\.bias'),
        ({'fc.0.bias': torch.full([512], torch.nan)}, 'not finite'),
    ],
)
def test_an_osnet_checkpoint_that_does_not_fit_is_refused(tmp_path, change, message):
    torch.save(as_torchreid(OSNet(0.25), 'plain') | change, tmp_path / 'osnet.pth')
    with pytest.raises(InputError, match=message):
        load_embedder(tmp_path / 'osnet.pth')
