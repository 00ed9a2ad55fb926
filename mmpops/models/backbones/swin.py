"""Swin Transformer with a place for prompts in every block."""

from collections.abc import Sequence

import torch
from mmengine.model import BaseModule
from torch import Tensor, nn
from torch.nn import functional as F
from torch.utils.checkpoint import checkpoint

from mmpops.models.backbones.block import PromptedBlock, Tuning
from mmpops.models.backbones.weights import load_swin_weights
from mmpops.models.backbones.windows import WINDOW, windows_of
from mmpops.models.layers.fast import Conv2d, LayerNorm, Linear
from mmpops.registry import MODELS

ARCHS: dict[str, dict] = {
    'tiny': dict(embed_dims=96, depths=(2, 2, 6, 2), num_heads=(3, 6, 12, 24)),
    'small': dict(embed_dims=96, depths=(2, 2, 18, 2), num_heads=(3, 6, 12, 24)),
    'base': dict(embed_dims=128, depths=(2, 2, 18, 2), num_heads=(4, 8, 16, 32)),
}

Tunings = Sequence[Tuning]
"""One :class:`Tuning` for each block of the backbone, in order."""


class PatchEmbedding(nn.Module):
    """Images (B, H, W, 3) to tokens (B, H/4, W/4, C)."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.projection = Conv2d(3, channels, 4, 4)
        self.norm = LayerNorm(channels)

    def forward(self, x: Tensor) -> Tensor:
        x = _pad_to_multiple(x, 4).permute(0, 3, 1, 2)
        return self.norm(self.projection(x).permute(0, 2, 3, 1))


class PatchMerging(nn.Module):
    """Tokens (B, H, W, C/2) to tokens (B, H/2, W/2, C)."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.norm = LayerNorm(2 * channels)
        self.reduction = Linear(2 * channels, channels, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        x = _pad_to_multiple(x, 2).unflatten(2, (-1, 2)).unflatten(1, (-1, 2))
        return self.reduction(self.norm(x.permute(0, 1, 3, 4, 2, 5).flatten(3)))


def _pad_to_multiple(x: Tensor, step: int) -> Tensor:
    bottom, right = -x.shape[1] % step, -x.shape[2] % step
    return F.pad(x, (0, 0, 0, right, 0, bottom)) if bottom or right else x


@MODELS.register_module()
class PromptedSwin(BaseModule):
    """Swin-T, -S or -B. Without prompts it computes what mmpretrain's Swin does.

    Args:
        arch: ``tiny``, ``small``, ``base``, or ``embed_dims``, ``depths`` and ``num_heads``.
        out_indices: The stages, from 0, whose normalised maps ``forward`` returns.
        frozen: Freeze all pre-trained weights. The new output norms still train.
        prompts: A prompter such as ``SharedPrompts``, which gives the backbone prompts of
            its own, for use in detectors that pass none.
        pad_small_map: Also shift a map whose short side is one window, as mmdet's Swin does.
        drop_path_rate: Stochastic depth of the last block.
        with_cp: Save memory by computing each block again in the backward pass.
        init_cfg: ``dict(type='Pretrained', checkpoint=...)`` with a timm hub name, or the path
            or URL of a timm, mmpretrain, mmdet or SOLIDER file.
    """

    init_cfg: dict | None
    prompts: nn.Module | None

    def __init__(
        self,
        arch: str | dict = 'tiny',
        out_indices: Sequence[int] = (2,),
        frozen: bool = True,
        prompts: dict | None = None,
        pad_small_map: bool = False,
        drop_path_rate: float = 0.0,
        with_cp: bool = False,
        init_cfg: dict | None = None,
    ) -> None:
        super().__init__(init_cfg)
        if isinstance(arch, str) and arch not in ARCHS:
            raise ValueError(f'arch must be one of {", ".join(ARCHS)}, not {arch!r}')
        if not out_indices or not set(out_indices) <= {0, 1, 2, 3}:
            raise ValueError(f'out_indices must name stages 0 to 3, not {out_indices}')
        shape = ARCHS[arch] if isinstance(arch, str) else arch
        self.channels = [shape['embed_dims'] * 2**stage for stage in range(4)]
        self.stage_of_block = [s for s, depth in enumerate(shape['depths']) for _ in range(depth)]
        self.out_indices = tuple(out_indices)
        self.pad_small_map, self.with_cp = pad_small_map, with_cp

        self.downsample = nn.ModuleList(
            [PatchEmbedding(self.channels[0]), *map(PatchMerging, self.channels[1:])]
        )
        drop_paths = torch.linspace(0, drop_path_rate, len(self.stage_of_block), device='cpu')
        self.blocks = nn.ModuleList(
            PromptedBlock(self.channels[stage], shape['num_heads'][stage], drop_path)
            for stage, drop_path in zip(self.stage_of_block, drop_paths.tolist())
        )
        self.norms = nn.ModuleDict(
            {str(stage): LayerNorm(self.channels[stage]) for stage in sorted({*out_indices, 3})}
        )
        self.prompts = MODELS.build(prompts, default_args=dict(backbone=self)) if prompts else None
        for module in (self.downsample, self.blocks, self.norms['3']):
            module.requires_grad_(not frozen)

    def init_weights(self) -> None:
        if self.init_cfg:
            load_swin_weights(self, self.init_cfg['checkpoint'])
        self._is_init = True

    def forward(self, images: Tensor, tunings: Tunings | None = None) -> tuple[Tensor, ...]:
        """Images (B, 3, H, W) to one normalised map (B, C, H', W') for each of ``out_indices``."""
        if tunings is None and self.prompts:
            tunings = self.prompts()
        return self.normalize(self.run(images, range(max(self.out_indices) + 1), tunings))

    def run(self, x: Tensor, stages: range, tunings: Tunings | None = None) -> dict[int, Tensor]:
        """Run some stages on images, or on the raw map of the stage before them.

        Args:
            x: (B, C, H, W).
            stages: Counted from 0.
            tunings: For all blocks, those of other stages too.

        Returns:
            Each stage's raw map (B, C', H', W'), in channels-last memory.
        """
        maps = {}
        x = x.permute(0, 2, 3, 1)
        for stage in stages:
            x = self._run_blocks(self.downsample[stage](x), stage, tunings)
            maps[stage] = x.permute(0, 3, 1, 2)
        return maps

    def normalize(
        self, maps: dict[int, Tensor], stages: Sequence[int] | None = None
    ) -> tuple[Tensor, ...]:
        """Apply the output norms of ``stages`` (by default ``out_indices``) to raw maps."""
        return tuple(
            self.norms[str(stage)](maps[stage].permute(0, 2, 3, 1)).permute(0, 3, 1, 2)
            for stage in stages or self.out_indices
        )

    def _run_blocks(self, x: Tensor, stage: int, tunings: Tunings | None) -> Tensor:
        height, width = x.shape[1:3]
        may_shift = self.pad_small_map or min(height, width) != WINDOW
        first = self.stage_of_block.index(stage)
        tokens = x.flatten(1, 2)
        for index in range(first, first + self.stage_of_block.count(stage)):
            windows = windows_of(height, width, may_shift and (index - first) % 2 == 1, x.device)
            inputs = tokens, windows, tunings[index] if tunings else Tuning()
            if self.with_cp and torch.is_grad_enabled():
                tokens = checkpoint(self.blocks[index], *inputs, use_reentrant=False)
            else:
                tokens = self.blocks[index](*inputs)
        return tokens.unflatten(1, (height, width))
