"""Layer norm for feature maps."""

from torch import Tensor

from mmpops.models.layers.fast import LayerNorm
from mmpops.registry import MODELS


@MODELS.register_module()
class ChannelNorm(LayerNorm):
    """Normalises the channels at each position of (B, C, H, W). Channels-last needs no copy."""

    _abbr_ = 'ln'

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)
