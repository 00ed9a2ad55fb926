"""Swin's shifted windows as one cached gather, in place of pad, roll and permute."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

WINDOW = 7
AREA = WINDOW * WINDOW


@dataclass(frozen=True)
class Windows:
    """How the N tokens of a map fill S = windows x 49 slots.

    Attributes:
        token_of_slot: (S,). Any token, where the slot is padding.
        slot_of_token: (N,).
        padding: The slots that hold no token.
        mask: (E, 1, 49, 49), added to the attention logits of the last E windows: those that
            the shift wrapped around the map's edge.
    """

    token_of_slot: Tensor
    slot_of_token: Tensor
    padding: Tensor
    mask: Tensor

    def split(self, tokens: Tensor) -> Tensor:
        """(B, N, C) to (B, S, C), with zeros as padding."""
        return _Regroup.apply(tokens, self, True)

    def join(self, slots: Tensor) -> Tensor:
        """(B, S, C) to (B, N, C)."""
        return _Regroup.apply(slots, self, False)


def _regroup(x: Tensor, windows: Windows, into_windows: bool) -> Tensor:
    batch, length, channels = x.shape
    index = windows.token_of_slot if into_windows else windows.slot_of_token
    if batch > 1:  # selecting whole rows is several times faster than along an inner axis
        index = (torch.arange(batch, device=x.device)[:, None] * length + index).flatten()
    out = x.reshape(-1, channels).index_select(0, index).view(batch, -1, channels)
    if into_windows and len(windows.padding):
        out[:, windows.padding] = 0
    return out


class _Regroup(torch.autograd.Function):
    """Splitting and joining are each other's gradient, so neither needs a scatter."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, windows: Windows, into_windows: bool) -> Tensor:  # noqa: ANN401
        ctx.inverse = windows, not into_windows
        return _regroup(x, windows, into_windows)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:  # noqa: ANN401
        return _regroup(grad, *ctx.inverse), None, None


@lru_cache(maxsize=128)
@torch.inference_mode(False)
def windows_of(height: int, width: int, shifted: bool, device: torch.device) -> Windows:
    """The windows of a ``height`` x ``width`` map."""

    def partition(grid: Tensor) -> Tensor:
        return grid.unfold(0, WINDOW, WINDOW).unfold(1, WINDOW, WINDOW).reshape(-1, AREA)

    shift = WINDOW // 2 if shifted else 0
    grid = torch.arange(height * width).view(height, width)
    grid = F.pad(grid, (0, -width % WINDOW, 0, -height % WINDOW), value=-1)
    side = torch.zeros_like(grid)  # which edges of the map a token wraps around
    side[:shift] += 1
    side[:, :shift] += 2
    tokens, side = (partition(x.roll((-shift, -shift), (0, 1))) for x in (grid, side))

    wraps = side.any(1)
    tokens = torch.cat([tokens[~wraps], tokens[wraps]]).flatten()
    padding = (tokens < 0).nonzero().flatten()
    mask = (side[wraps, None, :, None] != side[wraps, None, None, :]) * -100.0
    parts = tokens.clamp(min=0), tokens.argsort()[len(padding) :], padding, mask
    return Windows(*(part.to(device) for part in parts))


def relative_position_index() -> Tensor:
    """(49, 49): the row of the bias table for each pair of slots."""
    y, x = torch.arange(AREA) // WINDOW, torch.arange(AREA) % WINDOW
    return (y[:, None] - y + WINDOW - 1) * (2 * WINDOW - 1) + x[:, None] - x + WINDOW - 1
