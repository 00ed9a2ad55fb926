"""Opens a model folder with the framework that it needs."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

from mmpops.errors import InputError
from mmpops.runtime.model import SearchModel
from mmpops.runtime.peers import Peers
from mmpops.storage.model_files import ModelFiles

if TYPE_CHECKING:
    from mmpops.models import ContinualDetector


def open_model(
    folder: str | Path, device: str | None = None, blank: 'ContinualDetector | None' = None
) -> SearchModel:
    """Torch is imported only now, and only if the model has a network that needs it.

    Args:
        folder: A model folder.
        device: By default the GPU, if there is one.
        blank: A detector to load the weights into, in place of one built from the manifest.
    """
    if not ModelFiles(folder).is_two_step:
        from mmpops.engine.model_folder import ModelFolder

        return ModelFolder(folder).open(device, blank)
    if blank:
        raise InputError(f'{folder}: holds its own networks, so it takes no config')
    from mmpops.two_step.folder import TwoStepFolder

    return TwoStepFolder(folder).open(device, _peers())


def _peers() -> Peers:
    if 'mmengine.dist' not in sys.modules and 'torch.distributed' not in sys.modules:
        return Peers()
    from mmpops.inference.processes import TorchPeers

    return TorchPeers()
