"""What the RoI heads of person search have in common."""

from typing import Generic, TypeVar

import torch
from mmdet.models import StandardRoIHead
from mmdet.structures import DetDataSample, SampleList
from torch import Tensor

from mmpops.models.losses.oim import OIMLoss

Inputs = TypeVar('Inputs')


class ReIDRoIHead(StandardRoIHead, Generic[Inputs]):
    """A RoI head that also embeds boxes, from the ``Inputs`` that its detector supplies."""

    loss_reid: OIMLoss

    def embed(self, x: Inputs, boxes: list[Tensor]) -> list[Tensor]:
        """For each image, boxes (n, 4) in input pixels to unit fp32 embeddings (n, C)."""
        raise NotImplementedError

    def embed_queries(self, x: Inputs, samples: SampleList) -> None:
        """Set ``query_embeddings`` on the samples that have ``query_boxes``."""
        if not (asking := [sample for sample in samples if 'query_boxes' in sample]):
            return
        none = asking[0].query_boxes[:0]
        boxes = [s.get('query_boxes', none) * scale_of(s, none.device) for s in samples]
        for sample, embeddings in zip(samples, self.embed(x, boxes)):
            if 'query_boxes' in sample:
                sample.query_embeddings = embeddings


def scale_of(sample: DetDataSample, device: torch.device) -> Tensor:
    """(4,) the factors from a box in original pixels to one in input pixels."""
    return torch.tensor(tuple(sample.get('scale_factor', (1.0, 1.0))) * 2, device=device)
