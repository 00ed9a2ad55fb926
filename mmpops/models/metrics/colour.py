"""The colours of a person, stripe by stripe.

A network trained to classify objects discards most colour, which is much of what tells two
people apart.
"""

import torch
from torch import Tensor
from torchvision.ops import roi_align

STRIPES = 4
_CROP = (56, 28)
_BINS = (6, 7, 7)  # lightness, red against green, yellow against blue
CHANNELS = STRIPES * _BINS[0] * _BINS[1] * _BINS[2]


def colour_stripes(image: Tensor, boxes: Tensor) -> Tensor:
    """The square roots of each stripe's colour histogram.

    Colour is measured as log ratios, which a shadow leaves nearly unchanged. Pixels count by
    their nearness to the box's vertical axis, where the background is least.

    Args:
        image: (3, H, W) uint8 BGR.
        boxes: (n, 4) corners.

    Returns:
        (n, CHANNELS), of unit length.
    """
    crops = roi_align(image[None].float(), [boxes], _CROP, aligned=True) / 255
    blue, green, red = (crops + 0.04).log().unbind(1)
    opponents = (
        torch.tanh(3 * ratio) / 2 + 0.5 for ratio in (red - green, (red + green) / 2 - blue)
    )
    light, first, second = map(_soft_bins, (crops.mean(1).sqrt(), *opponents), _BINS)

    offsets = (torch.arange(_CROP[1], device=boxes.device) + 0.5) / _CROP[1] - 0.5
    weights = torch.softmax(-0.5 * (offsets / 0.16) ** 2, 0)[:, None] / _CROP[0]
    hues = (first[..., None] * second[..., None, :]).flatten(3)
    light, hues = (x.unflatten(1, (STRIPES, -1)).flatten(2, 3) for x in (light * weights, hues))
    return (light.mT @ hues).flatten(1).sqrt()


def _soft_bins(values: Tensor, count: int) -> Tensor:
    """Share each value in [0, 1] between its two nearest of ``count`` bins, on a new last axis."""
    centres = torch.arange(count, device=values.device)
    return (1 - (values[..., None] * (count - 1) - centres).abs()).clamp(min=0)
