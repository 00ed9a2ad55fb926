"""What a domain learns: the first half of a continual method."""

from collections.abc import Iterable, Sequence
from typing import Generic, TypeVar, cast

import torch
from torch import Tensor, nn

from mmpops.models.backbones.block import Tuning
from mmpops.models.backbones.swin import PromptedSwin, Tunings

Bank = TypeVar('Bank', bound=nn.Module)


class Prompter(nn.Module, Generic[Bank]):
    """Supplies the backbone's tunings.

    Each domain owns a *bank*, which goes into its shard. The prompter's own parameters, if it
    has any, are shared: every domain trains them.

    Args:
        backbone: Only its shape is read.
        length: Prompt tokens in a block.
        stages: The stages to prompt, from 0.
        prefix: Use the prompts as keys and values directly.
    """

    quick_learning_rate = 3e-2
    """Of Adam, for a schedule of a few hundred steps."""

    reads_scene = False
    """Whether the prompts depend on the scene's feature."""

    def __init__(
        self,
        backbone: PromptedSwin,
        length: int = 16,
        stages: Sequence[int] = (0, 1, 2, 3),
        prefix: bool = False,
    ) -> None:
        super().__init__()
        if length < 1 or (prefix and length % 2):
            raise ValueError(f'length must be positive, and even for a prefix, not {length}')
        if not stages or not set(stages) <= {0, 1, 2, 3}:
            raise ValueError(f'stages must name stages 0 to 3, not {stages}')
        self.length, self.prefix, self.first_stage = length, prefix, min(stages)
        self.stage_of_block, self.scene_channels = backbone.stage_of_block, backbone.channels[3]
        self.widths = {
            block: backbone.channels[stage]
            for block, stage in enumerate(backbone.stage_of_block)
            if stage in stages
        }

    def new_bank(self) -> Bank:
        """The parameters of one more domain. By default there are none."""
        return cast(Bank, nn.Module())

    def forward(self, scenes: Tensor | None, banks: Sequence[Bank], domain: int) -> Tunings:
        """The tunings for a batch of one domain.

        Args:
            scenes: (B, C), if ``reads_scene``.
            banks: Of all domains so far.
            domain: The index of the batch's bank.
        """
        raise NotImplementedError

    def loss(self, scenes: Tensor | None, banks: Sequence[Bank]) -> dict[str, Tensor]:
        """Extra losses while the last of ``banks`` is learned."""
        return {}

    def random_prompts(self) -> nn.ParameterList:
        """(L, C) for each prompted block, uniform on [0, 1)."""
        return nn.ParameterList(torch.rand(self.length, width) for width in self.widths.values())

    def as_tunings(self, prompts: Iterable[Tensor]) -> Tunings:
        """Spread the prompts of the prompted blocks over all blocks."""
        by_block = dict(zip(self.widths, prompts))
        return [Tuning(by_block.get(b), self.prefix) for b in range(len(self.stage_of_block))]
