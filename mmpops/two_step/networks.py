"""What a two-step model asks of its detector and its embedder, and the kinds that there are."""

from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path
from typing import Protocol, runtime_checkable

import numpy as np

from mmpops.files import Record
from mmpops.two_step.framing import Window

Embed = Callable[[Sequence[np.ndarray]], np.ndarray]


class Network(Protocol):
    """Its class takes a file, folder or name, then a device, and then its settings as keywords."""

    @property
    def settings(self) -> Record:
        """JSON values with which the saved network opens as it is now."""

    @property
    def summary(self) -> str:
        """What was assumed about it, for the user to check."""

    def save(self, folder: Path) -> None: ...


class Detector(Network, Protocol):
    @property
    def min_score(self) -> float: ...

    @property
    def window(self) -> Window: ...

    def __call__(self, picture: np.ndarray, window: Window) -> tuple[np.ndarray, np.ndarray]:
        """Corners (n, 4) and scores (n,) of people in a BGR picture that is fitted to a window."""


class Embedder(Network, Protocol):
    def __call__(self, crops: Sequence[np.ndarray]) -> np.ndarray:
        """Float32 (n, C), for n > 0 BGR crops of any size."""


@runtime_checkable
class Promptable(Protocol):
    def with_prompts(self, prompts: np.ndarray | None) -> Embed:
        """The embedder, with what a domain has taught it."""


# Imported on use, so that a model of ONNX or OpenVINO files needs no torch.
_HOMES = dict(
    FileDetector='two_step.file_detector',
    FileEmbedder='two_step.file_embedder',
    HubDetector='inference.networks.hub_detector',
    HubEmbedder='inference.networks.hub_embedder',
    MMDetDetector='inference.networks.mmdet_detector',
    TrainedEmbedder='inference.networks.trained_embedder',
)


def kind_named(name: str) -> type:
    if name not in _HOMES:
        raise ValueError(f'has a network of the unknown kind {name!r}; upgrade mmpops')
    return getattr(import_module(f'mmpops.{_HOMES[name]}'), name)
