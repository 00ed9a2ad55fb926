"""Compiles a backbone's blocks. Torch's compiler settings change only while one of them runs."""

import os
import shutil
from collections.abc import Callable
from importlib.util import find_spec

import torch

from mmpops.models import ContinualDetector

COMPILE_FROM_IMAGES = 50_000
CAN_COMPILE = hasattr(torch.compiler, 'is_compiling')  # from torch 2.3


def compile_if_worthwhile(model: ContinualDetector, num_images: int) -> None:
    """Compile for a job that is long enough to repay it, on a GPU with a compiler at hand."""
    if model.device.type != 'cuda' or num_images < COMPILE_FROM_IMAGES or not CAN_COMPILE:
        return
    toolchain = find_spec('triton') and shutil.which(os.environ.get('CC', 'gcc'))
    if toolchain and torch.cuda.get_device_capability(model.device)[0] >= 8:
        compile_blocks(model, lenient=True)  # a failing compiler only costs the speed-up


def compile_blocks(
    model: ContinualDetector, lenient: bool = False, backend: str | Callable = 'inductor'
) -> None:
    """Compile a Swin's blocks for any image size, so that mixed sizes recompile nothing."""
    graphs = 64  # widths x shifts x prompts x modes
    for block in getattr(model.backbone, 'blocks', ()):
        if 'forward' not in vars(block):
            compiled = torch.compile(block.forward, dynamic=True, backend=backend)
            settings = torch._dynamo.config.patch(cache_size_limit=graphs, suppress_errors=lenient)
            block.forward = settings(compiled)
