"""An embedder's file: its weights, and its config in the header."""

import json
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.numpy import load

from mmpops.errors import InputError, blame
from mmpops.files import check_regular
from mmpops.models.embedders import torchreid
from mmpops.models.embedders.embedder import CropEmbedder
from mmpops.ownership import kind_of
from mmpops.storage.tensor_files import read_header, read_sound, write_tensors

FILE_NAME = 'embedder.safetensors'
_BASE = 'embedder'  # where a model folder's files name the base that they belong to


def save_embedder(embedder: CropEmbedder, file: Path) -> None:
    tensors = {name: t.cpu().contiguous().numpy() for name, t in embedder.state_dict().items()}
    write_tensors(file, tensors, base=_BASE, config=embedder.config)


def load_embedder(path: str | Path) -> CropEmbedder:
    """Open a trained embedder's file or folder, or a torchreid OSNet checkpoint.

    The embedder is on the CPU, in evaluation mode. No code runs and nothing is downloaded.
    """
    file = Path(path).expanduser()
    file = file / FILE_NAME if file.is_dir() else file
    with blame(file):
        check_regular(file)
    with torch.random.fork_rng([]):  # building a network draws its first weights
        if kind_of(file) == 'weights':
            embedder = _read_own(file)
        elif torchreid.NAME.fullmatch(file.name):
            with blame(file):
                embedder = torchreid.read_osnet(file)
        else:
            raise InputError(f'{file}: is neither a trained embedder nor an OSNet checkpoint')
    if not all(tensor.isfinite().all() for tensor in embedder.state_dict().values()):
        raise InputError(f'{file}: holds weights that are not finite')
    return embedder.eval()


def _read_own(file: Path) -> CropEmbedder:
    with blame(file), safe_open(file, 'np') as reader:
        if json.loads(reader.metadata()['mmpops'])['base'] != _BASE:
            raise ValueError('is not an embedder, but part of a model folder')
    header, content = read_header(file, _BASE), read_sound(file, _BASE)
    with blame(file):
        embedder = CropEmbedder(**{k: v for k, v in header['config'].items() if k != 'type'})
        embedder.load_state_dict({k: torch.from_numpy(v) for k, v in load(content).items()})
    return embedder
