"""Heads that turn the box of a person into an embedding."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from torch import Tensor, nn

from mmpops.models.backbones.swin import PromptedSwin, Tunings
from mmpops.models.roi_heads.roi_extractor import FastRoIExtractor
from mmpops.registry import MODELS


@dataclass
class Features:
    """What a detector computed for a batch. Each re-id head takes what it needs.

    Attributes:
        pyramid: The neck's levels. A stock detector supplies these alone.
        backbone: The Swin that made ``maps``.
        maps: Its raw maps, by stage.
        tunings: The prompts and adapters that it ran with.
        finish: Turns the network's embeddings into the final ones, given an image's index in
            the batch, its boxes and their embeddings.
    """

    pyramid: Sequence[Tensor]
    backbone: PromptedSwin | None = None
    maps: dict[int, Tensor] = field(default_factory=dict)
    tunings: Tunings | None = None
    finish: Callable[[int, Tensor, Tensor], Tensor] | None = None


class ReIDHead(nn.Module):
    reads_pyramid = True

    def forward(self, features: Features, rois: Tensor) -> Tensor:
        """Rois (R, 5) to embeddings (R, C), not yet of unit length."""
        raise NotImplementedError


def _extractor(
    size: int | tuple[int, int], channels: int, strides: Sequence[int]
) -> FastRoIExtractor:
    return FastRoIExtractor(dict(type='RoIAlign', output_size=size), channels, list(strides))


@MODELS.register_module()
class SwinStageReIDHead(ReIDHead):
    """PoPS's head: the backbone's own stage 4, with its prompts, on RoIs of the raw stage 3.

    Args:
        roi_size: Height and width of a RoI, which stage 4 halves.
    """

    reads_pyramid = False

    def __init__(self, roi_size: int | tuple[int, int] = 14) -> None:
        super().__init__()
        self.extractor = _extractor(roi_size, 0, [16])

    def forward(self, features: Features, rois: Tensor) -> Tensor:
        if features.backbone is None:
            raise TypeError('SwinStageReIDHead needs the PoPS detector; use PooledReIDHead')
        images = rois[:, 0].long()
        tunings = features.tunings and [tuning.select(images) for tuning in features.tunings]
        maps = features.backbone.run(self.extractor([features.maps[2]], rois), range(3, 4), tunings)
        return features.backbone.normalize(maps, [3])[0].float().mean((2, 3))


@MODELS.register_module()
class PooledReIDHead(ReIDHead):
    """A head for any detector with a pyramid: RoIAlign in stripes, then a linear layer.

    Args:
        in_channels: Of the pyramid.
        out_channels: Of the embedding.
        featmap_strides: Of the levels to pool from.
        roi_size: Height and width of a RoI.
    """

    def __init__(
        self,
        in_channels: int = 256,
        out_channels: int = 256,
        featmap_strides: Sequence[int] = (4, 8, 16, 32),
        roi_size: tuple[int, int] = (8, 2),
    ) -> None:
        super().__init__()
        self.extractor = _extractor(roi_size, in_channels, featmap_strides)
        self.projection = nn.Linear(in_channels * roi_size[0] * roi_size[1], out_channels)

    def forward(self, features: Features, rois: Tensor) -> Tensor:
        pooled = self.extractor(features.pyramid[: self.extractor.num_inputs], rois)
        return self.projection(pooled.flatten(1))
