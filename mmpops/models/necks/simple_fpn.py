"""ViTDet's feature pyramid."""

from collections.abc import Sequence

from mmengine.model import BaseModule
from torch import Tensor, nn

from mmpops.models.layers.fast import Conv2d
from mmpops.models.layers.norm import ChannelNorm
from mmpops.registry import MODELS


@MODELS.register_module()
class SimpleFPN(BaseModule):
    """Makes a pyramid from one map of stride 16, in parallel branches with no top-down path.

    Args:
        in_channels: Of the backbone's map.
        out_channels: Of every level.
        strides: Rising, from 4, 8, 16 and 32. Each larger one takes every second position of
            the level before it.
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int = 256,
        strides: Sequence[int] = (4, 8, 16, 32, 64),
        init_cfg: dict | None = None,
    ) -> None:
        super().__init__(init_cfg)
        doubling = [strides[0] * 2**level for level in range(len(strides))]
        if strides[0] not in (4, 8, 16, 32) or list(strides) != doubling:
            raise ValueError(f'strides must start at 4, 8, 16 or 32 and double, not {strides}')
        self.branches = nn.ModuleList(
            _branch(in_channels, out_channels, stride) for stride in strides if stride <= 32
        )
        self.num_outs = len(strides)

    def forward(self, inputs: Sequence[Tensor]) -> tuple[Tensor, ...]:
        """The last of ``inputs``, (B, C, H/16, W/16), to one (B, C', H/s, W/s) a stride."""
        levels = [branch(inputs[-1]) for branch in self.branches]
        while len(levels) < self.num_outs:
            levels.append(levels[-1][:, :, ::2, ::2])
        return tuple(levels)


def _branch(channels: int, out_channels: int, stride: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    if stride <= 8:
        layers += [nn.ConvTranspose2d(channels, channels // 2, 2, 2)]
        channels //= 2
    if stride == 4:
        layers += [ChannelNorm(channels, 1e-6), nn.GELU()]
        layers += [nn.ConvTranspose2d(channels, channels // 2, 2, 2)]
        channels //= 2
    if stride == 32:
        layers += [nn.MaxPool2d(2, ceil_mode=True)]
    return nn.Sequential(
        *layers,
        Conv2d(channels, out_channels, 1, bias=False),
        ChannelNorm(out_channels, 1e-6),
        Conv2d(out_channels, out_channels, 3, padding=1, bias=False),
        ChannelNorm(out_channels, 1e-6),
    )
