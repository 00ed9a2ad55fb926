"""A detector from an ONNX or OpenVINO file, of the YOLO or the DETR family."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mmpops.files import Record
from mmpops.two_step.framing import Window, padded, resized
from mmpops.two_step.layouts import Layout, decode
from mmpops.two_step.openvino_network import OpenVinoNetwork, input_text

_USUAL_SIZE = 640, 640


class FileDetector:
    """What is not given is taken from the file and from its family's habits.

    Args:
        path: The file, or a folder that :meth:`save` wrote.
        device: It always runs on the CPU.
        size: The input's height and width, where the file leaves them open.
        input: The input convention, such as ``rgb-1``.
        person_class: The number of the class of people. By default COCO's.
        min_score: Less confident detections are dropped.
    """

    def __init__(
        self,
        path: str | Path,
        device: str | None = None,
        size: Sequence[int] | None = None,
        input: str | None = None,
        person_class: int | None = None,
        min_score: float | None = None,
    ) -> None:
        self.network = OpenVinoNetwork(path, exact=True)  # bf16 rounds a box to 4 pixels
        if unknown := set(self.network.other_inputs) - {'pixel_mask', 'orig_target_sizes'}:
            raise ValueError(f'needs the input {min(unknown)} beside the picture')
        size = self.network.settle_size(size, _USUAL_SIZE)
        self.input, self.person_class = 'rgb-1', person_class
        self.layout, *_ = self._run(padded(np.full((*size, 3), 114, np.uint8), self.network.size))
        self.window = Window(*size, not self.network.size, self.layout.seen_from)
        self.input = input or self.network.unless_bytes(self.layout.input)
        self.min_score = min_score or self.layout.min_score

    @property
    def settings(self) -> Record:
        chosen = dict(input=self.input, person_class=self.person_class, min_score=self.min_score)
        return dict(chosen, size=list(self.window[:2]))

    @property
    def summary(self) -> str:
        return '{}, {} x {}, input {}'.format(
            self.layout.name, *self.window[:2], input_text(self.input)
        )

    def save(self, folder: Path) -> None:
        self.network.save(folder)

    def __call__(self, picture: np.ndarray, window: Window) -> tuple[np.ndarray, np.ndarray]:
        shown = canvas = window.fitted(picture)
        if not self.layout.stretches:
            canvas = padded(shown, self.network.size)
        elif self.network.size:
            shown = canvas = resized(picture, window.width, window.height)
        _, boxes, scores = self._run(canvas)
        factors = np.tile(np.divide(picture.shape[1::-1], shown.shape[1::-1]), 2)
        return boxes[scores >= self.min_score] * factors, scores[scores >= self.min_score]

    def _run(self, canvas: np.ndarray) -> tuple[Layout, np.ndarray, np.ndarray]:
        height, width = canvas.shape[:2]
        others = dict(orig_target_sizes=np.array([[width, height]]))
        if 'pixel_mask' in self.network.other_inputs:
            others['pixel_mask'] = np.ones(self.network.shape_of('pixel_mask', height, width), int)
        wanted = {name: others[name] for name in self.network.other_inputs}
        return decode(self.network(canvas, self.input, wanted), (width, height), self.person_class)
