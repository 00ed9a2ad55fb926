"""Opens a model folder with the framework that it needs."""

from pathlib import Path
from typing import TYPE_CHECKING

from mmpops.runtime.model import SearchModel

if TYPE_CHECKING:
    from mmpops.models import ContinualDetector


def open_model(
    folder: str | Path, device: str | None = None, blank: 'ContinualDetector | None' = None
) -> SearchModel:
    """Torch is imported only now.

    Args:
        folder: A model folder.
        device: By default the GPU, if there is one.
        blank: A detector to load the weights into, in place of one built from the manifest.
    """
    from mmpops.engine.model_folder import ModelFolder

    return ModelFolder(folder).open(device, blank)
