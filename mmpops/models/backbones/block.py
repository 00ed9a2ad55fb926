"""A Swin block that a domain can tune without changing its weights."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torchvision.ops import StochasticDepth

from mmpops.models.backbones.windows import AREA, WINDOW, Windows, relative_position_index
from mmpops.models.layers.fast import LayerNorm, Linear
from mmpops.models.layers.frozen import while_frozen


class Tuning(NamedTuple):
    """What a domain adds to one block.

    Attributes:
        prompts: (L, C) for all images, or (B, L, C). Every window attends to them.
        prefix: The prompts are L/2 keys and L/2 values as they stand, not tokens to project.
        adapter: Runs beside the MLP, on the same input.
    """

    prompts: Tensor | None = None
    prefix: bool = False
    adapter: nn.Module | None = None

    def select(self, images: Tensor) -> 'Tuning':
        """The tuning for a new batch whose items come from these images of the old one."""
        if self.prompts is None or self.prompts.dim() == 2:
            return self
        return self._replace(prompts=self.prompts[images])


class PromptedBlock(nn.Module):
    """Window attention and an MLP.

    PoPS puts prompts before the tokens of each window and drops their outputs. They therefore
    act only as keys and values, which are computed here once for all windows.
    """

    position_index: Tensor

    def __init__(self, channels: int, heads: int, drop_path: float = 0.0) -> None:
        super().__init__()
        self.heads = heads
        self.norm1 = LayerNorm(channels)
        self.qkv = Linear(channels, 3 * channels)
        self.position_bias = nn.Parameter(torch.zeros((2 * WINDOW - 1) ** 2, heads))
        self.proj = Linear(channels, channels)
        self.norm2 = LayerNorm(channels)
        self.fc1 = Linear(channels, 4 * channels)
        self.fc2 = Linear(4 * channels, channels)
        self.drop_path = StochasticDepth(drop_path, 'row')
        self.register_buffer('position_index', relative_position_index(), persistent=False)

    def forward(self, x: Tensor, windows: Windows, tuning: Tuning) -> Tensor:
        """Tokens (B, N, C) to tokens (B, N, C)."""
        attended = windows.join(self._attend(windows.split(self.norm1(x)), windows.mask, tuning))
        x = x + self.drop_path(self.proj(attended))
        normed = self.norm2(x)
        x = x + self.drop_path(self.fc2(self.fc1(normed, gelu=True)))
        return x if tuning.adapter is None else x + tuning.adapter(normed)

    def _attend(self, slots: Tensor, mask: Tensor, tuning: Tuning) -> Tensor:
        """Attention within each window of ``slots`` (B, S, C)."""
        batch, length, _ = slots.shape
        qkv = self.qkv(slots).view(batch, length // AREA, AREA, 3, self.heads, -1)
        query, key, value = (part.transpose(2, 3) for part in qkv.unbind(3))
        if tuning.prompts is not None:
            extra = self._keys_and_values(tuning.prompts, tuning.prefix, qkv.dtype)
            key, value = (
                torch.cat([own, prompt.expand(*own.shape[:3], -1, -1)], 3)
                for own, prompt in zip((key, value), extra)
            )
        attention = plain_attention if slots.is_cpu else fused_attention
        out = attention(query, key, value, self._bias(key.shape[3], qkv.dtype), mask)
        return out.transpose(2, 3).reshape(slots.shape)

    def _keys_and_values(self, prompts: Tensor, prefix: bool, dtype: torch.dtype) -> list[Tensor]:
        """Two tensors (B or 1, 1, heads, L, C / heads)."""

        def project() -> list[Tensor]:
            tokens = prompts.reshape(-1, 1, *prompts.shape[-2:])
            if prefix:
                pair = tokens.to(dtype).chunk(2, 2)
            else:
                pair = self.qkv(self.norm1(tokens).to(dtype)).chunk(3, 3)[1:]
            return [x.unflatten(3, (self.heads, -1)).transpose(2, 3) for x in pair]

        weights = [prompts, self.norm1.weight, self.norm1.bias, self.qkv.weight, self.qkv.bias]
        return while_frozen(project, weights, (prefix, dtype))

    def _bias(self, num_keys: int, dtype: torch.dtype) -> Tensor:
        """(heads, 49, keys), zero for the prompts."""

        def look_up() -> Tensor:
            bias = self.position_bias[self.position_index].permute(2, 0, 1)
            return F.pad(bias, (0, num_keys - AREA)).to(dtype).contiguous()

        return while_frozen(look_up, [self.position_bias], (num_keys, dtype))


def fused_attention(
    query: Tensor, key: Tensor, value: Tensor, bias: Tensor, mask: Tensor
) -> Tensor:
    """Attention by torch's fused kernel.

    Args:
        query: (B, windows, heads, 49, D).
        key, value: (B, windows, heads, K, D): the window's 49 slots, then the prompts.
        bias: (heads, 49, K).
        mask: (E, 1, 49, 49), for the last E windows.

    Returns:
        The shape of ``query``.
    """
    num_windows, num_keys = key.shape[1], key.shape[3]
    if len(mask):  # the bias differs by window, so fold the windows into the heads
        padding = (0, num_keys - AREA, 0, 0, 0, 0, num_windows - len(mask), 0)
        bias, axes = (bias + F.pad(mask.to(bias.dtype), padding)).flatten(0, 1), (1, 2)
    else:
        axes = (0, 1)
    folded = (x.flatten(*axes) for x in (query, key, value))
    return F.scaled_dot_product_attention(*folded, bias[None]).reshape(query.shape)  # type: ignore


def plain_attention(
    query: Tensor, key: Tensor, value: Tensor, bias: Tensor, mask: Tensor
) -> Tensor:
    """:func:`fused_attention` for the CPU, whose fused kernel is slow on windows this small."""
    logits = (query * query.shape[-1] ** -0.5) @ key.contiguous().mT
    constant_part = logits.detach()  # adding constants in place leaves the gradient as it is
    if len(mask):
        constant_part[:, -len(mask) :] += F.pad(mask.to(logits.dtype), (0, key.shape[3] - AREA))
    if bias.requires_grad:
        logits = logits + bias
    else:
        constant_part += bias
    return logits.softmax(-1) @ value
