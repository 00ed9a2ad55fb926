"""SeqNet: every domain trains the whole network."""

from collections.abc import Iterator
from typing import Any

import torch
from mmdet.structures import SampleList
from mmengine.structures import InstanceData
from torch import Tensor

from mmpops.models.detectors.base import ContinualDetector
from mmpops.models.detectors.dispatch import choose_domains, resize_for
from mmpops.models.roi_heads.seqnet_roi_head import SeqNetRoIHead
from mmpops.registry import MODELS


@MODELS.register_module()
class SeqNet(ContinualDetector):
    """A Faster R-CNN on one feature map, with a ``SeqNetRoIHead``.

    Args:
        weight_by_score: Confidence-weighted similarity. A detection's embedding is multiplied by
            its score, and a query's is not.
        **kwargs: Of :class:`ContinualDetector`.
    """

    roi_head: SeqNetRoIHead

    def __init__(self, weight_by_score: bool = True, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.weight_by_score = weight_by_score
        self._frozen = {name for name, p in self.named_parameters() if not p.requires_grad}

    def shared_state(self) -> dict[str, Tensor]:
        return self.base_state()

    def learn_base(self, num_identities: int, queue_size: int) -> None:
        """Pre-training uses identities too, where its data has them."""
        self.loss_reid.start_domain(num_identities, queue_size)

    def _unfreeze(self) -> None:
        for name, weight in self.named_parameters():
            weight.requires_grad_(name not in self._frozen)

    def loss(self, images: list[Tensor], samples: SampleList) -> dict[str, Tensor]:  # type: ignore[override]
        with self._autocast():
            maps = self.extract_feat(self._stack(images, samples))
            proposals = self._training_proposals(maps, samples)
            return self._rpn_losses(maps, samples) | self.roi_head.loss(maps, proposals, samples)

    def predict(  # type: ignore[override]
        self, images: list[Tensor], samples: SampleList, rescale: bool = True, raw: bool = False
    ) -> SampleList:
        for members, maps in self._passes(images, samples):
            with self._autocast():
                proposals = self.rpn_head.predict(maps, members)
                found = self.roi_head.predict(maps, proposals, members, rescale)
            for people in found if self.weight_by_score and not raw else ():
                people.embeddings = people.embeddings * people.scores[:, None]
            self.add_pred_to_datasample(members, found)
        return samples

    def embed(self, images: list[Tensor], samples: SampleList, raw: bool = False) -> SampleList:
        for members, maps in self._passes(images, samples):
            with self._autocast():
                self.roi_head.embed_queries(maps, members)
        return samples

    def _passes(
        self, images: list[Tensor], samples: SampleList
    ) -> Iterator[tuple[SampleList, tuple[Tensor]]]:
        """Resize test images, then run the backbone on each group of them."""
        chosen = choose_domains(self, images, samples, None)
        images = resize_for(self, chosen, images, samples)
        for group in self.data_preprocessor.groups(images):
            members = [samples[index] for index in group]
            with self._autocast():
                maps = self.extract_feat(self._stack([images[i] for i in group], members))
            yield members, maps

    @torch.no_grad()
    def _training_proposals(self, maps: tuple[Tensor], samples: SampleList) -> list[InstanceData]:
        metas = [sample.metainfo for sample in samples]
        scores, deltas = self.rpn_head(maps)
        cfg = self.train_cfg.rpn_proposal
        return self.rpn_head.predict_by_feat(scores, deltas, batch_img_metas=metas, cfg=cfg)

    def _rpn_losses(self, maps: tuple, samples: SampleList) -> dict[str, Tensor]:
        losses = self.rpn_head.loss(maps, samples)
        return {k: torch.stack(v).sum() if isinstance(v, list) else v for k, v in losses.items()}
