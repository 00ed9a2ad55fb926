"""The model folder: a manifest, the base, and one shard a domain.

Torch is imported only where tensors are read or written, so managing domains is quick.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock
from safetensors import safe_open

from mmpops.errors import InputError, blame
from mmpops.files import check_domain_name, write_bytes, write_json

if TYPE_CHECKING:
    from torch import Tensor

    from mmpops.models import ContinualDetector

FORMAT_VERSION = 1
MANIFEST, BASE, SHARED = 'manifest.json', 'base.safetensors', 'shared.safetensors'


class ModelFolder:
    """Reads and writes a saved model. Each file is replaced whole, and the manifest last."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self._file_lock = FileLock(self.path / '.lock')

    def exists(self) -> bool:
        return (self.path / MANIFEST).is_file()

    def manifest(self) -> dict[str, Any]:
        if not self.exists():
            raise InputError(f'{self.path}: is not a model folder: it has no {MANIFEST}')
        with blame(self.path / MANIFEST):
            manifest = json.loads((self.path / MANIFEST).read_bytes())
            _check_version(manifest['format_version'])
            manifest = {
                key: manifest[key] for key in ('format_version', 'model', 'base', 'domains')
            }
        if (self.path / SHARED).exists():  # a kill may have come between it and the manifest
            manifest['domains'] = self._header(self.path / SHARED, manifest['base'])['domains']
        with blame(self.path / MANIFEST):
            for name in manifest['domains']:
                check_domain_name(name)
        return manifest

    @property
    def classes(self) -> list[str] | None:
        """What a plain detector finds in place of people."""
        return self.manifest()['model'].get('classes')

    def shard(self, name: str) -> Path:
        return self.path / 'prompts' / f'{name}.safetensors'

    def scale_of(self, name: str) -> list[int]:
        """A domain's input size."""
        return self._header(self.shard(name), self.manifest()['base'])['scale']

    def digests(self) -> dict[str, str]:
        """For each domain, of all but the base that its embeddings depend on."""

        def digest(names: list[str]) -> str:
            files = *map(self.shard, names), self.path / SHARED
            return hashlib.sha256(b''.join(f.read_bytes() for f in files if f.exists())).hexdigest()

        manifest = self.manifest()
        if manifest['model'].get('router'):
            return {name: digest([name]) for name in manifest['domains']}
        return dict.fromkeys(manifest['domains'], digest(manifest['domains']))

    def load(self, **overrides: Any) -> ContinualDetector:
        """The saved model, on the CPU and in evaluation mode. ``overrides`` change its config."""
        from mmpops.engine.safe_config import build_checked

        config = self.manifest()['model']
        with blame(self.path / MANIFEST):
            model = build_checked(config, overrides)
        self.load_into(model)
        return model.eval()

    def load_into(self, model: ContinualDetector) -> None:
        """Give a model of the same architecture the base and all domains, and freeze it."""
        manifest = self.manifest()
        self.load_base(model)
        if model.shared_state() and manifest['domains']:
            self._load(model, SHARED, model.shared_state())
        for name in manifest['domains']:
            self._add_shard(model, name, self.shard(name))
        model.requires_grad_(False)

    def load_base(self, model: ContinualDetector) -> None:
        self._load(model, BASE, model.base_state())
        model.base_id = self.manifest()['base']

    def load_as_start(self, model: ContinualDetector) -> None:
        """The base or, for a method that trains the whole network, its latest weights."""
        self.load_base(model)
        if model.trains_whole_network and self.manifest()['domains']:
            self._load(model, SHARED, model.shared_state())

    def save_base(self, model: ContinualDetector, config: dict) -> None:
        """Start the folder, with no domain."""
        from mmpops.engine.safe_config import portable

        base = model.base_id = _fingerprint(model)
        with self._lock():
            if self.exists():
                raise InputError(f'{self.path}: already holds a model')
            _write(self.path / BASE, model.base_state(), base=base)
            manifest = dict(format_version=FORMAT_VERSION, base=base, domains=[])
            write_json(self.path / MANIFEST, dict(manifest, model=portable(config)))

    def save_domain(self, model: ContinualDetector, name: str, replace: bool = False) -> None:
        """Add one shard, and the shared weights if the method has any."""
        domain = model.domains[model.domain_names.index(name)]
        base = model.base_id
        with self._editing() as manifest:
            self.check_name_is_free(name, replace)
            if base != manifest['base']:
                raise InputError(f'{self.path}: has another base than {name} was learned on')
            _write(self.shard(name), domain.state_dict(), base=base, scale=domain.scale)
            manifest['domains'] = list(dict.fromkeys([*manifest['domains'], name]))
            if shared := model.shared_state():
                _write(self.path / SHARED, shared, base=base, domains=manifest['domains'])

    def copy_domain(self, source: ModelFolder, name: str, replace: bool = False) -> None:
        """Add a domain of another model that has the same base and method."""
        source.check_has_domain(name)
        source.check_shards_stand_alone()
        if _method_of(source.manifest()) != _method_of(self.manifest()):
            raise InputError(f'{source.path}: uses other settings for a domain than {self.path}')
        with self._editing() as manifest:
            self.check_name_is_free(name, replace)
            self._header(source.shard(name), manifest['base'])
            write_bytes(self.shard(name), source.shard(name).read_bytes())
            manifest['domains'] = list(dict.fromkeys([*manifest['domains'], name]))

    def remove_domain(self, name: str) -> None:
        self.check_shards_stand_alone()
        with self._lock():
            self.check_has_domain(name)
            with self._editing() as manifest:
                manifest['domains'].remove(name)
            self.shard(name).unlink(missing_ok=True)

    def check_has_domain(self, name: str) -> None:
        if name not in (names := self.manifest()['domains']):
            raise InputError(
                f'{self.path}: has no domain {name}, only {", ".join(names) or "a base"}'
            )

    def check_name_is_free(self, name: str, replace: bool = False) -> None:
        check_domain_name(name)
        for taken in self.manifest()['domains']:
            if taken.casefold() == name.casefold() and not (replace and taken == name):
                remedy = '--overwrite replaces it' if taken == name else 'letter case is ignored'
                raise InputError(f'{self.path}: already has the domain {taken}; {remedy}')

    def check_shards_stand_alone(self) -> None:
        if (self.path / SHARED).exists() or not self.manifest()['model'].get('router'):
            raise InputError(
                f'{self.path}: its domains share weights, so changing one would change the others'
            )

    def has_base_of(self, model: ContinualDetector) -> bool:
        return self.manifest()['base'] == _fingerprint(model)

    def _load(self, model: ContinualDetector, file: str, wanted: dict[str, Tensor]) -> None:
        with self._open(self.path / file, self.manifest()['base']) as (tensors, _):
            if misfits := sorted(tensors.keys() ^ wanted.keys()):
                raise ValueError(
                    f'does not fit the config in {len(misfits)} places, such as {misfits[0]}'
                )
            model.load_state_dict(tensors, strict=False)

    def _add_shard(self, model: ContinualDetector, name: str, file: Path) -> None:
        with self._open(file, self.manifest()['base']) as (tensors, header):
            domain = model.add_domain(name, header['scale'])
            if tensors.keys() != domain.state_dict().keys():
                raise ValueError('was learned with another method than the config has')
            domain.load_state_dict(tensors)

    @contextmanager
    def _editing(self) -> Iterator[dict[str, Any]]:
        """The manifest, under the folder's lock. It is written back at the end."""
        with self._lock():
            manifest = self.manifest()
            yield manifest
            write_json(self.path / MANIFEST, manifest)

    def _lock(self) -> FileLock:
        self.path.mkdir(parents=True, exist_ok=True)
        return self._file_lock

    @contextmanager
    def _open(self, file: Path, base: str) -> Iterator[tuple[dict[str, Tensor], dict]]:
        """A file's tensors and header. Failures while they are used are blamed on the file."""
        from safetensors.torch import load_file

        header = self._header(file, base)
        with blame(file):
            yield load_file(file), header

    def _header(self, file: Path, base: str) -> dict[str, Any]:
        with blame(file), safe_open(file, 'np') as reader:
            header = json.loads((reader.metadata() or {})['mmpops'])
            _check_version(header['format_version'])
            if header['base'] != base:
                raise ValueError(f'belongs to another base than {self.path / MANIFEST} names')
            return header


def _method_of(manifest: dict) -> list:
    """The settings that give a shard's tensors their meaning."""
    model = manifest['model']
    parts = [model.get(key) for key in ('prompts', 'router', 'scene_encoder', 'metric', 'classes')]
    return [*parts, model['roi_head'].get('reid_head')]


def _fingerprint(model: ContinualDetector) -> str:
    digest = hashlib.sha256()
    for name, tensor in sorted(model.base_state().items()):
        digest.update(name.encode())
        digest.update(tensor.cpu().contiguous().numpy().data)
    return digest.hexdigest()


def _write(file: Path, tensors: dict[str, Tensor], **header: Any) -> None:
    from safetensors.torch import save

    # One metadata key, because safetensors writes several in a random order.
    metadata = dict(mmpops=json.dumps(dict(header, format_version=FORMAT_VERSION)))
    write_bytes(file, save({k: v.cpu().contiguous() for k, v in tensors.items()}, metadata))


def _check_version(version: int) -> None:
    if version > FORMAT_VERSION:
        raise ValueError(
            f'has format version {version}, newer than {FORMAT_VERSION}; upgrade mmpops'
        )
