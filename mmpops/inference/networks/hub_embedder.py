"""A general image network from the Hugging Face hub or from timm, as an embedder.

Its last layer says what a picture shows, which is "a person" for everyone. So the embedding is
taken from two inner layers, stripe by stripe.
"""

import copy
from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mmpops.devices import compute_dtype, place
from mmpops.files import Record
from mmpops.inference.networks import hub_files
from mmpops.inference.networks.inner_layers import open_layers
from mmpops.two_step.colour import bell
from mmpops.two_step.framing import resized
from mmpops.two_step.networks import Embed

_STRIPES, _CHANNELS = 4, 256
_EARLY_WEIGHT, _PROMPTS = 0.7, 8


class HubEmbedder:
    """A vision transformer, a Swin or a convolutional network.

    Args:
        source: A name on the hub, one of timm's, or a folder.
        device: By default the GPU, if there is one.
        blocks: For a transformer, the two blocks to read, counted from 1.
        sharpest: Taller crops are first shrunk to this height. Otherwise such a network tells sharp
            pictures from blurred ones more than one person from another.
    """

    def __init__(
        self,
        source: str | Path,
        device: str | None = None,
        blocks: Sequence[int] | None = None,
        sharpest: int = 72,
    ) -> None:
        self.layers, self.sharpest = open_layers(hub_files.folder_of(source), blocks), sharpest
        self.device = device

    @property
    def settings(self) -> Record:
        return dict(blocks=self.layers.blocks, sharpest=self.sharpest)

    @property
    def summary(self) -> str:
        return 'stripes of its inner layers at {} x {}'.format(*self.layers.size)

    def save(self, folder: Path) -> None:
        self.layers.save(folder)

    @property
    def prompt_shape(self) -> tuple[int, int, int] | None:
        """Blocks, tokens and channels, if it can take prompts."""
        early, late = self.layers.blocks or (0, 0)
        return (late - early, _PROMPTS, self.layers.width) if late > early else None

    def with_prompts(self, prompts: np.ndarray | None) -> Embed:
        return partial(self, prompts=prompts)

    @torch.no_grad()
    def __call__(
        self, crops: Sequence[np.ndarray], prompts: np.ndarray | None = None
    ) -> np.ndarray:
        return (
            self.features(crops, None if prompts is None else torch.tensor(prompts)).cpu().numpy()
        )

    def features(self, crops: Sequence[np.ndarray], prompts: Tensor | None) -> Tensor:
        """(n, C) for BGR crops, with the gradient of the prompts."""
        weight = next(self._network.parameters())
        shown = [resized(self.blurred(crop), *self.layers.size[::-1]) for crop in crops]
        batch = self.layers.normalised(shown, weight.device).to(weight.dtype)
        early, late = map(_stripes, self.layers.maps(self._network, batch, prompts))
        return _EARLY_WEIGHT * early + late

    def blurred(self, crop: np.ndarray) -> np.ndarray:
        most = self.sharpest
        return resized(crop, most / 2, most, exact=True) if len(crop) > most else crop

    @cached_property
    def _network(self) -> nn.Module:
        """In the device's fastest type. The original stays as it is, to be saved."""
        network = place(self.layers.network, self.device)
        dtype = compute_dtype('auto', next(network.parameters()).device)
        return network if dtype == torch.float32 else copy.deepcopy(network).to(dtype)


def _stripes(maps: Tensor) -> Tensor:
    """(N, H, W, C) to (N, stripes x channels) of length 1. The middle columns count most."""
    maps = F.layer_norm(maps.float(), maps.shape[-1:])
    rows = maps.mT @ maps.new_tensor(bell(maps.shape[2], 0.5, 0.25))
    return F.normalize(F.adaptive_avg_pool2d(rows, (_STRIPES, _CHANNELS)).flatten(1))
