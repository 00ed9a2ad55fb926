"""DAPS: SeqNet trained on a labelled source and an unlabelled target together."""

import copy
from typing import TYPE_CHECKING, Any

import torch
from mmdet.structures import SampleList
from torch import Tensor, nn

from mmpops.models.detectors.seqnet import SeqNet
from mmpops.registry import MODELS

if TYPE_CHECKING:
    from mmpops.adaptation.alignment import DomainAlignment


@MODELS.register_module()
class DAPS(SeqNet):
    """Differs from SeqNet only in training, on a stage that has a ``source`` and no labels.

    Args:
        labeller: A ``DynamicClustering``, with the hybrid memory.
        alignment: A ``DomainAlignment``.
        parts: Switches ``alignment``, ``clustering``, ``hard_cases`` or ``target_detection`` off.
            The last two have no effect without clustering.
        target_detection_weight, target_identity_weight: Of the losses on pseudo boxes.
        **kwargs: Of :class:`SeqNet`.
    """

    PARTS = ('alignment', 'clustering', 'hard_cases', 'target_detection')
    TRAINING_ONLY = (*SeqNet.TRAINING_ONLY, 'alignment.', 'source_stage.')

    def __init__(
        self,
        labeller: dict,
        alignment: dict,
        parts: dict[str, bool] | None = None,
        target_detection_weight: float = 0.1,
        target_identity_weight: float = 0.1,
        **kwargs: Any,
    ) -> None:
        on = dict.fromkeys(self.PARTS, True) | dict(parts or {})
        if unknown := on.keys() - set(self.PARTS):
            raise ValueError(f'parts has no {unknown.pop()}, only {", ".join(self.PARTS)}')
        labeller = dict(labeller)
        if not on['hard_cases']:
            labeller['hard_score'] = None
        if not on['clustering']:
            labeller['first_epoch'] = None
        super().__init__(labeller=labeller, **kwargs)
        self.alignment_config = alignment if on['alignment'] else None
        self.alignment: DomainAlignment | None = None
        self.source_stage: nn.Module | None = None
        self.target_detection_weight = target_detection_weight * on['target_detection']
        self.target_identity_weight = target_identity_weight

    def check_can_learn(self, labelled: bool, with_source: bool) -> None:
        if labelled == with_source:
            raise ValueError('DAPS needs a source for a stage with labelled=False, and no other')

    def _unfreeze(self) -> None:
        super()._unfreeze()
        if self.self_taught and self.alignment_config:
            self.alignment = MODELS.build(self.alignment_config).to(self.device)
            self.source_stage = with_own_batch_norms(self.roi_head.stages[1])

    def finish_domain(self) -> None:
        super().finish_domain()
        self.alignment = self.source_stage = None

    def loss(self, images: list[Tensor], samples: SampleList) -> dict[str, Tensor]:  # type: ignore[override]
        """The two domains are separate batches, so that batch statistics never mix them."""
        if not self.self_taught:
            return super().loss(images, samples)
        losses: dict[str, Tensor] = {}
        people = []
        for name, in_source in (('source', True), ('target', False)):
            own = [i for i, sample in enumerate(samples) if sample.in_source == in_source]
            with self._autocast():
                found, *seen = self._domain_losses(
                    [images[i] for i in own], [samples[i] for i in own], in_source
                )
            weight = 1 if in_source else self.target_identity_weight
            found['loss_reid'] = weight * self.labeller.memory.loss(*seen)
            losses |= {f'{name}.{key}': value for key, value in found.items()}
            people.append(seen)
        self.labeller.memory.remember(*map(torch.cat, zip(*people)))
        return losses

    def _domain_losses(
        self, images: list[Tensor], samples: SampleList, in_source: bool
    ) -> tuple[dict[str, Tensor], Tensor, Tensor]:
        """All losses but that of identity, then the embeddings (R, C) and rows (R,) for it."""
        losses: dict[str, Tensor] = {}
        embeddings = torch.zeros(0, self.loss_reid.channels, device=self.device)
        rows = torch.zeros(0, dtype=torch.long, device=self.device)
        # A target image with no pseudo box may well hold people, so it teaches no background.
        taught = [i for i, sample in enumerate(samples) if in_source or len(sample.gt_instances)]
        if not taught and not self.alignment:
            return losses, embeddings, rows

        stage = self.source_stage if in_source else None
        maps = self.extract_feat(self._stack(images, samples))
        proposals = self._training_proposals(maps, samples)
        if taught:
            own_maps, own = tuple(level[taught] for level in maps), [samples[i] for i in taught]
            detection, embeddings, rows = self.roi_head.detection_loss(
                own_maps, [proposals[i] for i in taught], own, stage
            )
            if weight := 1 if in_source else self.target_detection_weight:
                detection |= self._rpn_losses(own_maps, own)
                losses['loss_detection'] = weight * torch.stack(list(detection.values())).sum()
        if self.alignment:
            count = self.alignment.num_rois
            boxes = [own.bboxes[torch.randperm(len(own))[:count]] for own in proposals]
            described = self.roi_head.describe(maps, boxes, samples, stage)
            stride = self.roi_head.bbox_roi_extractor.featmap_strides[0]
            sizes = [[-(-side // stride) for side in sample.img_shape] for sample in samples]
            losses |= self.alignment(maps[0], sizes, *described, in_source)
        return losses, embeddings, rows


def with_own_batch_norms(module: nn.Module) -> nn.Module:
    """A twin of ``module`` that shares all weights but those of its batch norms."""
    others = (part for part in module.modules() if not isinstance(part, nn.BatchNorm2d))
    shared = {id(weight): weight for part in others for weight in part.parameters(recurse=False)}
    return copy.deepcopy(module, shared)
