"""Opens the OSNet checkpoints of torchreid."""

import pickle
import re
from pathlib import Path

import torch
from torch import Tensor

from mmpops.compat import allowing_log_history
from mmpops.errors import some
from mmpops.models.embedders.embedder import CropEmbedder
from mmpops.models.embedders.osnet import CHANNELS, SCALES

NAME = re.compile(r'(?i).*\.(pth?|pth\.tar(-\d+)?)')  # torchreid adds the epoch
_INPUT_SIZE = (256, 128)
# Applied in turn. torchreid lays out OSNet-AIN in another way than the other two.
_RENAMES = {
    r'^conv1\.': 'stem.',
    r'^conv5\.': 'conv4.2.',
    r'^(?:conv([23])\.2|pool([23]))\.0\.': r'conv\1\2.2.',
    r'(?<=^conv\d\.[01]\.)conv1\.': 'narrow.',
    r'(?<=^conv\d\.[01]\.)conv3\.': 'widen.',
    r'\.downsample\.': '.shortcut.',
    r'\.conv2\.(\d)\.layers\.': r'.streams.\1.',
    r'\.conv2a\.': '.streams.0.0.',
    **{rf'\.conv2{letter}\.': f'.streams.{number}.' for number, letter in enumerate('bcd', 1)},
    **{rf'^conv{stage + 2}\.': f'stages.{stage}.' for stage in range(3)},
}


def read_osnet(file: Path) -> CropEmbedder:
    """The scale and the variant are told from the tensors. The classifier is dropped.

    It computes in fp32, as it was trained.
    """
    state = _tensors_of(file)
    stem = state.get('conv1.conv.weight')
    if stem is None or not stem.ndim or (scale := len(stem) / CHANNELS[0]) not in SCALES:
        raise ValueError("is not a checkpoint of torchreid's OSNet")
    variant = 'plain'
    if 'conv2.0.IN.weight' in state:
        variant = 'ain' if 'pool2.0.conv.weight' in state else 'ibn'
    backbone = dict(type='mmpops.OSNet', scale=scale, variant=variant)
    embedder = CropEmbedder(backbone, _INPUT_SIZE, neck=False, precision='fp32')
    renames = _RENAMES | {r'\.IN\.': '.widen.bn.' if variant == 'ain' else '.norm.'}
    wanted, found, unknown = embedder.backbone.state_dict(), {}, []
    for key, value in state.items():
        name = key
        for pattern, replacement in renames.items():
            name = re.sub(pattern, replacement, name)
        if name in wanted and value.shape == wanted[name].shape:
            found[name] = value
        elif not key.startswith('classifier.'):
            unknown.append(key)
    absent = [name for name in wanted if name not in found and 'num_batches' not in name]
    if unknown or absent:
        cause = f'{some(unknown)} cannot be placed' if unknown else f'it lacks {some(absent)}'
        raise ValueError(f'does not fit OSNet x{scale:g}: {cause}')
    embedder.backbone.load_state_dict(wanted | found)
    return embedder


def _tensors_of(file: Path) -> dict[str, Tensor]:
    try:
        with allowing_log_history():  # for its NumPy numbers: torchreid saves its score as one
            saved = torch.load(file, map_location='cpu', weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError, LookupError) as error:
        raise ValueError(
            'is damaged, or holds more than tensors and numbers and so is not safe to open. '
            'It must be a saved state_dict()'
        ) from error
    state = saved.get('state_dict', saved) if isinstance(saved, dict) else None
    tensors = state.items() if isinstance(state, dict) else ()
    return {str(k).removeprefix('module.'): v for k, v in tensors if isinstance(v, Tensor)}
