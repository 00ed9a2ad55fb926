"""Sets up the process to run a model."""

import ctypes
import platform
from typing import TypeVar

import torch

Model = TypeVar('Model', bound=torch.nn.Module)

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4


def place(model: Model) -> Model:
    """Move a model to the GPU if there is one, and otherwise tune the process for the CPU."""
    if torch.cuda.is_available():
        return model.to('cuda')
    keep_freed_memory()
    return model


def keep_freed_memory() -> None:
    """Make glibc reuse large blocks.

    By default it maps each one anew, and the page faults take longer than the arithmetic of
    Swin's first stages.
    """
    if platform.libc_ver()[0] == 'glibc':
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)
