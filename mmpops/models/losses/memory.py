"""What the memories of identities have in common."""

from typing import Any

import torch
from mmengine import dist
from torch import Tensor, nn
from torch.nn import functional as F


class Resizable(nn.Module):
    """A module whose buffers take the shapes that a checkpoint has."""

    def _load_from_state_dict(self, state: dict[str, Tensor], prefix: str, *args: Any) -> None:  # type: ignore[override]
        for name, buffer in self.named_buffers(recurse=False):
            if prefix + name in state:
                setattr(self, name, buffer.new_empty(state[prefix + name].shape))
        super()._load_from_state_dict(state, prefix, *args)


def move_rows(table: Tensor, rows: Tensor, embeddings: Tensor, momentum: float) -> None:
    """Move each of ``rows`` (R,) towards its embedding (R, C), in turn, and keep it a unit vector.

    ``momentum`` is the weight of the old row. Different rows go together.
    """
    rows, order = rows.sort(stable=True)
    turn = torch.arange(len(rows), device=rows.device) - torch.searchsorted(rows, rows)
    by_turn, sizes = turn.argsort(), torch.bincount(turn).tolist()
    for row, update in zip(rows[by_turn].split(sizes), embeddings[order[by_turn]].split(sizes)):
        table[row] = F.normalize(update.lerp(table[row], momentum))


def from_all_processes(embeddings: Tensor, rows: Tensor) -> tuple[Tensor, Tensor]:
    """The finite embeddings (R, C) of every process and their rows (R,), without gradients."""
    finite = embeddings.isfinite().all(1)
    embeddings, rows = embeddings.detach().float()[finite], rows[finite]
    if dist.get_world_size() == 1:
        return embeddings, rows
    counts = [int(count) for count in dist.all_gather(rows.new_tensor([len(rows)]))]

    def gather(x: Tensor) -> Tensor:
        padded = torch.cat([x, x.new_zeros(max(counts) + 1 - len(x), *x.shape[1:])])
        return torch.cat([part[:count] for part, count in zip(dist.all_gather(padded), counts)])

    return gather(embeddings), gather(rows)


def mean_over_processes(losses: Tensor) -> Tensor:
    """This process's part of the mean of all processes' ``losses`` (R,), or 0 if there is none."""
    count = losses.new_tensor(len(losses))
    dist.all_reduce(count)
    return losses.sum() * dist.get_world_size() / count.clamp(min=1)  # gradients are averaged
