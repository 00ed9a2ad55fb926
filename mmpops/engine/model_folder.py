"""Saves a detector's weights in a model folder, and loads them."""

import hashlib

import numpy as np
import torch
from torch import Tensor

from mmpops.devices import place
from mmpops.errors import InputError, blame
from mmpops.files import write_json
from mmpops.inference.detector import DetectorModel
from mmpops.inference.safe_config import build_checked, portable
from mmpops.models import ContinualDetector
from mmpops.storage import tensor_files
from mmpops.storage.model_files import BASE, MANIFEST, SHARED, ModelFiles, for_any_device
from mmpops.storage.tensor_files import FORMAT_VERSION, read_header, read_tensors, write_tensors


class ModelFolder(ModelFiles):
    """A saved model, with all that needs torch."""

    def load(self) -> ContinualDetector:
        """The saved model, on the CPU and in evaluation mode."""
        config = self.manifest()['model']
        with blame(self.path / MANIFEST):
            model = build_checked(config)
        return self.load_into(model).eval()

    def open(self, device: str | None, blank: ContinualDetector | None = None) -> DetectorModel:
        """As a ``SearchModel``. A ``blank`` detector is used in place of the manifest's config."""
        model = self.load_into(blank) if blank else self.load()
        if not model.domains:
            raise InputError(f'{self.path}: has learned no domain yet')
        return DetectorModel(place(model, device), self.fingerprint())

    def load_into(self, model: ContinualDetector) -> ContinualDetector:
        """Give a model of the same architecture the base and all domains, and freeze it."""
        manifest = self.manifest()
        self.load_base(model)
        if model.shared_state() and manifest['domains']:
            self._load(model, SHARED, model.shared_state())
        for name in manifest['domains']:
            file, base = self.shard(name), manifest['base']
            tensors, scale = _tensors(read_tensors(file, base)), read_header(file, base)['scale']
            with blame(file):
                domain = model.add_domain(name, scale)
                if tensors.keys() != domain.state_dict().keys():
                    raise ValueError('was learned with another method than the config has')
                domain.load_state_dict(tensors)
        return model.requires_grad_(False)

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
        arrays = _arrays(model.base_state())
        base = model.base_id = _digest(arrays)
        with self._lock():
            if self.exists():
                raise InputError(f'{self.path}: already holds a model')
            write_tensors(self.path / BASE, arrays, base=base)
            manifest = dict(format_version=FORMAT_VERSION, base=base, domains=[])
            write_json(self.path / MANIFEST, dict(manifest, model=for_any_device(portable(config))))

    def save_domain(self, model: ContinualDetector, name: str, replace: bool = False) -> None:
        """Add one shard. A shared file, even an empty one, says that it does not stand alone."""
        domain, base = model.domains[model.domain_names.index(name)], model.base_id
        with self._adding(name, replace) as manifest:
            if base != manifest['base']:
                raise InputError(f'{self.path}: has another base than {name} was learned on')
            write_tensors(
                self.shard(name), _arrays(domain.state_dict()), base=base, scale=domain.scale
            )
            if (shared := model.shared_state()) or (model.router and not model.shards_stand_alone):
                write_tensors(
                    self.path / SHARED, _arrays(shared), base=base, domains=manifest['domains']
                )

    def has_base_of(self, model: ContinualDetector) -> bool:
        return self.manifest()['base'] == _digest(_arrays(model.base_state()))

    def _load(self, model: ContinualDetector, name: str, wanted: dict[str, Tensor]) -> None:
        file, base = self.path / name, self.manifest()['base']
        arrays = read_tensors(file, base)
        with blame(file):
            is_unchecked = name == BASE and read_header(file, base)['format_version'] == 1
            if is_unchecked and _digest(arrays) != base:
                raise ValueError(tensor_files.DAMAGED)
            if misfits := sorted(arrays.keys() ^ wanted.keys()):
                raise ValueError(
                    f'does not fit the config in {len(misfits)} places, such as {misfits[0]}'
                )
            model.load_state_dict(_tensors(arrays), strict=False)


def _arrays(tensors: dict[str, Tensor]) -> dict[str, np.ndarray]:
    return {name: tensor.cpu().contiguous().numpy() for name, tensor in tensors.items()}


def _tensors(arrays: dict[str, np.ndarray]) -> dict[str, Tensor]:
    return {name: torch.from_numpy(array) for name, array in arrays.items()}


def _digest(arrays: dict[str, np.ndarray]) -> str:
    digest = hashlib.sha256()
    for name, array in sorted(arrays.items()):
        digest.update(name.encode())
        digest.update(array.data)
    return digest.hexdigest()
