"""An ONNX or OpenVINO file, run by OpenVINO on the CPU."""

import os
import sys
from collections.abc import Mapping, Sequence
from functools import cache, cached_property
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

import cv2
import numpy as np

from mmpops.files import check_regular

if TYPE_CHECKING:
    import openvino as ov

SUFFIXES = '.onnx', '.xml'
SAVED = 'network.xml'
_SCALES = {  # the mean and deviation of red, green and blue, and a description
    'imagenet': (
        (123.675, 116.28, 103.53),
        (58.395, 57.12, 57.375),
        'standardised as ImageNet',
    ),
    '1': ((0,), (255,), '0 to 1'),
    '255': ((0,), (1,), '0 to 255'),
    'signed': ((127.5,), (127.5,), '-1 to 1'),
}
INPUTS = [f'{order}-{scale}' for order in ('rgb', 'bgr') for scale in _SCALES]


@cache
def openvino() -> ModuleType:
    """The package, without its model converter, which reports each import to Intel."""
    converter = 'openvino.tools.ovc'
    is_hidden = sys.modules.setdefault(converter, None) is None  # type: ignore[arg-type]
    try:
        import openvino
    finally:
        if is_hidden:
            del sys.modules[converter]
    return openvino


def input_text(convention: str) -> str:
    order, scale = convention.split('-')
    return f'{convention} ({order.upper()}, {_SCALES[scale][2]})'


class OpenVinoNetwork:
    """A network whose first input with four axes is a batch of pictures. It runs on one at a time.

    Args:
        path: The file, or a folder that :meth:`save` wrote.
        exact: Compute in fp32, and not in the processor's fastest type.

    Attributes:
        size: The height and width of its input, where the file fixes them.
    """

    def __init__(self, path: str | Path, exact: bool) -> None:
        file = Path(path, SAVED) if Path(path).is_dir() else Path(path)
        check_regular(file)
        self._core, self._exact = openvino().Core(), exact
        try:
            self.graph: ov.Model = self._core.read_model(file)
        except RuntimeError as error:
            cause = str(error).strip().splitlines()[-1]
            raise ValueError(f'is not a sound ONNX or OpenVINO network: {cause}') from error
        shapes = [_sides(port) for port in self.graph.inputs]
        pictures = [n for n, own in enumerate(shapes) if _is_picture(own)]
        if not pictures:
            raise ValueError(f'takes no colour pictures, but inputs of the shapes {shapes}')
        self._picture, shape = self.graph.inputs[pictures[0]], shapes[pictures[0]]
        self._channels_first = shape[3] != 3
        self._batch = shape[0] or 1
        height, width = shape[2:] if self._channels_first else shape[1:3]
        self.size = (height, width) if height and width else None
        self.other_inputs = [
            p.any_name for n, p in enumerate(self.graph.inputs) if n != pictures[0]
        ]

    def settle_size(self, asked: Sequence[int] | None, usual: Sequence[int]) -> tuple[int, int]:
        height, width = asked or self.size or usual
        if self.size and self.size != (height, width):
            raise ValueError('takes pictures of {} x {} only (height x width)'.format(*self.size))
        return height, width

    def unless_bytes(self, convention: str) -> str:
        """An input of bytes can only be from 0 to 255."""
        takes_bytes = self._picture.element_type == openvino().Type.u8
        return f'{convention[:3]}-255' if takes_bytes else convention

    def shape_of(self, name: str, height: int, width: int) -> list[int]:
        """Of an input (1, H, W), with these sides where the file leaves them open."""
        _, *fixed = _sides(self.graph.input(name))
        return [1, *(own or side for own, side in zip(fixed, (height, width)))]

    def save(self, folder: Path) -> None:
        openvino().save_model(self.graph, folder / SAVED, compress_to_fp16=False)

    def __call__(
        self, picture: np.ndarray, convention: str, others: Mapping[str, np.ndarray] | None = None
    ) -> dict[str, np.ndarray]:
        """Each output by name, for a batch that repeats a uint8 BGR picture (H, W, 3)."""
        order, scale = convention.split('-')
        mean, deviation = np.array(_SCALES[scale][:2], np.float32)[..., None, None]
        planes = (np.array(cv2.split(picture)[::-1], np.float32) - mean) / deviation
        planes = planes if order == 'rgb' else planes[::-1]
        batch = (planes if self._channels_first else planes.transpose(1, 2, 0))[None]
        inputs = {self._picture.any_name: batch, **(others or {})}
        outputs = self._compiled({name: own.repeat(self._batch, 0) for name, own in inputs.items()})
        return {
            min(port.names, default=str(number)): np.array(own, np.float32)
            for number, (port, own) in enumerate(outputs.items())
        }

    @cached_property
    def _compiled(self) -> 'ov.CompiledModel':
        settings: dict[str, object] = dict(ENABLE_CPU_PINNING=False)
        if (threads := os.environ.get('OMP_NUM_THREADS', '')).isdecimal():
            settings['INFERENCE_NUM_THREADS'] = int(threads)
        if self._exact:
            settings['INFERENCE_PRECISION_HINT'] = 'f32'
        graph = self.graph
        if self.size and self._picture.partial_shape.is_dynamic:  # fixed shapes run faster
            sides = (3, *self.size) if self._channels_first else (*self.size, 3)
            graph = graph.clone()
            graph.reshape({self._picture.any_name: [1, *sides]})
        return self._core.compile_model(graph, 'CPU', settings)


def _is_picture(sides: list[int | None]) -> bool:
    return len(sides) == 4 and (sides[1] in (3, None) or sides[3] == 3)


def _sides(port: 'ov.Output') -> list[int | None]:
    shape = port.partial_shape
    return [s.get_length() if s.is_static else None for s in shape] if shape.rank.is_static else []
