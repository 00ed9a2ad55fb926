"""mmdet's RPN with batched proposals and a sparse backward pass."""

from collections.abc import Sequence
from typing import Any

import torch
from mmdet.models import RPNHead
from mmdet.models.utils import unpack_gt_instances
from mmengine import ConfigDict
from mmengine.structures import InstanceData
from torch import Tensor, nn
from torch.nn import functional as F
from torchvision.ops import batched_nms

from mmpops.models.layers.gather import as_table, sum_rows
from mmpops.registry import MODELS


@MODELS.register_module()
class FastRPNHead(RPNHead):
    """Takes the config and weights of ``RPNHead``, and gives its proposals, losses and gradients.

    The loss reads a few hundred sampled anchors an image. So the dense pass, which makes the
    proposals, keeps no gradient, and the loss runs the head again on the patches around those
    anchors alone.
    """

    test_cfg: ConfigDict

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not self.use_sigmoid_cls or self.reg_decoded_bbox:
            raise ValueError('FastRPNHead needs a sigmoid classifier and a loss on box deltas')

    def loss_and_predict(
        self, x: tuple[Tensor], batch_data_samples: list, proposal_cfg: ConfigDict | None = None
    ) -> tuple[dict[str, Tensor], list[InstanceData]]:
        metas = [sample.metainfo for sample in batch_data_samples]
        with torch.no_grad():
            scores, offsets = self(x)  # type: ignore[misc]  # mmdet declares one list
            proposals = self.predict_by_feat(scores, offsets, metas, proposal_cfg)
        return self.loss(x, batch_data_samples), proposals

    def loss(self, x: Sequence[Tensor], batch_data_samples: list) -> dict[str, Tensor]:
        truths, ignored, metas = unpack_gt_instances(batch_data_samples)
        sizes = [tuple(level.shape[2:]) for level in x]
        anchors, valid = self.get_anchors(sizes, metas, x[0].device)
        *targets, num_samples = self.get_targets(anchors, valid, truths, metas, ignored)
        labels, label_weights, deltas, delta_weights = (torch.cat(part, 1) for part in targets)

        sampled = label_weights.nonzero(as_tuple=True)
        logits, predicted = self._forward_at(x, *sampled)
        return dict(
            loss_rpn_cls=self.loss_cls(
                logits, labels[sampled], label_weights[sampled], avg_factor=num_samples
            ),
            loss_rpn_bbox=self.loss_bbox(
                predicted, deltas[sampled], delta_weights[sampled], avg_factor=num_samples
            ),
        )

    def _forward_at(
        self, x: Sequence[Tensor], image: Tensor, anchor: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Logits (S, 1) and deltas (S, 4) of S anchors, numbered through all levels of an image."""
        table, shapes = as_table(list(x))
        position, kind = anchor // self.num_base_priors, anchor % self.num_base_priors
        first_positions = shapes[:, 0] // len(x[0])
        level = torch.bucketize(position, first_positions, right=True) - 1
        position = (position - first_positions[level])[:, None, None]
        start, height, width = shapes[level].T[:, :, None, None]

        convs = [module for module in self.rpn_conv.modules() if isinstance(module, nn.Conv2d)]
        reach = torch.arange(-len(convs), len(convs) + 1, device=table.device)
        row, column = position // width + reach[:, None], position % width + reach
        inside = (row >= 0) & (row < height) & (column >= 0) & (column < width)
        rows = start + (image[:, None, None] * height + row) * width + column
        rows = rows[inside]
        patches = sum_rows(table, rows, torch.ones_like(rows), inside.flatten().long())
        patches = patches.unflatten(0, inside.shape).permute(0, 3, 1, 2)
        for conv in convs:
            inside = inside[:, 1:-1, 1:-1]  # beyond the map, the dense pass sees zero padding
            patches = F.conv2d(patches, conv.weight, conv.bias).relu() * inside[:, None]

        samples = torch.arange(len(kind), device=table.device)
        logits = self.rpn_cls(patches).flatten(1)[samples, kind, None]
        deltas = self.rpn_reg(patches).reshape(len(kind), self.num_base_priors, 4)[samples, kind]
        return logits.float(), deltas.float()

    def predict_by_feat(  # type: ignore[override]
        self,
        cls_scores: Sequence[Tensor],
        bbox_preds: Sequence[Tensor],
        batch_img_metas: list[dict],
        cfg: ConfigDict | None = None,
        rescale: bool = False,
    ) -> list[InstanceData]:
        """Proposals for each image. All but NMS runs on the whole batch at once."""
        cfg = cfg or self.test_cfg
        batch, device = len(batch_img_metas), cls_scores[0].device
        grids = self.prior_generator.grid_priors([s.shape[2:] for s in cls_scores], device=device)
        best = []
        for level, (logits, deltas, anchors) in enumerate(zip(cls_scores, bbox_preds, grids)):
            count = cfg.nms_pre if 0 < cfg.get('nms_pre', 0) < len(anchors) else len(anchors)
            logits, top = logits.permute(0, 2, 3, 1).reshape(batch, -1).topk(count)
            deltas = deltas.permute(0, 2, 3, 1).reshape(batch, -1, 4)
            deltas = deltas.take_along_dim(top[..., None], 1)
            best.append((logits.float(), deltas.float(), anchors[top], torch.full_like(top, level)))
        logits, deltas, anchors, levels = (torch.cat(part, 1) for part in zip(*best))

        boxes = self.bbox_coder.decode(anchors.view(-1, 4), deltas.view(-1, 4)).view(batch, -1, 4)
        if self.bbox_coder.clip_border:
            limits = boxes.new_tensor([meta['img_shape'][1::-1] * 2 for meta in batch_img_metas])
            boxes = boxes.clamp(min=0).minimum(limits[:, None])
        if rescale:
            scales = boxes.new_tensor([tuple(meta['scale_factor']) * 2 for meta in batch_img_metas])
            boxes = boxes / scales[:, None]
        large = (boxes[..., 2:] - boxes[..., :2]).amin(2) > cfg.get('min_bbox_size', -1)
        return [_suppress(*image, cfg) for image in zip(boxes, logits, levels, large)]


def _suppress(
    boxes: Tensor, logits: Tensor, levels: Tensor, large: Tensor, cfg: ConfigDict
) -> InstanceData:
    """NMS within each level of one image."""
    keep = large.nonzero().squeeze(1)
    survivors = batched_nms(boxes[keep], logits[keep], levels[keep], cfg.nms['iou_threshold'])
    keep = keep[survivors[: cfg.max_per_img]]
    return InstanceData(
        bboxes=boxes[keep], scores=logits[keep].sigmoid(), labels=torch.zeros_like(keep)
    )
