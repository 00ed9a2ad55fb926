"""The one detector behind every method that prompts a frozen backbone."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import torch
from mmdet.structures import DetDataSample, SampleList
from mmengine.structures import InstanceData
from torch import Tensor, nn

from mmpops.models.backbones.swin import PromptedSwin
from mmpops.models.detectors.base import ContinualDetector
from mmpops.models.detectors.dispatch import choose_domains, resize_for
from mmpops.models.detectors.view_cache import ViewCache
from mmpops.models.layers.fast import use_fast_layers
from mmpops.models.metrics.whitened import MetricState, WhitenedMetric
from mmpops.models.prompts.base import Prompter
from mmpops.models.roi_heads.person_search_roi_head import PersonSearchRoIHead
from mmpops.models.roi_heads.reid_heads import Features
from mmpops.models.routers.scene_encoder import SceneEncoder
from mmpops.registry import MODELS


@MODELS.register_module()
class PoPS(ContinualDetector):
    """A Faster R-CNN on a frozen ``PromptedSwin``, which learns domains one after another.

    With no domain it trains its detector, the *base*. After :meth:`learn_domain` it trains that
    domain alone. At test, each image is routed to a domain, resized to that domain's scale and
    run with that domain's bank. A sample with ``prompted=False`` runs the base alone.

    Args:
        prompts: What a domain learns: a ``Prompter``.
        router: How an image's domain is chosen. Without one, it is the newest.
        scene_encoder: Makes the feature that both read.
        metric: Fits the embeddings to each domain, and puts all domains on one scale.
        cache_gib: Memory for what frozen layers make of training images.
        **kwargs: Of :class:`ContinualDetector`.
    """

    backbone: PromptedSwin
    prompts: Prompter[nn.Module]

    def __init__(
        self,
        prompts: dict,
        router: dict | None = None,
        scene_encoder: dict | None = None,
        metric: dict | None = None,
        cache_gib: float = 4,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        shape: dict[str, object] = dict(backbone=self.backbone)
        self.prompts = MODELS.build(prompts, default_args=shape)
        scene_encoder = scene_encoder or dict(type='mmpops.SceneEncoder')
        self.scene_encoder: SceneEncoder = MODELS.build(scene_encoder, default_args=shape)
        shape = dict(channels=self.scene_encoder.channels, num_blocks=len(self.backbone.blocks))
        self.router = MODELS.build(router, default_args=shape) if router else None
        self.metric = MODELS.build(metric) if metric else None
        self.cache = ViewCache(cache_gib)
        use_fast_layers(self.prompts.requires_grad_(False))

    @property
    def shards_stand_alone(self) -> bool:
        return bool(self.router) and not self.prompts.reads_scene and not self.shared_state()

    @property
    def _trains_router(self) -> bool:
        return self.router is not None and not self.router.fits_statistics

    def shared_state(self) -> dict[str, Tensor]:
        return self.prompts.state_dict(prefix='prompts.')

    def _unfreeze(self) -> None:
        """Only the new domain and the prompter's shared weights train."""
        self.requires_grad_(False)
        self.prompts.requires_grad_(True)
        self.domains[-1].bank.requires_grad_(True)
        self.domains[-1].signature.requires_grad_(self._trains_router)
        self.cache.clear()

    def finish_domain(self) -> None:
        super().finish_domain()
        self.cache.clear()

    def train(self, mode: bool = True) -> 'PoPS':
        """Once there are domains, the base stays in evaluation mode."""
        super().train(mode and not self.domains)
        for module in (self.prompts, *self.domains[-1:]):
            module.train(mode)
        self.training = mode
        return self

    def loss(self, images: list[Tensor], samples: SampleList) -> dict[str, Tensor]:  # type: ignore[override]
        """The losses of the newest domain, or of the base if there is none."""
        with torch.autocast(self.device.type, enabled=False):  # an optimiser wrapper may turn it on
            scenes, losses = self._scene_losses(images, samples) if self.domains else (None, {})
        features = self._extract(images, samples, scenes, -1 if self.domains else None)
        with self._autocast():
            levels = self._add_pyramid(features)
            proposal_cfg = self.train_cfg.get('rpn_proposal', self.test_cfg.rpn)
            truths = list(map(_as_one_class, samples))
            rpn_losses, proposals = self.rpn_head.loss_and_predict(levels, truths, proposal_cfg)
            memory = self.labeller.memory if self.self_taught else None
            reid = dict(features=features, with_reid=bool(self.domains), memory=memory)
            extra = reid if self.with_reid else {}
            roi_losses = self.roi_head.loss(levels, proposals, samples, **extra)
        return rpn_losses | roi_losses | losses

    def predict(  # type: ignore[override]
        self, images: list[Tensor], samples: SampleList, rescale: bool = True, raw: bool = False
    ) -> SampleList:
        for members, features in self._passes(images, samples, raw):
            with self._autocast():
                levels = self._add_pyramid(features)
                proposals = self.rpn_head.predict(levels, members)
                extra = dict(features=features) if self.with_reid else {}
                found = self.roi_head.predict(levels, proposals, members, rescale, **extra)
            self.add_pred_to_datasample(members, found)
        return samples

    def embed(self, images: list[Tensor], samples: SampleList, raw: bool = False) -> SampleList:
        if not isinstance(self.roi_head, PersonSearchRoIHead):
            raise TypeError('the model only detects')
        for members, features in self._passes(images, samples, raw):
            with self._autocast():
                if self.roi_head.reid_head.reads_pyramid:
                    self._add_pyramid(features)
                self.roi_head.embed_queries(features, members)
        return samples

    @torch.no_grad()
    def describe(self, images: Sequence[Tensor]) -> Tensor:
        """The scene features (B, C) of images."""
        views = [self.scene_encoder.view(image) for image in images]
        scenes = torch.empty(len(views), self.scene_encoder.channels, device=self.device)
        for group in self.data_preprocessor.groups(views):
            batch = self.data_preprocessor.stack([views[i] for i in group], self.dtype)
            sizes = [views[i].shape[1:] for i in group]
            with self._autocast():
                scenes[group] = self.scene_encoder(self.backbone, batch, sizes)
        return scenes

    def _scene_losses(
        self, images: list[Tensor], samples: SampleList
    ) -> tuple[Tensor | None, dict[str, Tensor]]:
        """The scene features, if anything reads them, and the router's and prompter's losses."""
        scenes, losses = None, dict[str, Tensor]()
        if self._trains_router or self.prompts.reads_scene:
            views = [sample.get('view') for sample in samples]
            scenes = self.cache.get(
                views, 'scene', lambda new: self.describe([images[i] for i in new])
            )
            if self.router and self._trains_router:
                losses = self.router.loss(scenes, self.domains[-1].signature)
        return scenes, losses | self.prompts.loss(scenes, [domain.bank for domain in self.domains])

    def _passes(
        self, images: list[Tensor], samples: SampleList, raw: bool = False
    ) -> Iterator[tuple[SampleList, Features]]:
        """Route and resize test images, then run the backbone on each group of them."""
        scenes = self.describe(images) if self.prompts.reads_scene else None
        chosen = choose_domains(self, images, samples, scenes)
        images = resize_for(self, chosen, images, samples)
        banks = [index if s.get('prompted', True) else None for s, index in zip(samples, chosen)]
        for group in self.data_preprocessor.groups(images, banks):
            own, members = [images[i] for i in group], [samples[i] for i in group]
            bank = banks[group[0]]
            features = self._extract(own, members, None if scenes is None else scenes[group], bank)
            if self.metric and bank is not None:
                state = None if raw else self.domains[bank].metric
                features.finish = partial(_measure, self.metric, own, state)
            yield members, features

    def _extract(
        self, images: list[Tensor], samples: SampleList, scenes: Tensor | None, domain: int | None
    ) -> Features:
        """Run the backbone with one domain's bank, or with none. The pyramid is left empty."""
        x = self._stack(images, samples)
        tunings, first = None, 0
        if domain is not None:
            with torch.autocast(self.device.type, enabled=False):
                tunings = self.prompts(scenes, [known.bank for known in self.domains], domain)
            first = (
                min(self.prompts.first_stage, *self.backbone.out_indices) if self.training else 0
            )
        with self._autocast():
            if first:
                x = self._untuned_stages(x, samples, first)
            maps = self.backbone.run(x, range(first, max(self.backbone.out_indices) + 1), tunings)
        return Features((), self.backbone, maps, tunings)

    def _add_pyramid(self, features: Features) -> tuple[Tensor]:
        features.pyramid = levels = self.neck(self.backbone.normalize(features.maps))
        return levels

    def _untuned_stages(self, batch: Tensor, samples: SampleList, count: int) -> Tensor:
        """The map after the first ``count`` stages, which is the same whenever an image recurs."""

        def compute(new: list[int]) -> Tensor:
            parts = batch[new].split(1 if self.data_preprocessor.runs_alone(batch) else len(new))
            maps = [self.backbone.run(part, range(count))[count - 1] for part in parts]
            return torch.cat([x.permute(0, 2, 3, 1) for x in maps])

        views = [sample.get('view') for sample in samples]
        return self.cache.get(views, batch.shape[2:], compute).permute(0, 3, 1, 2)


def _measure(
    metric: WhitenedMetric,
    images: list[Tensor],
    state: MetricState | None,
    index: int,
    boxes: Tensor,
    embeddings: Tensor,
) -> Tensor:
    descriptions = metric.describe(embeddings, images[index], boxes)
    return metric(descriptions, state) if state else descriptions


def _as_one_class(sample: DetDataSample) -> DetDataSample:
    """The RPN tells only objects from background."""
    boxes, labels = sample.gt_instances.bboxes, torch.zeros_like(sample.gt_instances.labels)
    truth = InstanceData(bboxes=boxes, labels=labels)
    return DetDataSample(metainfo=sample.metainfo, gt_instances=truth)
