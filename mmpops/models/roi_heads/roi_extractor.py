"""RoIAlign over a whole pyramid as one sparse sum."""

from collections.abc import Sequence
from typing import Any, cast

import torch
from mmcv.ops import RoIAlign
from mmdet.models import SingleRoIExtractor
from torch import Tensor

from mmpops.models.layers.gather import as_table, sum_rows
from mmpops.registry import MODELS


@MODELS.register_module()
class FastRoIExtractor(SingleRoIExtractor):
    """``SingleRoIExtractor`` with average RoIAlign, for channels-last maps of any precision.

    Boxes stay in fp32. Each bin reads every position under it once, however many sampling
    points fall there.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if getattr(self.roi_layers[0], 'pool_mode', None) != 'avg':
            raise ValueError('FastRoIExtractor needs RoIAlign with average pooling')

    def forward(self, feats: Sequence[Tensor], rois: Tensor) -> Tensor:  # type: ignore[override]
        """Maps (B, C, H, W) and rois (R, 5) to (R, C, h, w), in channels-last memory."""
        layer = cast(RoIAlign, self.roi_layers[0])
        bins_y, bins_x = layer.output_size
        if not len(rois):
            return feats[0].new_zeros(0, feats[0].shape[1], bins_y, bins_x)
        table, shapes = as_table(list(feats))
        level = self.map_roi_levels(rois, len(feats))
        start, height, width = shapes[level].T
        boxes = rois[:, 1:] / rois.new_tensor(self.featmap_strides)[level, None]
        if layer.aligned:
            boxes = boxes - 0.5
        sizes = (boxes[:, 2:] - boxes[:, :2]).clamp(min=0 if layer.aligned else 1)

        y, y_weights = _taps(boxes[:, 1], sizes[:, 1], height, bins_y, layer.sampling_ratio)
        x, x_weights = _taps(boxes[:, 0], sizes[:, 0], width, bins_x, layer.sampling_ratio)
        first_row = start + rois[:, 0].long() * height * width
        y = first_row[:, None, None] + y * width[:, None, None]
        pooled = sum_rows(table, *_pair_taps(y, y_weights, x, x_weights))
        return pooled.view(len(rois), bins_y, bins_x, -1).permute(0, 3, 1, 2)


def _pair_taps(
    y: Tensor, y_weights: Tensor, x: Tensor, x_weights: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """The terms of each bin's sum, from the taps (R, bins, K) of both axes.

    Only taps with a weight are paired, so one long box does not make all others costly.
    """
    y_counts, x_counts = (y_weights != 0).sum(2)[:, :, None], (x_weights != 0).sum(2)[:, None]
    counts = (y_counts * x_counts).flatten()
    owner = torch.repeat_interleave(counts)

    def of_term(values: Tensor) -> Tensor:
        return values.expand(len(y), y.shape[1], x.shape[1]).flatten().index_select(0, owner)

    def firsts(sizes: Tensor) -> Tensor:
        return sizes.flatten().cumsum(0).view_as(sizes) - sizes

    place = torch.arange(len(owner), device=owner.device) - firsts(counts).index_select(0, owner)
    across = of_term(x_counts)
    down = place.div(across, rounding_mode='trunc')
    y_tap = of_term(firsts(y_counts)) + down
    x_tap = of_term(firsts(x_counts)) + place - down * across

    def at(values: Tensor, weights: Tensor, taps: Tensor) -> Tensor:
        return values[weights != 0].index_select(0, taps)

    rows = at(y, y_weights, y_tap) + at(x, x_weights, x_tap)
    return rows, at(y_weights, y_weights, y_tap) * at(x_weights, x_weights, x_tap), counts


def _taps(
    start: Tensor, length: Tensor, size: Tensor, bins: int, sampling_ratio: int
) -> tuple[Tensor, Tensor]:
    """RoIAlign along one axis.

    Args:
        start, length: (R,) of each box, in positions of its map.
        size: (R,) of each box's map.

    Returns:
        The positions (R, bins, K) that each bin reads, and their weights (R, bins, K).
    """
    start, step, size = (x[:, None, None] for x in (start, length / bins, size))
    count = torch.full_like(step, sampling_ratio) if sampling_ratio > 0 else step.ceil()
    sample = torch.arange(max(int(count.max()), 1), device=step.device)
    bin_start = start + step * torch.arange(bins, device=step.device)[:, None]
    points = bin_start + (sample + 0.5) * step / count.clamp(min=1)
    share = ((sample < count) & (points >= -1) & (points <= size)) / count.clamp(min=1)

    points = points.clamp(min=0).minimum(size - 1)
    first = points[..., :1].floor()
    reach = int(((points - first) * (share > 0)).max().ceil()) + 1
    positions = first + torch.arange(reach, device=step.device)
    nearness = (1 - (points[..., None, :] - positions[..., None]).abs()).clamp(min=0)
    return positions.long(), (nearness * share[..., None, :]).sum(-1)
