"""SeqNet's two heads in a row."""

from collections.abc import Sequence
from typing import Any

import torch
from mmdet.models import BBoxHead
from mmdet.models.task_modules import BaseAssigner, BaseSampler, SamplingResult
from mmdet.structures import SampleList
from mmdet.structures.bbox import bbox2roi
from mmengine import ConfigDict
from mmengine.model import ModuleList
from mmengine.structures import InstanceData
from torch import Tensor, nn
from torch.nn import functional as F
from torchvision.ops import nms

from mmpops.models.roi_heads.base import ReIDRoIHead, scale_of
from mmpops.models.roi_heads.norm_aware_head import NormAwareHead
from mmpops.registry import MODELS

Maps = Sequence[Tensor]


@MODELS.register_module()
class SeqNetRoIHead(ReIDRoIHead[Maps]):
    """``bbox_head`` refines and scores proposals. ``reid_head`` refines them again and embeds them.

    Samples and predictions are those of ``PersonSearchRoIHead``. Where a method takes a
    ``stage``, that module runs in place of the second head's own.

    Args:
        last_stage: Of the backbone. Each head has its own copy.
        reid_head: A ``NormAwareHead``.
        loss_reid: Takes embeddings and identities.
        final_nms_iou: Of the NMS after the second head.
        **kwargs: Of ``StandardRoIHead``.
    """

    bbox_assigner: BaseAssigner
    bbox_sampler: BaseSampler
    reid_head: NormAwareHead
    train_cfg: ConfigDict

    def __init__(
        self,
        last_stage: dict,
        reid_head: dict,
        loss_reid: dict,
        final_nms_iou: float = 0.5,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.stages = ModuleList([MODELS.build(last_stage) for _ in range(2)])
        self.reid_head, self.loss_reid = MODELS.build(reid_head), MODELS.build(loss_reid)
        self.final_nms_iou = final_nms_iou

    def loss(
        self, x: Maps, rpn_results_list: list[InstanceData], batch_data_samples: SampleList
    ) -> dict[str, Tensor]:
        losses, *people = self.detection_loss(x, rpn_results_list, batch_data_samples)
        return dict(losses, loss_reid=self.loss_reid(*people))

    def detection_loss(
        self,
        x: Maps,
        proposals: list[InstanceData],
        samples: SampleList,
        stage: nn.Module | None = None,
    ) -> tuple[dict[str, Tensor], Tensor, Tensor]:
        """Both heads' losses, then the embeddings (R, C) and identities (R,) of positive RoIs."""
        first = self._sample([own.bboxes for own in proposals], samples)
        rois = bbox2roi([own.priors for own in first])
        outputs = self._bbox_forward(x, rois)
        losses = self._losses('first', self.bbox_head, rois, first, **outputs)

        boxes = [own.priors for own in first]
        second = self._sample(self._decode(self.bbox_head, boxes, outputs, samples), samples)
        rois = bbox2roi([own.priors for own in second])
        outputs = self._reid_forward(x, rois, stage)
        losses |= self._losses('second', self.reid_head, rois, second, **outputs)

        by_image = outputs['embeddings'].split([len(own.priors) for own in second])
        positives = [found[: len(own.pos_inds)] for found, own in zip(by_image, second)]
        identities = [
            sample.gt_instances.person_ids[own.pos_assigned_gt_inds]
            for sample, own in zip(samples, second)
        ]
        return losses, torch.cat(positives), torch.cat(identities)

    def describe(
        self, x: Maps, boxes: list[Tensor], samples: SampleList, stage: nn.Module | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Of each of R boxes: its image, the first head's features, and its embedding."""
        rois = bbox2roi(boxes)
        outputs = self._bbox_forward(x, rois)
        refined = bbox2roi(self._decode(self.bbox_head, boxes, outputs, samples))
        embeddings = self._reid_forward(x, refined, stage)['embeddings']
        return rois[:, 0].long(), outputs['bbox_feats'], embeddings

    def predict(
        self,
        x: tuple[Tensor],
        rpn_results_list: list[InstanceData],
        batch_data_samples: SampleList,
        rescale: bool = False,
    ) -> list[InstanceData]:
        """A detection keeps the first head's score."""
        samples = batch_data_samples
        people = super().predict(x, rpn_results_list, samples, rescale=False)
        boxes = [found.bboxes for found in people]
        outputs = self._reid_forward(x, bbox2roi(boxes))
        refined = self._decode(self.reid_head, boxes, outputs, samples)
        embeddings = outputs['embeddings'].split(list(map(len, boxes)))
        results = []
        for found, own_boxes, embedded, sample in zip(people, refined, embeddings, samples):
            found.embeddings = embedded
            found.bboxes = own_boxes / scale_of(sample, own_boxes.device) if rescale else own_boxes
            results.append(found[nms(own_boxes, found.scores, self.final_nms_iou)])
        self.embed_queries(x, samples)
        return results

    def embed(self, x: Maps, boxes: list[Tensor]) -> list[Tensor]:
        embeddings = self._reid_forward(x, bbox2roi(boxes))['embeddings']
        return list(embeddings.split(list(map(len, boxes))))

    def _bbox_forward(self, x: Maps, rois: Tensor) -> dict[str, Tensor]:
        pooled = _max_pool(self.stages[0](self.bbox_roi_extractor(x, rois))[0])
        scores, deltas = self.bbox_head(pooled)
        return dict(cls_score=scores, bbox_pred=deltas, bbox_feats=pooled)

    def _reid_forward(
        self, x: Maps, rois: Tensor, stage: nn.Module | None = None
    ) -> dict[str, Tensor]:
        if not len(rois):
            embeddings = rois.new_zeros(0, self.loss_reid.channels)
            return dict(bbox_pred=rois.new_zeros(0, 4), embeddings=embeddings)
        before = self.bbox_roi_extractor(x, rois)
        (after,) = (stage or self.stages[1])(before)
        outputs = self.reid_head(_max_pool(before), _max_pool(after))
        return dict(zip(('cls_score', 'bbox_pred', 'embeddings'), outputs))

    def _sample(self, boxes: list[Tensor], samples: SampleList) -> list[SamplingResult]:
        sampled = []
        for own, sample in zip(boxes, samples):
            candidates, truth = InstanceData(priors=own), sample.gt_instances
            assigned = self.bbox_assigner.assign(candidates, truth)
            sampled.append(self.bbox_sampler.sample(assigned, candidates, truth))
        return sampled

    def _losses(
        self,
        name: str,
        head: BBoxHead,
        rois: Tensor,
        sampled: list[SamplingResult],
        **outputs: Tensor,
    ) -> dict[str, Tensor]:
        predicted = outputs['cls_score'], outputs['bbox_pred']
        found = head.loss_and_target(*predicted, rois, sampled, self.train_cfg)['loss_bbox']
        return {f'loss_{name}_{kind}': found[f'loss_{kind}'] for kind in ('cls', 'bbox')}

    @staticmethod
    def _decode(
        head: BBoxHead, boxes: list[Tensor], outputs: dict[str, Tensor], samples: SampleList
    ) -> list[Tensor]:
        """Each image's boxes, moved by a head's deltas, clipped and detached."""
        deltas = outputs['bbox_pred'].detach().split(list(map(len, boxes)))
        return [
            head.bbox_coder.decode(own, moves, max_shape=sample.img_shape)
            for own, moves, sample in zip(boxes, deltas, samples)
        ]


def _max_pool(maps: Tensor) -> Tensor:
    """(R, C, H, W) to (R, C)."""
    return F.max_pool2d(maps, maps.shape[2:]).flatten(1)
