"""A re-id network from an ONNX or OpenVINO file."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mmpops.files import Record
from mmpops.two_step.framing import resized
from mmpops.two_step.openvino_network import OpenVinoNetwork, input_text

_USUAL_SIZE = 256, 128


class FileEmbedder:
    """Its first output is the embedding.

    Args:
        path: The file, or a folder that :meth:`save` wrote.
        device: It always runs on the CPU.
        size: The input's height and width, where the file leaves them open.
        input: The input convention. By default Intel's for an ``.xml`` file, or else torchreid's.
    """

    def __init__(
        self,
        path: str | Path,
        device: str | None = None,
        size: Sequence[int] | None = None,
        input: str | None = None,
    ) -> None:
        self.network = OpenVinoNetwork(path, exact=False)
        if self.network.other_inputs:
            raise ValueError(f'needs the input {self.network.other_inputs[0]} beside the picture')
        self.size = self.network.size = self.network.settle_size(size, _USUAL_SIZE)
        usual = 'bgr-255' if Path(path).suffix.lower() == '.xml' else 'rgb-imagenet'
        self.input = input or self.network.unless_bytes(usual)

    @property
    def settings(self) -> Record:
        return dict(size=list(self.size), input=self.input)

    @property
    def summary(self) -> str:
        return '{} x {}, input {}'.format(*self.size, input_text(self.input))

    def save(self, folder: Path) -> None:
        self.network.save(folder)

    def __call__(self, crops: Sequence[np.ndarray]) -> np.ndarray:
        outputs = (self.network(resized(crop, *self.size[::-1]), self.input) for crop in crops)
        rows = np.stack([next(iter(own.values()))[0].squeeze() for own in outputs])
        if rows.ndim != 2:
            raise ValueError(f'gives an output of the shape {rows.shape[1:]}, not one embedding')
        return rows
