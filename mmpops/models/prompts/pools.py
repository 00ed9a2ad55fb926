"""Pools of keyed prompts, from which each image takes those nearest to it."""

from collections.abc import Iterable, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mmpops.models.backbones.swin import Tunings
from mmpops.models.prompts.base import Bank, Prompter
from mmpops.registry import MODELS


class Pool(nn.Module):
    """For each block, entries of a key (C,) and a few prompt tokens."""

    def __init__(self, widths: Sequence[int], entries: int, tokens: int, channels: int) -> None:
        super().__init__()
        self.keys = nn.Parameter(torch.rand(len(widths), entries, channels))
        self.prompts = nn.ParameterList(torch.rand(entries, tokens, width) for width in widths)


def _nearest(scenes: Tensor | None, pools: Sequence[Pool], count: int) -> tuple[Tensor, Tensor]:
    """The cosines and indices (blocks, B, count) of the best entries of the joined pools."""
    assert scenes is not None
    keys = torch.cat([pool.keys for pool in pools], 1)
    return (F.normalize(scenes) @ F.normalize(keys, dim=2).mT).topk(count)


def _select(scenes: Tensor | None, pools: Sequence[Pool], count: int) -> Iterable[Tensor]:
    """For each block, each image's prompts (B, L, width)."""
    for block, chosen in enumerate(_nearest(scenes, pools, count)[1]):
        yield torch.cat([pool.prompts[block] for pool in pools])[chosen].flatten(1, 2)


class _PoolPrompter(Prompter[Bank]):
    """Each image takes ``top_k`` entries a block, which make up ``length`` tokens together.

    ``key_weight`` is that of the loss that draws keys to scenes.
    """

    reads_scene = True

    def __init__(self, top_k: int = 4, key_weight: float = 0.1, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if top_k < 1 or self.length % top_k:
            raise ValueError(f'top_k must divide the length {self.length}, but is {top_k}')
        self.top_k, self.key_weight = top_k, key_weight

    def new_pool(self, widths: Sequence[int], entries: int) -> Pool:
        return Pool(widths, entries, self.length // self.top_k, self.scene_channels)

    def key_loss(self, scenes: Tensor | None, pool: Pool) -> dict[str, Tensor]:
        """Draws the keys that an image chose, and only those, towards it."""
        cosines, _ = _nearest(scenes, [pool], self.top_k)
        return dict(loss_keys=self.key_weight * (1 - cosines).mean(1).sum())


@MODELS.register_module()
class L2P(_PoolPrompter[nn.Module]):
    """Learning to Prompt: one pool of ``pool_size`` entries, which every domain trains."""

    def __init__(self, pool_size: int = 12, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.pool = self.new_pool(list(self.widths.values()), pool_size)

    def forward(self, scenes: Tensor | None, banks: Sequence[nn.Module], domain: int) -> Tunings:
        return self.as_tunings(_select(scenes, [self.pool], self.top_k))

    def loss(self, scenes: Tensor | None, banks: Sequence[nn.Module]) -> dict[str, Tensor]:
        return self.key_loss(scenes, self.pool)


@MODELS.register_module()
class DualPrompt(_PoolPrompter[Pool]):
    """Shared prompts in the first ``general_stages`` stages, and expert entries in the others.

    A domain trains its own experts. At test, an image chooses among those of all domains.
    """

    def __init__(self, general_stages: int = 2, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        count = sum(self.stage_of_block[block] < general_stages for block in self.widths)
        self.general = nn.ParameterList(list(self.random_prompts())[:count])
        self.expert_widths = list(self.widths.values())[count:]

    def new_bank(self) -> Pool:
        return self.new_pool(self.expert_widths, self.top_k)

    def forward(self, scenes: Tensor | None, banks: Sequence[Pool], domain: int) -> Tunings:
        pools = [banks[domain]] if self.training else banks
        return self.as_tunings([*self.general, *_select(scenes, pools, self.top_k)])

    def loss(self, scenes: Tensor | None, banks: Sequence[Pool]) -> dict[str, Tensor]:
        return self.key_loss(scenes, banks[-1])
