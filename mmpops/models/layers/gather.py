"""Weighted sums of table rows, with a backward pass that is as fast as the forward pass."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F


def _bag(table: Tensor, rows: Tensor, weights: Tensor, counts: Tensor) -> Tensor:
    offsets = counts.cumsum(0) - counts
    return F.embedding_bag(
        rows, table.contiguous(), offsets, mode='sum', per_sample_weights=weights.to(table.dtype)
    )


class _SumRows(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, table: Tensor, rows: Tensor, weights: Tensor, counts: Tensor) -> Tensor:  # noqa: ANN401
        ctx.save_for_backward(rows, weights, counts)
        ctx.num_rows = len(table)
        return _bag(table.detach(), rows, weights, counts)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None, None]:  # noqa: ANN401
        # The transposed sum: it needs no atomic adds and accumulates in fp32.
        rows, weights, counts = ctx.saved_tensors
        order = rows.int().argsort(stable=True)
        sums = torch.repeat_interleave(counts, output_size=len(rows))
        uses = torch.bincount(rows, minlength=ctx.num_rows)
        return _bag(grad, sums[order], weights[order], uses), None, None, None


def sum_rows(table: Tensor, rows: Tensor, weights: Tensor, counts: Tensor) -> Tensor:
    """M weighted sums of a table's rows.

    Args:
        table: (N, C). The only input that gets a gradient.
        rows, weights: (T,) the terms of all sums, one sum after another.
        counts: (M,) the number of terms in each.

    Returns:
        (M, C).
    """
    return _SumRows.apply(table, rows, weights, counts)


def as_table(levels: list[Tensor] | tuple[Tensor, ...]) -> tuple[Tensor, Tensor]:
    """Flatten feature maps, each (B, C, H, W), to one row a position.

    Returns:
        The table (N, C), and for each level its first row, height and width (levels, 3).
    """
    tables = [level.permute(0, 2, 3, 1).flatten(0, 2) for level in levels]
    starts = [sum(map(len, tables[:i])) for i in range(len(tables))]
    shapes = [[start, *level.shape[2:]] for start, level in zip(starts, levels)]
    table = torch.cat(tables) if len(tables) > 1 else tables[0]
    return table, torch.tensor(shapes, device=table.device)
