"""SeqNet's second head."""

from collections.abc import Sequence
from typing import Any

import torch
from mmdet.models import BBoxHead
from torch import Tensor, nn
from torch.nn import functional as F

from mmpops.registry import MODELS


@MODELS.register_module()
class NormAwareHead(BBoxHead):
    """One vector tells who a person is by its direction, and whether it is one by its length.

    Args:
        in_channels: Of a RoI's pooled features, before and after the last stage.
        out_channels: Of the embedding. Each of the two gives half.
        **kwargs: The coder and losses of ``BBoxHead``.
    """

    def __init__(
        self, in_channels: Sequence[int] = (1024, 2048), out_channels: int = 256, **kwargs: Any
    ) -> None:
        shape: dict = dict(in_channels=in_channels[1], roi_feat_size=1, num_classes=1)
        super().__init__(with_cls=False, reg_class_agnostic=True, init_cfg=[], **shape, **kwargs)
        self.fc_reg = _normed_linear(in_channels[1], 4)
        self.projections = nn.ModuleList(_normed_linear(c, out_channels // 2) for c in in_channels)
        self.length_to_logit = nn.BatchNorm1d(1)

    def forward(self, before: Tensor, after: Tensor) -> tuple[Tensor, Tensor, Tensor]:  # type: ignore[override]
        """Pooled features (R, C) to class scores (R, 2), deltas (R, 4) and unit embeddings.

        The background's score is 0, so that a softmax loss equals the binary one on the logit.
        """
        with torch.autocast(before.device.type, enabled=False):
            pooled = before.float(), after.float()
            vectors = torch.cat([project(x) for project, x in zip(self.projections, pooled)], 1)
            logits = self.length_to_logit(vectors.norm(dim=1, keepdim=True))
            return F.pad(logits, (0, 1)), self.fc_reg(pooled[1]), F.normalize(vectors)


def _normed_linear(in_channels: int, out_channels: int) -> nn.Module:
    layers = nn.Linear(in_channels, out_channels), nn.BatchNorm1d(out_channels)
    for layer in layers:
        nn.init.normal_(layer.weight, std=0.01)
        nn.init.zeros_(layer.bias)
    return nn.Sequential(*layers)
