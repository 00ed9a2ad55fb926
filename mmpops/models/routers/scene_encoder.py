"""The feature that routers and prompt pools read."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torchvision.transforms.v2.functional import resize

from mmpops.models.backbones.swin import PromptedSwin
from mmpops.registry import MODELS

LARGEST_SIDE = 1333


@MODELS.register_module()
class SceneEncoder(nn.Module):
    """PoPS's query encoder: the mean of the unprompted backbone's last map.

    Args:
        backbone: Only its shape is read.
        thumbnail: The side of the square that each image is squeezed to. With ``None`` the
            backbone sees the image as it is, up to ``LARGEST_SIDE``, which doubles its cost.
    """

    def __init__(self, backbone: PromptedSwin, thumbnail: int | None = 224) -> None:
        super().__init__()
        if thumbnail is not None and thumbnail < 32:
            raise ValueError(f'thumbnail must be at least 32, or None, not {thumbnail}')
        self.thumbnail, self.channels = thumbnail, backbone.channels[3]

    def view(self, image: Tensor) -> Tensor:
        """What the encoder sees of an image (3, H, W)."""
        if self.thumbnail:
            return resize(image, [self.thumbnail] * 2, antialias=True)
        factor = min(1, LARGEST_SIDE / max(image.shape[1:]))
        return resize(
            image, [max(1, round(factor * side)) for side in image.shape[1:]], antialias=False
        )

    def forward(self, backbone: PromptedSwin, batch: Tensor, sizes: list[torch.Size]) -> Tensor:
        """Padded views (B, 3, H, W) of these ``sizes`` to fp32 features (B, C)."""
        (maps,) = backbone.normalize(backbone.run(batch, range(4)), [3])
        own_areas = (
            x[:, : math.ceil(height / 32), : math.ceil(width / 32)]
            for x, (height, width) in zip(maps.float(), sizes)
        )
        return torch.stack([area.mean((1, 2)) for area in own_areas])


@MODELS.register_module()
class StyleEncoder(SceneEncoder):
    """The mean and spread of each channel in the first two stages, on a thumbnail.

    Light, colour and sharpness tell cameras apart better than a scene's content does.
    """

    def __init__(self, backbone: PromptedSwin, thumbnail: int = 112) -> None:
        super().__init__(backbone, int(thumbnail))
        self.channels = 2 * sum(backbone.channels[:2])

    def forward(self, backbone: PromptedSwin, batch: Tensor, sizes: list[torch.Size]) -> Tensor:
        maps = backbone.run(batch[:, :, : self.thumbnail, : self.thumbnail], range(2)).values()
        normed = (F.layer_norm(x.flatten(2).mT.float(), x.shape[1:2]) for x in maps)
        return torch.cat([part for x in normed for part in torch.std_mean(x, 1)], 1)
