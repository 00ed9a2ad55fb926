"""Parts of a backbone: SeqNet runs the early stages on images, and the last one on RoIs."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from typing import Any

import torch
from mmengine.model import BaseModule
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from mmpops.errors import blame
from mmpops.models.backbones.swin import PromptedSwin
from mmpops.models.backbones.weights import read_weights
from mmpops.registry import MODELS


@MODELS.register_module()
class ResNetStages(BaseModule):
    """Some stages of mmpretrain's ResNet. Stage 0 comes with the stem, whose weights are frozen.

    Args:
        depth: 18, 34, 50, 101 or 152.
        stages: Consecutive, counted from 0.
        base_channels: Of the stem and the first stage.
        with_cp: Save memory by computing each block again in the backward pass.
        init_cfg: ``dict(type='Pretrained', checkpoint=...)`` with a timm hub name, or the path
            or URL of a torchvision, timm or mmpretrain file.
    """

    init_cfg: dict | None

    def __init__(
        self,
        depth: int = 50,
        stages: Sequence[int] = (0, 1, 2),
        base_channels: int = 64,
        with_cp: bool = False,
        init_cfg: dict | None = None,
    ) -> None:
        from mmpretrain.models.backbones import ResNet  # slow to import

        super().__init__(init_cfg)
        whole, self.with_cp = ResNet(depth, 3, base_channels, base_channels), with_cp
        for name in ('conv1', 'bn1', 'relu', 'maxpool') if 0 in stages else ():
            self.add_module(name, getattr(whole, name).requires_grad_(False))
        for stage in stages:
            self.add_module(f'layer{stage + 1}', getattr(whole, f'layer{stage + 1}'))

    def init_weights(self) -> None:
        if self.init_cfg:
            with blame(f'the weights {self.init_cfg["checkpoint"]} do not fit this ResNet'):
                found = read_weights(self.init_cfg['checkpoint'])
                found = {key.removeprefix('backbone.'): value for key, value in found.items()}
                wanted = [key for key in self.state_dict() if 'num_batches' not in key]
                self.load_state_dict({key: found[key] for key in wanted}, strict=False)
        self._is_init = True

    def forward(self, x: Tensor) -> tuple[Tensor]:
        """Images, or the map of the stage before, to the last stage's map (B, C, H, W)."""
        for part in self.children():
            if self.with_cp and torch.is_grad_enabled() and isinstance(part, nn.Sequential):
                for block in part:
                    contexts = partial(_checkpoint_contexts, block)
                    x = checkpoint(block, x, use_reentrant=False, context_fn=contexts)
            else:
                x = part(x)
        return (x,)


def _checkpoint_contexts(block: nn.Module) -> tuple[AbstractContextManager, AbstractContextManager]:
    """For the first pass and the second, which must not move the batch statistics again."""

    @contextmanager
    def keeping_buffers() -> Iterator[None]:
        before = [buffer.clone() for buffer in block.buffers()]
        try:
            yield
        finally:
            for buffer, value in zip(block.buffers(), before):
                buffer.data.copy_(value)

    return nullcontext(), keeping_buffers()


@MODELS.register_module()
class SwinLastStage(BaseModule):
    """Stage 4 of a Swin, trainable. It takes the arguments of :class:`PromptedSwin`."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__()
        self.arguments: dict = dict(kwargs, out_indices=(3,), frozen=False)
        self.swin = PromptedSwin(**self.arguments)
        for stage in range(3):
            self.swin.downsample[stage] = nn.Identity()
        for block in range(self.swin.stage_of_block.index(3)):
            self.swin.blocks[block] = nn.Identity()

    def init_weights(self) -> None:
        whole = PromptedSwin(**self.arguments)
        whole.init_weights()
        self.swin.load_state_dict(whole.state_dict(), strict=False)
        self._is_init = True

    def forward(self, x: Tensor) -> tuple[Tensor, ...]:
        """(B, C, H, W) to (B, 2C, H/2, W/2)."""
        return self.swin.normalize(self.swin.run(x, range(3, 4)))
