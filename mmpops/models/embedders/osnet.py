"""The omni-scale network of Zhou et al. (ICCV 2019), and its instance-normalised variants."""

from collections import OrderedDict
from itertools import pairwise

import torch
from torch import Tensor, nn

from mmpops.models.embedders.embedder import CropBackbone
from mmpops.registry import MODELS

CHANNELS = (64, 256, 384, 512)  # of the stem and the three stages, at scale 1
SCALES = (0.25, 0.5, 0.75, 1.0)
# For each of the six blocks, whether it has an instance norm "inside" or "after" its residual.
_NORMS = dict(
    plain=(None,) * 6,
    ibn=('after', 'after', None, None, None, None),
    ain=('inside', 'inside', None, 'inside', 'inside', None),
)


def _unit(
    inputs: int, outputs: int, size: int = 1, instance: bool = False, relu: bool = True
) -> nn.Sequential:
    """A convolution and its norm. The stem's, which alone is wider than 1, has stride 2."""
    conv = nn.Conv2d(inputs, outputs, size, min(size, 2), size // 2, bias=False)
    norm = nn.InstanceNorm2d(outputs, affine=True) if instance else nn.BatchNorm2d(outputs)
    return nn.Sequential(OrderedDict(conv=conv, bn=norm, relu=nn.ReLU() if relu else nn.Identity()))


def _lite(width: int) -> nn.Sequential:
    """A 3 x 3 convolution, factorised into a pointwise and a depthwise one."""
    across = nn.Conv2d(width, width, 1, bias=False)
    within = nn.Conv2d(width, width, 3, padding=1, groups=width, bias=False)
    parts = OrderedDict(conv1=across, conv2=within, bn=nn.BatchNorm2d(width), relu=nn.ReLU())
    return nn.Sequential(parts)


class _Block(nn.Module):
    """A bottleneck of four streams, 1 to 4 convolutions deep, which one gate weighs by channel."""

    def __init__(self, inputs: int, outputs: int, norm: str | None) -> None:
        super().__init__()
        width = outputs // 4
        self.narrow = _unit(inputs, width)
        self.streams = nn.ModuleList(
            nn.Sequential(*(_lite(width) for _ in range(depth))) for depth in (1, 2, 3, 4)
        )
        down, up = nn.Conv2d(width, width // 16, 1), nn.Conv2d(width // 16, width, 1)
        self.gate = nn.Sequential(OrderedDict(fc1=down, relu=nn.ReLU(), fc2=up, act=nn.Sigmoid()))
        self.widen = _unit(width, outputs, instance=norm == 'inside', relu=False)
        self.shortcut = nn.Identity() if inputs == outputs else _unit(inputs, outputs, relu=False)
        self.norm = nn.InstanceNorm2d(outputs, affine=True) if norm == 'after' else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        narrow = self.narrow(x)
        scales = (stream(narrow) for stream in self.streams)
        fused = sum(scale * self.gate(scale.mean((2, 3), keepdim=True)) for scale in scales)
        return torch.relu(self.norm(self.widen(fused) + self.shortcut(x)))


@MODELS.register_module()
class OSNet(CropBackbone):
    """OSNet up to its 512 features. ``load_embedder`` fills it from a torchreid checkpoint.

    Args:
        scale: Of its channels: 0.25, 0.5, 0.75 or 1.
        variant: ``plain``, ``ibn`` or ``ain``.
    """

    width = 512

    def __init__(self, scale: float = 1.0, variant: str = 'plain') -> None:
        super().__init__()
        if scale not in SCALES or variant not in _NORMS:
            raise ValueError(f'OSNet has the scales {SCALES} and the variants {tuple(_NORMS)}')
        channels, norms = [int(scale * count) for count in CHANNELS], iter(_NORMS[variant])
        self.stem, self.pool = _unit(3, channels[0], 7, variant != 'plain'), nn.MaxPool2d(3, 2, 1)
        self.stages = nn.Sequential()
        for inputs, outputs in pairwise(channels):
            blocks = [_Block(width, outputs, next(norms)) for width in (inputs, outputs)]
            halving = [] if outputs == channels[-1] else [nn.AvgPool2d(2)]
            self.stages.append(nn.Sequential(*blocks, _unit(outputs, outputs), *halving))
        self.fc = nn.Sequential(
            nn.Linear(channels[-1], self.width), nn.BatchNorm1d(self.width), nn.ReLU()
        )

    def forward(self, x: Tensor) -> Tensor:
        return self.fc(self.stages(self.pool(self.stem(x))).mean((2, 3)))
