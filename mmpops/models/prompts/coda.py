"""Prompts as a weighted sum of components, with weights from the scene."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mmpops.models.backbones.swin import Tunings
from mmpops.models.prompts.base import Prompter
from mmpops.registry import MODELS


@MODELS.register_module()
class CodaPrompt(Prompter[nn.ModuleList]):
    """CODA-P. A component is a prompt P, a key K and an attention vector A.

    An image q gets the sum of cos(q * A, K) P, in each block.

    Args:
        num_components: That each domain adds.
        own_only: Sum over the routed domain's components, which is "PoPS + Attention". By
            default, the sum is over those of all domains.
        orthogonality_weight: Of the loss that keeps components apart.
        **kwargs: Of :class:`Prompter`.
    """

    quick_learning_rate = 3e-4
    reads_scene = True

    def __init__(
        self,
        num_components: int = 10,
        own_only: bool = False,
        orthogonality_weight: float = 1e-7,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.num_components, self.own_only = num_components, own_only
        self.orthogonality_weight = orthogonality_weight

    def new_bank(self) -> nn.ModuleList:
        def components(width: int) -> nn.Module:
            sizes = dict.fromkeys(('key', 'attention'), self.scene_channels)
            sizes['prompt'] = self.length * width
            empty = {part: torch.empty(self.num_components, size) for part, size in sizes.items()}
            return nn.ParameterDict({part: nn.init.orthogonal_(x) for part, x in empty.items()})

        return nn.ModuleList(map(components, self.widths.values()))

    def _joined(self, banks: Sequence[nn.ModuleList], domain: int) -> list[list[Tensor]]:
        """For each block, the keys, attention vectors and flat prompts in use."""
        banks = [banks[domain]] if self.own_only else banks
        return [
            [torch.cat([own[part] for own in block]) for part in ('key', 'attention', 'prompt')]
            for block in zip(*banks)
        ]

    def forward(
        self, scenes: Tensor | None, banks: Sequence[nn.ModuleList], domain: int
    ) -> Tunings:
        assert scenes is not None
        return self.as_tunings(
            (F.cosine_similarity(scenes[:, None] * attention, key, dim=2) @ prompt).view(
                len(scenes), self.length, -1
            )
            for key, attention, prompt in self._joined(banks, domain)
        )

    def loss(self, scenes: Tensor | None, banks: Sequence[nn.ModuleList]) -> dict[str, Tensor]:
        errors = [
            (rows @ rows.T - torch.eye(len(rows), device=rows.device)).square().mean()
            for block in self._joined(banks, -1)
            for rows in block
        ]
        return dict(loss_orthogonality=self.orthogonality_weight * torch.stack(errors).sum())
