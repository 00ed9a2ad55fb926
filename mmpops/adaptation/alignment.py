"""DAPS's domain alignment module."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mmpops.registry import MODELS


def balance_for(source_images: int, target_images: int) -> float:
    """The paper's weight of detection against identity: 0.5 for sets of equal size."""
    excess = max(source_images, target_images) / min(source_images, target_images) - 1
    return (1 + math.tanh(2 * math.copysign(excess, target_images - source_images))) / 2


@MODELS.register_module()
class DomainAlignment(nn.Module):
    """Three classifiers tell source from target, and the features learn to fool them.

    Args:
        channels: Of the backbone's map, of the first head's features, and of an embedding.
        balance: The share of the instance losses that goes to detection, not to identity. By
            default it follows from the sizes of the two sets.
        num_rois: Proposals an image.
        hidden: The width of the instance classifiers. The image classifier has half of it.
        reversal: The gradient that reaches the features is multiplied by minus this.
        consistency_weight: Of the loss that makes a RoI's verdict agree with its image's.
    """

    def __init__(
        self,
        channels: Sequence[int] = (1024, 2048, 256),
        balance: float | None = None,
        num_rois: int = 128,
        hidden: int = 1024,
        reversal: float = 0.1,
        consistency_weight: float = 0.1,
    ) -> None:
        super().__init__()
        self.balance, self.num_rois = balance, num_rois
        self.reversal, self.consistency_weight = reversal, consistency_weight
        self.image = nn.Sequential(
            _linear(channels[0], hidden // 2, 0.001), nn.ReLU(), _linear(hidden // 2, 1, 0.001)
        )
        self.instances = nn.ModuleList(
            nn.Sequential(
                *(_linear(width, hidden, 0.01), nn.ReLU(), nn.Dropout()),
                *(_linear(hidden, hidden, 0.01), nn.ReLU(), nn.Dropout()),
                _linear(hidden, 1, 0.05),
            )
            for width in channels[1:]
        )

    def set_sizes(self, source_images: int, target_images: int) -> None:
        if self.balance is None:
            self.balance = balance_for(source_images, target_images)

    def forward(
        self,
        maps: Tensor,
        sizes: Sequence[Sequence[int]],
        images: Tensor,
        pooled: Tensor,
        embeddings: Tensor,
        in_source: bool,
    ) -> dict[str, Tensor]:
        """The losses of one domain's batch.

        Args:
            maps: (B, C, H, W).
            sizes: The height and width of each map without its padding.
            images: (R,) the image of each RoI.
            pooled, embeddings: (R, C) of the first and of the second head.
            in_source: The batch's domain.
        """
        own = (x[:height, :width] for x, (height, width) in zip(maps.permute(0, 2, 3, 1), sizes))
        features = [torch.cat([x.flatten(0, 1) for x in own]), pooled, embeddings]
        balance = 0.5 if self.balance is None else self.balance

        def logits(gradient: float) -> list[Tensor]:
            pairs = zip([self.image, *self.instances], features)
            return [judge(scale_gradient(x, gradient)).float()[:, 0] for judge, x in pairs]

        def balanced(detection: Tensor, identity: Tensor) -> Tensor:
            return balance * detection + (1 - balance) * identity

        image, *instances = (
            F.binary_cross_entropy_with_logits(x, torch.full_like(x, not in_source))
            for x in logits(-self.reversal)
        )
        locations, *rois = (x.sigmoid() for x in logits(self.reversal))
        means = torch.stack([x.mean() for x in locations.split([h * w for h, w in sizes])])
        disagreement = balanced(*((means[images] - x).abs().mean() for x in rois))
        return dict(
            loss_image=image,
            loss_instance=balanced(*instances),
            loss_consistency=self.consistency_weight * disagreement,
        )


def scale_gradient(x: Tensor, factor: float) -> Tensor:
    """``x`` itself, whose gradient is multiplied by ``factor``."""
    return x.detach() + factor * (x - x.detach())


def _linear(in_channels: int, out_channels: int, std: float) -> nn.Linear:
    layer = nn.Linear(in_channels, out_channels)
    nn.init.normal_(layer.weight, std=std)
    nn.init.zeros_(layer.bias)
    return layer
