"""Drop-in layers that keep fp32 weights and compute in the precision of their input.

Autocast alone converts a frozen weight again at every call, and on CUDA it returns each
layer norm in fp32.
"""

import platform
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mmpops.devices import compute_dtype
from mmpops.models.layers.frozen import forget, is_compiling, while_frozen

_TYPICAL_ROWS = 1024
_PACKABLE_DTYPES: tuple[torch.dtype, ...] = ()
_HAS_OPERATORS = hasattr(torch.ops.mkldnn, '_reorder_linear_weight')  # which are private to torch
if _HAS_OPERATORS and platform.machine() in ('x86_64', 'AMD64'):
    _PACKABLE_DTYPES = (torch.float32, compute_dtype('auto', torch.device('cpu')))


def _like(weight: Tensor | None, x: Tensor) -> Tensor:
    """``weight`` in the dtype of ``x``, with a convolution kernel in channels-last order."""
    if weight is None or (weight.dtype == x.dtype and weight.dim() < 4):
        return weight  # type: ignore[return-value]
    layout = torch.channels_last if weight.dim() == 4 else torch.contiguous_format
    return while_frozen(lambda: weight.to(x.dtype, memory_format=layout), [weight], x.dtype)


class Linear(nn.Linear):
    """On an x86 CPU, frozen weights are packed for oneDNN once, not at every call.

    ``torch.backends.mkldnn.enabled = False`` turns that off.
    """

    def forward(self, x: Tensor, gelu: bool = False) -> Tensor:
        """``gelu`` applies that activation too, in the same kernel where it can."""
        bias = _like(self.bias, x)
        if self.weight.requires_grad:
            forget(self.weight)
        if not self._is_packable(x):
            out = F.linear(x, _like(self.weight, x), bias)
        elif x.requires_grad:
            out = _PackedLinear.apply(x, self.weight, bias)
        else:
            return _packed_linear(x, self.weight, bias, gelu=gelu)
        return F.gelu(out) if gelu else out

    def _is_packable(self, x: Tensor) -> bool:
        trains = self.weight.requires_grad or (self.bias is not None and self.bias.requires_grad)
        usable = x.is_cpu and x.dtype in _PACKABLE_DTYPES and x.numel() > 0
        return usable and bool(torch.backends.mkldnn.enabled) and not trains and not is_compiling()


def _packed_linear(
    x: Tensor, weight: Tensor, bias: Tensor | None, transpose: bool = False, gelu: bool = False
) -> Tensor:
    def pack() -> Tensor:
        plain = (weight.T if transpose else weight).to(x.dtype).contiguous()
        return torch.ops.mkldnn._reorder_linear_weight(plain, _TYPICAL_ROWS)

    packed = while_frozen(pack, [weight], ('packed', x.dtype, transpose))
    activation: tuple = ('gelu', [], 'none') if gelu else ('none', [], '')
    return torch.ops.mkldnn._linear_pointwise(x, packed, bias, *activation)


class _PackedLinear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:  # noqa: ANN401
        ctx.weight = weight
        return _packed_linear(x, weight, bias)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:  # noqa: ANN401
        return _packed_linear(grad, ctx.weight, None, transpose=True), None, None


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
