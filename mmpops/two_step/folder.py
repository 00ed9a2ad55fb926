"""The model folder of a two-step model: a subfolder for each network, and one shard a domain."""

import hashlib
import json
import shutil
from pathlib import Path
from typing import cast

import numpy as np

from mmpops.errors import InputError, blame
from mmpops.files import Record, check_regular, check_writable, partial_of, write_json
from mmpops.runtime.peers import Peers
from mmpops.storage.model_files import BASE, MANIFEST, TWO_STEP, ModelFiles
from mmpops.storage.tensor_files import FORMAT_VERSION, read_tensors, write_tensors
from mmpops.two_step.cameras import Usual
from mmpops.two_step.model import TwoStepModel
from mmpops.two_step.networks import Detector, Embedder, Network, kind_named
from mmpops.two_step.shard import Shard

ROLES = 'detector', 'embedder'


class TwoStepFolder(ModelFiles):
    """It holds its own copies of the networks, so it opens without the hub."""

    def check_is_vacant(self) -> None:
        if self.path.is_file() or any(entry.name != '.lock' for entry in self.path.glob('*')):
            raise InputError(f'{self.path}: already exists; give a new folder')
        check_writable(self.path.resolve().parent)

    def create(self, model: TwoStepModel, *names: str) -> None:
        """Save its networks, under these names. Until that is done, the folder holds no model."""
        draft = partial_of(self.path.resolve())
        with self._lock():
            self.check_is_vacant()
            shutil.rmtree(draft, ignore_errors=True)
            try:
                networks = zip(ROLES, names, (model.detector, model.embedder))
                config: Record = {r: _saved(draft / r, name, own) for r, name, own in networks}
                config |= dict(type=TWO_STEP, width=model.embedding_width, smallest=model.smallest)
                base = hashlib.sha256(json.dumps(config).encode()).hexdigest()
                manifest = dict(format_version=FORMAT_VERSION, base=base, domains=[], model=config)
                for role in ROLES:
                    shutil.move(draft / role, self.path / role)
                if model.usual:
                    arrays = {k: np.array(v, np.float32) for k, v in model.usual._asdict().items()}
                    write_tensors(self.path / BASE, arrays, base=base)
                write_json(self.path / MANIFEST, manifest)
            finally:
                shutil.rmtree(draft, ignore_errors=True)

    def summary(self) -> list[str]:
        """What was assumed about each network."""
        config = self.manifest()['model']
        with blame(self.path / MANIFEST):
            return ['{}: {name}, {summary}'.format(role.title(), **config[role]) for role in ROLES]

    def open(self, device: str | None = None, peers: Peers | None = None) -> TwoStepModel:
        """A network is read only when it is first used."""
        manifest = self.manifest()
        config, files = manifest['model'], {name: self.shard(name) for name in manifest['domains']}
        arrays = {name: read_tensors(file, manifest['base']) for name, file in files.items()}
        usual = read_tensors(self.path / BASE, manifest['base'])
        with blame(self.path / MANIFEST):
            return TwoStepModel(
                lambda: cast(Detector, self._network('detector', config, device)),
                lambda: cast(Embedder, self._network('embedder', config, device)),
                config['width'],
                config['smallest'],
                {name: Shard.from_arrays(own) for name, own in arrays.items()},
                self.fingerprint(),
                peers or Peers(),
                Usual(usual['mean'], usual['distance'].item()),
            )

    def save_shard(self, name: str, shard: Shard, base: str, replace: bool = False) -> None:
        with self._adding(name, replace) as manifest:
            if base != manifest['base']:
                raise InputError(f'{self.path}: has another base than {name} was learned on')
            arrays = shard.to_arrays()
            own = (
                hashlib.sha256(arrays['prompts'].data).hexdigest() if 'prompts' in arrays else base
            )
            write_tensors(self.shard(name), arrays, base=base, scale=None, describer=own)

    def delete(self) -> None:
        """A network's folder stays if it has been changed."""
        config = self.manifest()['model'] if self.is_two_step else {}
        super().delete()
        for role in config.keys() & ROLES:
            if _digest(self.path / role) == config[role]['digest']:
                shutil.rmtree(self.path / role)

    def _network(self, role: str, config: Record, device: str | None) -> Network:
        with blame(folder := self.path / role):
            if _digest(folder) != config[role]['digest']:
                raise ValueError('is damaged. Restore it from a copy, or make the model again')
            return kind_named(config[role]['kind'])(folder, device, **config[role]['settings'])


def _saved(folder: Path, name: str, network: Network) -> Record:
    folder.mkdir(parents=True)
    network.save(folder)
    shown = dict(name=name, summary=network.summary, kind=type(network).__name__)
    return dict(shown, settings=network.settings, digest=_digest(folder))


def _digest(folder: Path) -> str:
    """Of the files' names and bytes. Hidden files, which file managers leave, do not count."""
    digest = hashlib.sha256()
    for file in sorted(folder.glob('[!.]*')):
        check_regular(file)
        digest.update(file.name.encode())
        with file.open('rb') as reader:
            while piece := reader.read(2**20):
                digest.update(piece)
    return digest.hexdigest()
