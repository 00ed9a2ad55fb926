"""The router of PoPS+."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from mmpops.models.layers.frozen import while_frozen
from mmpops.models.routers.base import Router
from mmpops.registry import MODELS


@MODELS.register_module()
class GaussianRouter(Router):
    """One Gaussian a domain, with the mean of all domains' covariances.

    A domain keeps only its own mean and covariance. So no image is stored, the order of
    learning plays no part, and a shard can be removed or moved to another model.

    Args:
        shrinkage: The share of the covariance that is replaced by its diagonal's mean.
        margin: A scene is unfamiliar if it is this many times as far from its domain's mean,
            in squared distance, as 95% of that domain's training scenes.
        **kwargs: Of :class:`Router`.
    """

    fits_statistics = True

    def __init__(self, shrinkage: float = 0.1, margin: float = 3.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if not 0 < shrinkage <= 1:
            raise ValueError(f'shrinkage must be above 0 and at most 1, not {shrinkage}')
        self.shrinkage, self.margin = shrinkage, margin

    def new_signature(self) -> nn.ParameterDict:
        shapes = dict(mean=(self.channels,), covariance=(self.channels,) * 2, radius=())
        return nn.ParameterDict({name: torch.zeros(shape) for name, shape in shapes.items()})

    def fit(self, scenes: Tensor, signature: nn.ParameterDict) -> None:
        signature['mean'].copy_(scenes.mean(0))
        centred = scenes - signature['mean']
        signature['covariance'].copy_(centred.T @ centred / len(scenes))
        signature['radius'].copy_(centred.square().sum(1).quantile(0.95))

    def forward(self, scenes: Tensor, signatures: Sequence[nn.ParameterDict]) -> Tensor:
        """Log-likelihoods, up to a term that is the same for all domains."""

        def discriminants() -> tuple[Tensor, Tensor]:
            means = torch.stack([signature['mean'] for signature in signatures]).double()
            covariances = (signature['covariance'].double() for signature in signatures)
            shared = sum(covariances, means.new_zeros(())) / len(signatures)
            ridge = self.shrinkage * shared.diagonal().mean().clamp(min=1e-12)
            shared = (1 - self.shrinkage) * shared + ridge * torch.eye(len(shared)).to(shared)
            weights = torch.linalg.solve(shared, means.T)
            return weights, -0.5 * (means * weights.T).sum(1)

        statistics = [
            signature[name] for signature in signatures for name in ('mean', 'covariance')
        ]
        weights, offsets = while_frozen(discriminants, statistics, 'discriminants')
        return scenes.double() @ weights + offsets

    def is_unfamiliar(self, scene: Tensor, signature: nn.ParameterDict) -> bool:
        return bool((scene - signature['mean']).square().sum() > self.margin * signature['radius'])
