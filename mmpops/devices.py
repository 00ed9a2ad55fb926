"""Chooses where a model runs, and in which floating-point type."""

from typing import TypeVar

import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_map_only

Model = TypeVar('Model', bound=nn.Module)
PRECISIONS = {'fp32': torch.float32, 'bf16': torch.bfloat16, 'fp16': torch.float16}


def place(model: Model, device: str | None = None) -> Model:
    """Move a model to a device, by default the GPU if there is one."""
    return model.to(device or ('cuda' if torch.cuda.is_available() else 'cpu'))


def compute_dtype(precision: str, device: torch.device) -> torch.dtype:
    """The dtype that ``precision`` names.

    ``auto`` is the fastest that ``device`` has natively. ``mixed`` is the same, but never fp32.
    """
    if precision == 'mixed':
        is_cuda = device.type == 'cuda'
        has_bf16 = not is_cuda or compute_dtype('auto', device) == torch.bfloat16
        return torch.bfloat16 if has_bf16 else torch.float16
    if precision != 'auto':
        return PRECISIONS[precision]
    if device.type == 'cuda':
        major = torch.cuda.get_device_capability(device)[0]
        return torch.bfloat16 if major >= 8 else torch.float16 if major == 7 else torch.float32
    # oneDNN also accepts bf16 where it can only emulate it, which is slower than fp32.
    native = device.type == 'cpu' and getattr(torch.cpu, '_is_avx512_bf16_supported', bool)()
    allowed = native and torch.ops.mkldnn._is_mkldnn_bf16_supported()  # see ONEDNN_MAX_CPU_ISA
    return torch.bfloat16 if allowed else torch.float32


def in_fp32(module: nn.Module, *passing: tuple) -> tuple:
    """A hook that converts a module's inputs if it runs before it, and its outputs if after."""
    return tree_map_only(Tensor, Tensor.float, passing[-1])
