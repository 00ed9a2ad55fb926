"""An embedder that a config has trained, or one of torchreid's OSNets."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mmpops.devices import place
from mmpops.files import Record
from mmpops.inference.networks.pixels import as_batch
from mmpops.models.embedders.files import FILE_NAME, load_embedder, save_embedder
from mmpops.two_step.framing import resized


class TrainedEmbedder:
    """``source`` is its file, or the folder that holds it. It has no settings."""

    def __init__(self, source: str | Path, device: str | None = None) -> None:
        self.network = place(load_embedder(source), device)
        self.settings: Record = {}

    @property
    def summary(self) -> str:
        return '{} at {} x {}'.format(
            type(self.network.backbone).__name__, *self.network.input_size
        )

    def save(self, folder: Path) -> None:
        save_embedder(self.network, folder / FILE_NAME)

    def __call__(self, crops: Sequence[np.ndarray]) -> np.ndarray:
        batch = as_batch([resized(crop, *self.network.input_size[::-1]) for crop in crops])
        return self.network.embed(batch).cpu().numpy()
