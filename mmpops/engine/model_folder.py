"""The model folder: a manifest, the base, and one shard a domain.

Torch is imported only where tensors are read or written, so managing domains is quick.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock

from mmpops.engine import tensor_files
from mmpops.engine.tensor_files import FORMAT_VERSION, read_header, read_tensors, write_tensors
from mmpops.errors import InputError, blame, raise_problems
from mmpops.files import check_domain_name, lock_of, remove_if_empty, write_bytes, write_json
from mmpops.ownership import check_replaceable, delete_own

if TYPE_CHECKING:
    from torch import Tensor

    from mmpops.models import ContinualDetector

MANIFEST, BASE, SHARED = 'manifest.json', 'base.safetensors', 'shared.safetensors'


class ModelFolder:
    """Reads and writes a saved model. Each file is replaced whole, and the manifest last."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self._file_lock: FileLock | None = None

    def exists(self) -> bool:
        return (self.path / MANIFEST).is_file()

    def manifest(self) -> dict[str, Any]:
        if not self.exists():
            raise InputError(f'{self.path}: is not a model folder: it has no {MANIFEST}')
        with blame(self.path / MANIFEST):
            manifest = json.loads((self.path / MANIFEST).read_bytes())
            tensor_files.check_version(manifest['format_version'])
            manifest = {
                key: manifest[key] for key in ('format_version', 'model', 'base', 'domains')
            }
            manifest['model'] = _for_any_device(manifest['model'])
        if (self.path / SHARED).exists():  # a kill may have come between it and the manifest
            manifest['domains'] = read_header(self.path / SHARED, manifest['base'])['domains']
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
        return read_header(self.shard(name), self.manifest()['base'])['scale']

    def check_sound(self) -> None:
        """Raise an error that names each damaged shard."""
        manifest, problems = self.manifest(), []
        for name in manifest['domains']:
            try:
                tensor_files.read_sound(self.shard(name), manifest['base'])
            except InputError as error:
                problems.append(str(error))
        raise_problems(problems)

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
            self._add_shard(model, name, manifest['base'])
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

        base = model.base_id = _fingerprint(model.base_state())
        with self._lock():
            if self.exists():
                raise InputError(f'{self.path}: already holds a model')
            write_tensors(self.path / BASE, model.base_state(), base=base)
            manifest = dict(format_version=FORMAT_VERSION, base=base, domains=[])
            write_json(
                self.path / MANIFEST, dict(manifest, model=_for_any_device(portable(config)))
            )

    def save_domain(self, model: ContinualDetector, name: str, replace: bool = False) -> None:
        """Add one shard, and the shared weights if the method has any."""
        domain = model.domains[model.domain_names.index(name)]
        base = model.base_id
        with self._editing() as manifest:
            self.check_name_is_free(name, replace)
            if base != manifest['base']:
                raise InputError(f'{self.path}: has another base than {name} was learned on')
            write_tensors(self.shard(name), domain.state_dict(), base=base, scale=domain.scale)
            manifest['domains'] = list(dict.fromkeys([*manifest['domains'], name]))
            if shared := model.shared_state():
                write_tensors(self.path / SHARED, shared, base=base, domains=manifest['domains'])

    def copy_domain(self, source: ModelFolder, name: str, replace: bool = False) -> None:
        """Add a domain of another model that has the same base and method."""
        source.check_has_domain(name)
        source.check_shards_stand_alone()
        if _method_of(source.manifest()) != _method_of(self.manifest()):
            raise InputError(f'{source.path}: uses other settings for a domain than {self.path}')
        with self._editing() as manifest:
            self.check_name_is_free(name, replace)
            content = tensor_files.read_sound(source.shard(name), manifest['base'])
            write_bytes(self.shard(name), content)
            manifest['domains'] = list(dict.fromkeys([*manifest['domains'], name]))

    def remove_domain(self, name: str) -> None:
        self.check_shards_stand_alone()
        with self._lock():
            self.check_has_domain(name)
            with self._editing() as manifest:
                manifest['domains'].remove(name)
            delete_own(self.shard(name), 'weights')

    def delete(self) -> None:
        """Delete the files that mmpops wrote, the manifest first. Any others stay."""
        delete_own(self.path / MANIFEST, 'manifest')
        for file in (self.path / BASE, self.path / SHARED, *self.path.glob('prompts/*')):
            delete_own(file, 'weights')
        remove_if_empty(self.path / 'prompts')

    def check_can_hold(self, names: Iterable[str]) -> None:
        """Refuse a folder in which someone else's file stands in the way of these domains."""
        check_replaceable(self.path / MANIFEST, 'manifest')
        for file in (self.path / BASE, self.path / SHARED, *map(self.shard, names)):
            check_replaceable(file, 'weights')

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
        return self.manifest()['base'] == _fingerprint(model.base_state())

    def _load(self, model: ContinualDetector, name: str, wanted: dict[str, Tensor]) -> None:
        file, base = self.path / name, self.manifest()['base']
        tensors = read_tensors(file, base)
        with blame(file):
            is_unchecked = name == BASE and read_header(file, base)['format_version'] == 1
            if is_unchecked and _fingerprint(tensors) != base:
                raise ValueError(tensor_files.DAMAGED)
            if misfits := sorted(tensors.keys() ^ wanted.keys()):
                raise ValueError(
                    f'does not fit the config in {len(misfits)} places, such as {misfits[0]}'
                )
            model.load_state_dict(tensors, strict=False)

    def _add_shard(self, model: ContinualDetector, name: str, base: str) -> None:
        file = self.shard(name)
        tensors, scale = read_tensors(file, base), read_header(file, base)['scale']
        with blame(file):
            domain = model.add_domain(name, scale)
            if tensors.keys() != domain.state_dict().keys():
                raise ValueError('was learned with another method than the config has')
            domain.load_state_dict(tensors)

    @contextmanager
    def _editing(self) -> Iterator[dict[str, Any]]:
        """The manifest, under the folder's lock. It is written back at the end."""
        with self._lock():
            manifest = self.manifest()
            yield manifest
            write_json(self.path / MANIFEST, dict(manifest, format_version=FORMAT_VERSION))

    def _lock(self) -> FileLock:
        self.path.mkdir(parents=True, exist_ok=True)
        self._file_lock = self._file_lock or lock_of(self.path)
        return self._file_lock


def _for_any_device(config: dict) -> dict:
    """Half precision that was forced for training may be slow, or missing, where the model runs."""
    return config if config.get('precision', 'fp32') == 'fp32' else dict(config, precision='auto')


def _method_of(manifest: dict) -> list:
    """The settings that give a shard's tensors their meaning."""
    model = manifest['model']
    parts = [model.get(key) for key in ('prompts', 'router', 'scene_encoder', 'metric', 'classes')]
    return [*parts, model['roi_head'].get('reid_head')]


def _fingerprint(tensors: dict[str, Tensor]) -> str:
    digest = hashlib.sha256()
    for name, tensor in sorted(tensors.items()):
        digest.update(name.encode())
        digest.update(tensor.cpu().contiguous().numpy().data)
    return digest.hexdigest()
