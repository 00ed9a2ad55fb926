"""A two-step model as a registered module, with mmdet's way of predicting."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from mmdet.structures import DetDataSample
from mmengine.model import BaseModel
from mmengine.structures import InstanceData
from torch import Tensor

from mmpops.registry import MODELS
from mmpops.two_step.making import DETECTOR, EMBEDDER, assemble, name_of


@MODELS.register_module()
class TwoStepSearcher(BaseModel):
    """A ready detector and a ready embedder. Nothing in it trains.

    Args:
        detector, embedder: As ``mmpops new`` takes them.
        **settings: That command's other flags, such as ``embedder_input='bgr-255'``.

    Attributes:
        search_model: Itself as a ``SearchModel``.
    """

    def __init__(
        self, detector: str | Path = DETECTOR, embedder: str | Path = EMBEDDER, **settings: object
    ) -> None:
        super().__init__()
        self.search_model = assemble(detector, embedder, **settings)
        self.names = name_of(detector), name_of(embedder)

    def forward(  # type: ignore[override]
        self, inputs: Sequence[Tensor], data_samples: list[DetDataSample], mode: str = 'predict'
    ) -> list[DetDataSample]:
        """For uint8 BGR images (3, H, W), fill in each sample's ``pred_instances``.

        These have ``bboxes``, ``scores``, ``labels`` and ``embeddings``. A sample's ``query_boxes``
        give its ``query_embeddings``. Boxes are in the pixels from before any ``scale_factor``.
        """
        if mode != 'predict':
            raise ValueError(f'TwoStepSearcher only predicts, so it has no mode {mode!r}')
        pictures = [np.ascontiguousarray(image.permute(1, 2, 0).cpu()) for image in inputs]
        factors = [np.tile(own.get('scale_factor', (1, 1)), 2).astype('f4') for own in data_samples]
        asked = [own.get('query_boxes', torch.zeros(0, 4)).cpu().numpy() for own in data_samples]
        found = self.search_model.find(pictures, None, list(map(np.multiply, asked, factors)))
        for sample, own, factor in zip(data_samples, found, factors):
            people = zip(
                ('bboxes', 'scores', 'labels', 'embeddings'), (own.boxes / factor, *own[1:])
            )
            sample.pred_instances = InstanceData(**{k: torch.from_numpy(v) for k, v in people})
            sample.query_embeddings = torch.from_numpy(own.asked)
        return data_samples
