"""The model folder: a manifest, the base, and one shard a domain."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from mmpops.errors import InputError, blame, noting, raise_problems
from mmpops.files import (
    Record,
    check_domain_name,
    lock_of,
    remove_if_empty,
    write_bytes,
    write_json,
)
from mmpops.ownership import check_replaceable, delete_own
from mmpops.storage import tensor_files
from mmpops.storage.tensor_files import FORMAT_VERSION, read_header

MANIFEST, BASE, SHARED = 'manifest.json', 'base.safetensors', 'shared.safetensors'
UNFINISHED = '.learning'
TWO_STEP = 'TwoStep'
UNPINNED = '+'  # after a domain's name, in a route: its prompts, but any shard


class Fingerprint(NamedTuple):
    """Where a model lies, the digest of its base, and for each domain a digest of all else."""

    folder: Path
    base: str
    domains: Mapping[str, str]


class ModelFiles:
    """Lists, checks, copies and deletes. Each file is replaced whole, and the manifest last."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self._file_lock: FileLock | None = None

    def exists(self) -> bool:
        return (self.path / MANIFEST).is_file()

    def manifest(self) -> Record:
        if not self.exists():
            raise InputError(f'{self.path}: is not a model folder: it has no {MANIFEST}')
        with blame(self.path / MANIFEST):
            manifest = json.loads((self.path / MANIFEST).read_bytes())
            tensor_files.check_version(manifest['format_version'])
            manifest = {
                key: manifest[key] for key in ('format_version', 'model', 'base', 'domains')
            }
            manifest['model'] = for_any_device(manifest['model'])
        if (self.path / SHARED).exists():  # a kill may have come between it and the manifest
            manifest['domains'] = read_header(self.path / SHARED, manifest['base'])['domains']
        with blame(self.path / MANIFEST):
            for name in manifest['domains']:
                check_domain_name(name)
        return manifest

    @property
    def is_two_step(self) -> bool:
        return self.exists() and self.manifest()['model'].get('type') == TWO_STEP

    @property
    def classes(self) -> list[str] | None:
        """What a plain detector finds in place of people."""
        return self.manifest()['model'].get('classes')

    def shard(self, name: str) -> Path:
        return self.path / 'prompts' / f'{name}.safetensors'

    def scale_of(self, name: str) -> list[int] | None:
        """A domain's input size, where it has one of its own."""
        return read_header(self.shard(name), self.manifest()['base'])['scale']

    def check_sound(self) -> None:
        """Raise an error that names each damaged shard."""
        manifest, problems = self.manifest(), list[str]()
        for name in manifest['domains']:
            with noting(problems):
                tensor_files.read_sound(self.shard(name), manifest['base'])
        raise_problems(problems)

    def fingerprint(self) -> Fingerprint:
        def digest(names: list[str]) -> str:
            files = *map(self.shard, names), self.path / SHARED
            return hashlib.sha256(b''.join(f.read_bytes() for f in files if f.exists())).hexdigest()

        manifest = self.manifest()
        if self.is_two_step:  # of its shards, only the prompts change what an index stores
            domains = {'': manifest['base']}
            for name in manifest['domains']:
                header = read_header(self.shard(name), manifest['base'])
                domains[name] = domains[name + UNPINNED] = header['describer']
        elif manifest['model'].get('router'):
            domains = {name: digest([name]) for name in manifest['domains']}
        else:
            domains = dict.fromkeys(manifest['domains'], digest(manifest['domains']))
        return Fingerprint(self.path.resolve(), manifest['base'], domains)

    def copy_domain(self, source: 'ModelFiles', name: str, replace: bool = False) -> None:
        """Add a domain of another model that has the same base and method."""
        source.check_has_domain(name)
        source.check_shards_stand_alone()
        if _method_of(source.manifest()) != _method_of(self.manifest()):
            raise InputError(f'{source.path}: uses other settings for a domain than {self.path}')
        with self._adding(name, replace) as manifest:
            content = tensor_files.read_sound(source.shard(name), manifest['base'])
            write_bytes(self.shard(name), content)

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
        """As the detector's ``shards_stand_alone``, which the files show."""
        is_routed = self.is_two_step or self.manifest()['model'].get('router')
        if (self.path / SHARED).exists() or not is_routed:
            raise InputError(
                f'{self.path}: its domains share weights, so changing one would change the others'
            )

    @contextmanager
    def _adding(self, name: str, replace: bool) -> Iterator[Record]:
        """The manifest, which lists a domain whose shard is about to be written."""
        with self._editing() as manifest:
            self.check_name_is_free(name, replace)
            manifest['domains'] = list(dict.fromkeys([*manifest['domains'], name]))
            yield manifest

    @contextmanager
    def _editing(self) -> Iterator[Record]:
        """The manifest, under the folder's lock. It is written back at the end."""
        with self._lock():
            manifest = self.manifest()
            yield manifest
            write_json(self.path / MANIFEST, dict(manifest, format_version=FORMAT_VERSION))

    def _lock(self) -> FileLock:
        self.path.mkdir(parents=True, exist_ok=True)
        self._file_lock = self._file_lock or lock_of(self.path)
        return self._file_lock


def for_any_device(config: dict) -> dict:
    """Half precision that was forced for training may be slow, or missing, where the model runs."""
    return config if config.get('precision', 'fp32') == 'fp32' else dict(config, precision='auto')


def _method_of(manifest: dict) -> list:
    """The settings that give a shard's tensors their meaning."""
    model = manifest['model']
    parts = [model.get(key) for key in ('prompts', 'router', 'scene_encoder', 'metric', 'classes')]
    return [*parts, model.get('roi_head', {}).get('reid_head')]
