"""PoPS's router."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mmpops.models.layers.frozen import while_frozen
from mmpops.models.routers.base import Router
from mmpops.registry import MODELS


@MODELS.register_module()
class AttributeMatcher(Router):
    """Recognises a domain by its attributes, each a projection w and a prototype k.

    A scene q scores cos(q * w, k) on an attribute, and on a domain the mean over that domain's
    attributes in all blocks.

    Args:
        num_attributes: For each domain and block.
        projections: Without them, the score is cos(q, k).
        attribute_weight: Of the loss that draws a domain's attributes to its scenes.
        diversity_weight: Of the loss that keeps them apart from each other.
        **kwargs: Of :class:`Router`.
    """

    def __init__(
        self,
        num_attributes: int = 4,
        projections: bool = True,
        attribute_weight: float = 0.1,
        diversity_weight: float = 0.1,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if num_attributes < 1:
            raise ValueError(f'num_attributes must be positive, not {num_attributes}')
        self.shape = self.num_blocks, num_attributes, self.channels
        self.parts = ('prototypes', 'projections') if projections else ('prototypes',)
        self.attribute_weight, self.diversity_weight = attribute_weight, diversity_weight

    def new_signature(self) -> nn.ParameterDict:
        return nn.ParameterDict({part: torch.rand(self.shape) for part in self.parts})

    def attribute_scores(self, scenes: Tensor, signatures: Sequence[nn.ParameterDict]) -> Tensor:
        """Scenes (B, C) to scores (B, domains, blocks, attributes), in two matrix products."""

        def stack() -> tuple[Tensor, Tensor]:
            k = torch.stack([signature['prototypes'] for signature in signatures])
            w = torch.ones_like(k)
            if 'projections' in self.parts:
                w = torch.stack([signature['projections'] for signature in signatures])
            return w * F.normalize(k, dim=-1), w.square()

        weights = [signature[part] for signature in signatures for part in self.parts]
        directions, squares = while_frozen(stack, weights, 'attributes')
        lengths = torch.inner(scenes.square(), squares).clamp(min=1e-16).sqrt()
        return torch.inner(scenes, directions) / lengths

    def forward(self, scenes: Tensor, signatures: Sequence[nn.ParameterDict]) -> Tensor:
        return self.attribute_scores(scenes, signatures).mean((2, 3))

    def loss(self, scenes: Tensor, signature: nn.ParameterDict) -> dict[str, Tensor]:
        """Both losses are summed over blocks. The attribute loss is a mean over scenes."""
        attraction = (1 - self.attribute_scores(scenes, [signature])).mean(0).sum()
        vectors = F.normalize(torch.cat(list(signature.values())), dim=-1)
        overlap = 2 * (vectors @ vectors.mT).triu(1).square().sum()
        return dict(
            loss_attribute=self.attribute_weight * attraction,
            loss_diversity=self.diversity_weight * overlap,
        )
