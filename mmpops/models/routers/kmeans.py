"""The router of S-Prompts."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from mmpops.models.routers.base import Router
from mmpops.registry import MODELS


@MODELS.register_module()
class KMeansRouter(Router):
    """Chooses the domain with the nearest of ``num_centres`` k-means centres of its scenes."""

    fits_statistics = True

    def __init__(self, num_centres: int = 4, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.num_centres = num_centres

    def new_signature(self) -> nn.ParameterDict:
        centres = torch.zeros(self.num_centres, self.channels)
        return nn.ParameterDict(dict(centres=centres)).requires_grad_(False)

    def fit(self, scenes: Tensor, signature: nn.ParameterDict) -> None:
        from sklearn.cluster import KMeans

        count = min(self.num_centres, len(scenes))
        centres = KMeans(count, n_init=4, random_state=0).fit(scenes.cpu().numpy()).cluster_centers_
        signature['centres'].copy_(torch.from_numpy(centres[np.arange(self.num_centres) % count]))

    def forward(self, scenes: Tensor, signatures: Sequence[nn.ParameterDict]) -> Tensor:
        centres = torch.cat([signature['centres'] for signature in signatures])
        return -torch.cdist(scenes, centres).unflatten(1, (len(signatures), -1)).amin(2)
