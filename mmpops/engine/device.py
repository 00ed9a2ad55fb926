"""Sets up the process to run a model."""

import ctypes
import os
import platform
import shutil
from importlib.util import find_spec
from typing import Any, TypeVar

import torch

Model = TypeVar('Model', bound=torch.nn.Module)

COMPILE_FROM_IMAGES = 50_000
CAN_COMPILE = hasattr(torch.compiler, 'is_compiling')  # from torch 2.3
_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4


def place(model: Model, device: str | None = None) -> Model:
    """Move a model to a device, by default the GPU if there is one, or tune for the CPU."""
    device = device or ('cuda' if torch.cuda.is_available() else 'cpu')
    if device != 'cpu':
        return model.to(device)
    keep_freed_memory()
    return model


def compile_if_worthwhile(model: Any, num_images: int) -> None:
    """Compile for a job that is long enough to repay it, on a GPU with a compiler at hand."""
    if model.device.type != 'cuda' or num_images < COMPILE_FROM_IMAGES or not CAN_COMPILE:
        return
    toolchain = find_spec('triton') and shutil.which(os.environ.get('CC', 'gcc'))
    if toolchain and torch.cuda.get_device_capability(model.device)[0] >= 8:
        torch._dynamo.config.suppress_errors = True  # a failing compiler only costs the speed-up
        compile_blocks(model)


def compile_blocks(model: Any, **options: Any) -> None:
    """Compile a Swin's blocks for any image size, so that mixed sizes recompile nothing."""
    config = torch._dynamo.config
    config.cache_size_limit = max(config.cache_size_limit, 64)  # widths x shifts x prompts x modes
    for block in getattr(model.backbone, 'blocks', ()):
        if 'forward' not in vars(block):
            block.forward = torch.compile(block.forward, dynamic=True, **options)


def keep_freed_memory() -> None:
    """Make glibc reuse large blocks.

    By default it maps each one anew, and the page faults take longer than the arithmetic of
    Swin's first stages.
    """
    if platform.libc_ver()[0] == 'glibc':
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)
