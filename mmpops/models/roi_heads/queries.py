"""What every person search head does with boxes in original pixels."""

from collections.abc import Callable
from typing import Any

import torch
from mmdet.structures import SampleList
from torch import Tensor


def scale_of(sample: Any, device: torch.device) -> Tensor:
    """(4,) the factors from a box in original pixels to one in input pixels."""
    return torch.tensor(tuple(sample.get('scale_factor', (1.0, 1.0))) * 2, device=device)


def embed_queries(embed: Callable[[list[Tensor]], list[Tensor]], samples: SampleList) -> None:
    """Set ``query_embeddings`` on the samples that have ``query_boxes``.

    Args:
        embed: For each image, boxes (n, 4) in input pixels to embeddings (n, C).
        samples: One an image.
    """
    if not (asking := [sample for sample in samples if 'query_boxes' in sample]):
        return
    none = asking[0].query_boxes[:0]
    boxes = [s.get('query_boxes', none) * scale_of(s, none.device) for s in samples]
    for sample, embeddings in zip(samples, embed(boxes)):
        if 'query_boxes' in sample:
            sample.query_embeddings = embeddings
