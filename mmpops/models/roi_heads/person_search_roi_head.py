"""The second stage of a person search model: boxes, and an embedding for each."""

from collections.abc import Sequence
from typing import Any

import torch
from mmdet.structures import SampleList
from mmdet.structures.bbox import bbox2roi
from mmengine.structures import InstanceData
from torch import Tensor
from torch.nn import functional as F

from mmpops.models.losses.hybrid_memory import HybridMemory
from mmpops.models.roi_heads.base import ReIDRoIHead, scale_of
from mmpops.models.roi_heads.reid_heads import Features, ReIDHead
from mmpops.registry import MODELS


@MODELS.register_module()
class PersonSearchRoIHead(ReIDRoIHead[Features]):
    """``StandardRoIHead`` with a re-id branch.

    In training, ``gt_instances.person_ids`` holds identities from 0, and -1 for unlabelled
    people. Predictions gain ``embeddings``. A sample with ``query_boxes`` (Q, 4), in original
    pixels, gains ``query_embeddings`` (Q, C).

    Args:
        reid_head: Embeds boxes.
        loss_reid: Takes embeddings and identities.
        jitter_copies: The re-id branch trains on each true box and this many shifted copies.
        **kwargs: Of ``StandardRoIHead``.
    """

    def __init__(
        self, reid_head: dict, loss_reid: dict, jitter_copies: int = 4, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.reid_head: ReIDHead = MODELS.build(reid_head)
        self.loss_reid = MODELS.build(loss_reid)
        self.jitter_copies = jitter_copies

    def loss(
        self,
        x: tuple[Tensor],
        rpn_results_list: list[InstanceData],
        batch_data_samples: SampleList,
        features: Features | None = None,
        with_reid: bool = True,
        memory: HybridMemory | None = None,
    ) -> dict[str, Tensor]:
        """``memory`` takes the place of ``loss_reid``."""
        losses = super().loss(x, rpn_results_list, batch_data_samples)
        if with_reid:
            boxes, identities = [], []
            for sample in batch_data_samples:
                truth = sample.gt_instances
                boxes.append(with_jitter(truth.bboxes, self.jitter_copies, sample.img_shape))
                identities.append(truth.person_ids.repeat(self.jitter_copies + 1))
            embeddings = torch.cat(self.embed(features or Features(x), boxes))
            losses['loss_reid'] = (memory or self.loss_reid)(embeddings, torch.cat(identities))
        return losses

    def predict(
        self,
        x: tuple[Tensor],
        rpn_results_list: list[InstanceData],
        batch_data_samples: SampleList,
        rescale: bool = False,
        features: Features | None = None,
    ) -> list[InstanceData]:
        features = features or Features(x)
        people = super().predict(x, rpn_results_list, batch_data_samples, rescale=False)
        embeddings = self.embed(features, [found.bboxes for found in people])
        for found, sample, embedded in zip(people, batch_data_samples, embeddings):
            found.embeddings = embedded
            if rescale:
                found.bboxes = found.bboxes / scale_of(sample, found.bboxes.device)
        self.embed_queries(features, batch_data_samples)
        return people

    def embed(self, features: Features, boxes: list[Tensor]) -> list[Tensor]:
        rois = bbox2roi(boxes)
        if len(rois):
            embeddings = F.normalize(self.reid_head(features, rois).float())
        else:
            embeddings = rois.new_zeros(0, self.loss_reid.channels)
        by_image = embeddings.split([len(image_boxes) for image_boxes in boxes])
        if features.finish is None:
            return list(by_image)
        with torch.autocast(rois.device.type, enabled=False):
            return list(map(features.finish, range(len(boxes)), boxes, by_image))


def with_jitter(boxes: Tensor, copies: int, image_shape: Sequence[int]) -> Tensor:
    """Boxes (n, 4), then ``copies`` of each, moved by up to 10% and resized by up to 20%."""
    corners = boxes.repeat(copies, 1)
    size = corners[:, 2:] - corners[:, :2]
    centre = corners[:, :2] + size * torch.empty_like(size).uniform_(0.4, 0.6)
    half = size * torch.empty_like(size).uniform_(0.4, 0.6)
    limit = boxes.new_tensor([image_shape[1], image_shape[0]] * 2)
    moved = torch.cat([centre - half, centre + half], 1).clamp(min=0).minimum(limit)
    return torch.cat([boxes, moved])
