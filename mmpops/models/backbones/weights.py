"""Loads Swin weights as timm, Microsoft, mmpretrain, mmdet and SOLIDER publish them."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

import torch
from safetensors.torch import load_file
from torch import Tensor

from mmpops.errors import InputError, blame
from mmpops.hub import download

if TYPE_CHECKING:
    from mmpops.models.backbones.swin import PromptedSwin

_IN_BACKBONE = re.compile(
    r'(?:module\.)?(?:backbone\.)?((?:patch_embed|layers|stages|norm\d?|absolute_pos_embed)\b.*)'
)
_REBUILT = re.compile(r'relative_position_index|attn_mask')
_RENAMES = {
    r'^patch_embed\.proj(ection)?\.': 'downsample.0.projection.',
    r'^patch_embed\.': 'downsample.0.',
    r'^norm\.': 'norms.3.',
    r'^norm(\d)\.': r'norms.\1.',
    r'attn\.(w_msa\.)?': '',
    r'relative_position_bias_table': 'position_bias',
    r'mlp\.': '',
    r'ffn\.layers\.0\.0': 'fc1',
    r'ffn\.layers\.1': 'fc2',
}


def load_swin_weights(swin: 'PromptedSwin', source: str) -> None:
    """Fill a ``PromptedSwin`` from a hub name, a path or a URL. Any misfit is an error."""
    with blame(f'cannot read the weights {source}'):
        found = _convert(read_weights(source), swin.stage_of_block)
    wanted = {k: v for k, v in swin.state_dict().items() if not k.startswith('prompts.')}
    for key in {*found, *wanted}:
        if re.match(r'norms\.[012]', key) and (key not in found or key not in wanted):
            found.pop(key, None)  # only detectors' files have these norms
            wanted.pop(key, None)
    misfits = [f'{key} is missing' for key in wanted if key not in found]
    for key, value in found.items():
        if key not in wanted:
            misfits.append(f'{key} is unexpected')
        elif value.shape != wanted[key].shape:
            misfits.append(f'{key} is {tuple(value.shape)}, not {tuple(wanted[key].shape)}')
    if misfits:
        raise InputError(
            f'the weights {source} do not fit this Swin in {len(misfits)} places: '
            + '; '.join(misfits[:3])
        )
    swin.load_state_dict(found, strict=False)


def read_weights(source: str) -> dict[str, Tensor]:
    """The tensors of a timm hub name, a path or a URL."""
    if source.startswith('timm/'):
        source = download(source, 'model.safetensors')
    if source.startswith(('http://', 'https://')):
        state = torch.hub.load_state_dict_from_url(source, map_location='cpu', weights_only=True)
    elif Path(source).suffix == '.safetensors':
        state = load_file(source)
    else:
        state = torch.load(source, map_location='cpu', weights_only=True)
    return next((state[key] for key in ('state_dict', 'model', 'teacher') if key in state), state)


def _convert(state: dict[str, Tensor], stage_of_block: list[int]) -> dict[str, Tensor]:
    """Rename the backbone's tensors, and drop those of heads."""
    matches = {_IN_BACKBONE.fullmatch(key): value for key, value in state.items()}
    state = {match[1]: value for match, value in matches.items() if match}
    # timm merges patches at the start of a stage, the others at the end of the one before.
    merges_at_end = any(re.match(r'\w+\.0\.downsample', key) for key in state)
    converted = {}
    for key, value in state.items():
        if _REBUILT.search(key):
            continue
        if merge := re.fullmatch(r'(layers|stages)\.(\d)\.downsample\.(.*)', key):
            key = f'downsample.{int(merge[2]) + merges_at_end}.{merge[3]}'
            if merge[1] == 'stages':  # OpenMMLab's order is (C, row, column), ours (column, row, C)
                value = value.unflatten(-1, (-1, 2, 2)).transpose(-1, -3).flatten(-3)
        elif block := re.fullmatch(r'\w+\.([0-3])\.blocks\.(\d+)\.(.*)', key):
            stage, number = int(block[1]), int(block[2])
            if number < stage_of_block.count(stage):
                key = f'blocks.{stage_of_block.index(stage) + number}.{block[3]}'
        for pattern, replacement in _RENAMES.items():
            key = re.sub(pattern, replacement, key)
        converted[key] = value
    return converted
