"""What a PoPS+ domain learns."""

from collections.abc import Sequence

from torch import Tensor, nn

from mmpops.models.backbones.block import Tuning
from mmpops.models.backbones.swin import PromptedSwin, Tunings
from mmpops.models.layers.fast import Linear
from mmpops.models.prompts.base import Prompter
from mmpops.registry import MODELS


@MODELS.register_module()
class DomainAdapters(Prompter[nn.ModuleList]):
    """Each domain has a narrow MLP of ``rank`` channels beside the MLP of each tuned block."""

    quick_learning_rate = 3e-3

    def __init__(
        self, backbone: PromptedSwin, rank: int = 32, stages: Sequence[int] = (2, 3)
    ) -> None:
        super().__init__(backbone, stages=stages)
        self.rank = rank

    def new_bank(self) -> nn.ModuleList:
        def adapter(width: int) -> nn.Module:
            up = Linear(self.rank, width)
            for weight in up.parameters():  # a new domain starts as the base
                nn.init.zeros_(weight)
            return nn.Sequential(Linear(width, self.rank), nn.GELU(), up)

        return nn.ModuleList(map(adapter, self.widths.values()))

    def forward(
        self, scenes: Tensor | None, banks: Sequence[nn.ModuleList], domain: int
    ) -> Tunings:
        adapters = dict(zip(self.widths, banks[domain]))
        return [Tuning(adapter=adapters.get(block)) for block in range(len(self.stage_of_block))]
