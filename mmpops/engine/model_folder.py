"""The model folder: a manifest, the base, and one shard a domain."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock
from mmengine import ConfigDict
from safetensors import safe_open
from safetensors.torch import save
from torch import Tensor

from mmpops.engine.safe_config import checked_model_config, portable
from mmpops.errors import InputError, blame
from mmpops.files import write_bytes, write_json
from mmpops.models import PoPS
from mmpops.models.detectors.domain import check_domain_name
from mmpops.registry import MODELS

FORMAT_VERSION = 1
MANIFEST, BASE, SHARED = 'manifest.json', 'base.safetensors', 'shared.safetensors'
_NOT_IN_BASE = ('domains.', 'prompts.', 'roi_head.loss_reid.')


class ModelFolder:
    """Reads and writes a saved model. Each file is replaced whole, and the manifest last."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)

    def exists(self) -> bool:
        return (self.path / MANIFEST).is_file()

    def manifest(self) -> dict[str, Any]:
        if not self.exists():
            raise InputError(f'{self.path}: is not a model folder: it has no {MANIFEST}')
        with blame(self.path / MANIFEST):
            manifest = json.loads((self.path / MANIFEST).read_bytes())
            _check_version(manifest['format_version'])
            for name in manifest['domains']:
                check_domain_name(name)
            return {key: manifest[key] for key in ('format_version', 'model', 'base', 'domains')}

    def shard(self, name: str) -> Path:
        return self.path / 'prompts' / f'{name}.safetensors'

    def load(self, **overrides: Any) -> PoPS:
        """The saved model, on the CPU and in evaluation mode. ``overrides`` change its config."""
        config = self.manifest()['model']
        with blame(self.path / MANIFEST):
            model = MODELS.build(ConfigDict(checked_model_config(config) | overrides))
        self.load_into(model)
        return model.requires_grad_(False).eval()

    def load_into(self, model: PoPS) -> None:
        """Give a model of the same architecture the base and all domains."""
        manifest = self.manifest()
        self.load_base(model)
        if model.prompts.state_dict() and manifest['domains']:
            with self._open(self.path / SHARED, manifest['base']) as (tensors, _):
                model.prompts.load_state_dict(tensors)
        for name in manifest['domains']:
            with self._open(self.shard(name), manifest['base']) as (tensors, header):
                model.add_domain(name, header['scale']).load_state_dict(tensors)

    def load_base(self, model: PoPS) -> None:
        with self._open(self.path / BASE, self.manifest()['base']) as (tensors, _):
            if misfits := sorted(tensors.keys() ^ _base_of(model).keys()):
                raise ValueError(
                    f'does not fit the config in {len(misfits)} places, such as {misfits[0]}'
                )
            model.load_state_dict(tensors, strict=False)

    def save_base(self, model: PoPS, config: dict) -> None:
        """Start the folder, with no domain."""
        tensors = _base_of(model)
        digest = hashlib.sha256()
        for name in sorted(tensors):
            digest.update(name.encode())
            digest.update(tensors[name].cpu().contiguous().numpy())  # type: ignore[arg-type]
        base = digest.hexdigest()
        with self._lock():
            _write(self.path / BASE, tensors, base=base)
            manifest = dict(format_version=FORMAT_VERSION, base=base, domains=[])
            write_json(self.path / MANIFEST, dict(manifest, model=portable(config)))

    def save_domain(self, model: PoPS, name: str) -> None:
        """Add or replace one shard, and the shared weights if the method has any."""
        domain = model.domains[model.domain_names.index(name)]
        with self._lock():
            manifest = self.manifest()
            _write(self.shard(name), domain.state_dict(), base=manifest['base'], scale=domain.scale)
            if shared := model.prompts.state_dict():
                _write(self.path / SHARED, shared, base=manifest['base'])
            manifest['domains'] = list(dict.fromkeys([*manifest['domains'], name]))
            write_json(self.path / MANIFEST, manifest)

    def _lock(self) -> FileLock:
        self.path.mkdir(parents=True, exist_ok=True)
        return FileLock(self.path / '.lock')

    @contextmanager
    def _open(self, file: Path, base: str) -> Iterator[tuple[dict[str, Tensor], dict]]:
        """A file's tensors and header. Failures while they are used are blamed on the file."""
        with blame(file), safe_open(file, 'pt') as reader:
            header = json.loads((reader.metadata() or {})['mmpops'])
            _check_version(header['format_version'])
            if header['base'] != base:
                raise ValueError(f'belongs to another base than {self.path / MANIFEST} names')
            names = reader.keys()
            yield {name: reader.get_tensor(name) for name in names}, header


def _base_of(model: PoPS) -> dict[str, Tensor]:
    return {k: v for k, v in model.state_dict().items() if not k.startswith(_NOT_IN_BASE)}


def _write(file: Path, tensors: dict[str, Tensor], **header: Any) -> None:
    # One metadata key, because safetensors writes several in a random order.
    metadata = dict(mmpops=json.dumps(dict(header, format_version=FORMAT_VERSION)))
    write_bytes(file, save({k: v.cpu().contiguous() for k, v in tensors.items()}, metadata))


def _check_version(version: int) -> None:
    if version > FORMAT_VERSION:
        raise ValueError(
            f'has format version {version}, but this mmpops reads up to {FORMAT_VERSION}; upgrade it'
        )
