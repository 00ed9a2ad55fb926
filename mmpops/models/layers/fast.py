"""Drop-in layers that keep fp32 weights and compute in the precision of their input.

Autocast alone converts a frozen weight again at every call, and on CUDA it returns each
layer norm in fp32.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mmpops.models.layers.frozen import while_frozen


def _like(weight: Tensor | None, x: Tensor) -> Tensor:
    """``weight`` in the dtype of ``x``, with a convolution kernel in channels-last order."""
    if weight is None or (weight.dtype == x.dtype and weight.dim() < 4):
        return weight  # type: ignore[return-value]
    layout = torch.channels_last if weight.dim() == 4 else torch.contiguous_format
    return while_frozen(lambda: weight.to(x.dtype, memory_format=layout), [weight], x.dtype)


class Linear(nn.Linear):
    def forward(self, x: Tensor) -> Tensor:
        weight, bias = _like(self.weight, x), _like(self.bias, x)
        if x.is_cpu and x.dtype == torch.float32 and x.numel() >= 128 * self.in_features:
            # Convolutions go to oneDNN, which is twice as fast as MKL on AMD processors.
            rows = x.reshape(1, -1, 1, self.in_features).permute(0, 3, 1, 2)
            out = F.conv2d(rows, weight[:, :, None, None], bias)
            return out.permute(0, 2, 3, 1).reshape(*x.shape[:-1], -1)
        return F.linear(x, weight, bias)


class Conv2d(nn.Conv2d):
    def forward(self, x: Tensor) -> Tensor:
        return self._conv_forward(x, _like(self.weight, x), _like(self.bias, x))


class LayerNorm(nn.LayerNorm):
    def forward(self, x: Tensor) -> Tensor:
        dtype = x.dtype
        if x.is_cpu and self.weight.requires_grad:
            x = x.float()  # the CPU's bf16 kernel sums the weight's gradient in bf16
        with torch.autocast(x.device.type, enabled=False):
            weight, bias = _like(self.weight, x), _like(self.bias, x)
            return F.layer_norm(x, self.normalized_shape, weight, bias, self.eps).to(dtype)


def use_fast_layers(model: nn.Module) -> None:
    """Switch torch's own layers inside ``model`` to those above. Its state dict is unchanged."""
    faster: dict[type, type] = {nn.Linear: Linear, nn.Conv2d: Conv2d, nn.LayerNorm: LayerNorm}
    for module in model.modules():
        module.__class__ = faster.get(type(module), type(module))
