"""The one detector behind every continual method."""

from collections.abc import Hashable, Sequence
from typing import Any

import torch
from mmdet.models import TwoStageDetector
from mmdet.structures import SampleList
from torch import Tensor, nn

from mmpops.errors import InputError
from mmpops.models.detectors.domain import Domain
from mmpops.models.layers.fast import use_fast_layers
from mmpops.models.layers.precision import PRECISIONS, compute_dtype, return_fp32, take_fp32
from mmpops.models.roi_heads import FastRoIExtractor, PersonSearchRoIHead
from mmpops.models.roi_heads.reid_heads import Features
from mmpops.registry import MODELS


@MODELS.register_module()
class PoPS(TwoStageDetector):
    """A Faster R-CNN on a frozen ``PromptedSwin``, which learns domains one after another.

    With no domain it trains its detector, the *base*. After :meth:`learn_domain` it trains that
    domain alone. At test, each image is routed to a domain, resized to that domain's scale and
    run with that domain's bank. Inputs are lists of uint8 BGR images (3, H, W).

    A test sample's meta information steers this. ``domain`` pins a domain by name, and is set
    on the result. ``prompted=False`` runs the base alone. ``scale_factor`` says that a pipeline
    has already resized the image.

    Args:
        prompts: What a domain learns: a ``Prompter``.
        router: How an image's domain is chosen. Without one, it is the newest.
        scene_encoder: Makes the feature that both read.
        precision: ``auto``, ``fp32``, ``bf16`` or ``fp16``. Boxes, losses, similarities and
            memories are always fp32.
        **kwargs: Of mmdet's ``TwoStageDetector``.
    """

    def __init__(
        self,
        prompts: dict,
        router: dict | None = None,
        scene_encoder: dict | None = None,
        precision: str = 'auto',
        **kwargs: Any,
    ) -> None:
        kwargs.setdefault('data_preprocessor', dict(type='mmpops.ScenePreprocessor'))
        super().__init__(**kwargs)
        if precision != 'auto' and precision not in PRECISIONS:
            raise ValueError(f'precision must be auto, {", ".join(PRECISIONS)}, not {precision!r}')
        self.precision = precision
        shape = dict(backbone=self.backbone)
        self.prompts = MODELS.build(prompts, default_args=shape)
        scene_encoder = scene_encoder or dict(type='mmpops.SceneEncoder')
        self.scene_encoder = MODELS.build(scene_encoder, default_args=shape)
        shape = dict(channels=self.scene_encoder.channels, num_blocks=len(self.backbone.blocks))
        self.router = router and MODELS.build(router, default_args=shape)
        self.domains: Any = nn.ModuleList()
        self._training_scenes: dict[Hashable, Tensor] = {}

        self.prompts.requires_grad_(False)
        use_fast_layers(self)
        return_fp32(self.rpn_head)
        return_fp32(self.roi_head.bbox_head)
        if not isinstance(self.roi_head.bbox_roi_extractor, FastRoIExtractor):
            take_fp32(self.roi_head.bbox_roi_extractor)

    @property
    def device(self) -> torch.device:
        return self.data_preprocessor.mean.device

    @property
    def dtype(self) -> torch.dtype:
        """What the network computes in on its current device."""
        return compute_dtype(self.precision, self.device)

    @property
    def with_reid(self) -> bool:
        return isinstance(self.roi_head, PersonSearchRoIHead)

    @property
    def domain_names(self) -> list[str]:
        return [domain.name for domain in self.domains]

    def add_domain(self, name: str, scale: Sequence[int]) -> Domain:
        """Append an untrained, frozen domain."""
        if name.casefold() in map(str.casefold, self.domain_names):
            raise InputError(f'the model already has a domain named {name}')
        signature = self.router.new_signature() if self.router else nn.Module()
        domain = Domain(name, scale, self.prompts.new_bank(), signature)
        self.domains.append(domain.to(self.device).requires_grad_(False))
        return domain

    def learn_domain(
        self, name: str, scale: Sequence[int], num_identities: int, queue_size: int
    ) -> None:
        """Append a domain, and freeze all but it and the prompter's shared weights."""
        self.requires_grad_(False)
        self.prompts.requires_grad_(True)
        self.add_domain(name, scale).requires_grad_(True)
        self._training_scenes.clear()
        if self.with_reid:
            self.roi_head.loss_reid.start_domain(num_identities, queue_size)

    def train(self, mode: bool = True) -> 'PoPS':
        """Once there are domains, the base stays in evaluation mode."""
        super().train(mode and not self.domains)
        for module in (self.prompts, *self.domains[-1:]):
            module.train(mode)
        self.training = mode
        return self

    def loss(self, images: list[Tensor], samples: SampleList) -> dict[str, Tensor]:
        """The losses of the newest domain, or of the base if there is none."""
        losses: dict[str, Tensor] = {}
        scenes = None
        if self.domains:
            trains_router = self.router and not self.router.fits_statistics
            if trains_router or self.prompts.reads_scene:
                scenes = self._describe_once(images, samples)
            if trains_router:
                losses |= self.router.loss(scenes, self.domains[-1].signature)
            losses |= self.prompts.loss(scenes, [domain.bank for domain in self.domains])

        features = self._extract(images, samples, scenes, -1 if self.domains else None)
        with self._autocast():
            proposal_cfg = self.train_cfg.get('rpn_proposal', self.test_cfg.rpn)
            rpn_losses, proposals = self.rpn_head.loss_and_predict(
                features.pyramid, samples, proposal_cfg
            )
            extra = dict(features=features, with_reid=bool(self.domains)) if self.with_reid else {}
            roi_losses = self.roi_head.loss(features.pyramid, proposals, samples, **extra)
        return rpn_losses | roi_losses | losses

    def predict(
        self, images: list[Tensor], samples: SampleList, rescale: bool = True
    ) -> SampleList:
        """Set ``pred_instances`` and ``domain`` on each sample. Batch neighbours play no part."""
        scenes = self.describe(images) if self.prompts.reads_scene else None
        chosen = self._choose_domains(images, samples, scenes)
        images = [self._resize(*image) for image in zip(images, samples, chosen)]
        banks = [index if s.get('prompted', True) else None for s, index in zip(samples, chosen)]
        for group in self.data_preprocessor.groups(images, banks):
            members = [samples[i] for i in group]
            features = self._extract(
                [images[i] for i in group],
                members,
                None if scenes is None else scenes[group],
                banks[group[0]],
            )
            with self._autocast():
                proposals = self.rpn_head.predict(features.pyramid, members)
                extra = dict(features=features) if self.with_reid else {}
                found = self.roi_head.predict(
                    features.pyramid, proposals, members, rescale, **extra
                )
            self.add_pred_to_datasample(members, found)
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

    def route(self, scenes: Tensor) -> Tensor:
        """Scene features (B, C) to scores (B, domains)."""
        return self.router(scenes, [domain.signature for domain in self.domains])

    def _choose_domains(
        self, images: list[Tensor], samples: SampleList, scenes: Tensor | None
    ) -> list[int | None]:
        names = self.domain_names
        if not names:
            return [None] * len(images)
        unpinned = [i for i, sample in enumerate(samples) if sample.get('domain') is None]
        winners = [-1] * len(unpinned)
        if unpinned and self.router and len(names) > 1:
            scenes = (
                self.describe([images[i] for i in unpinned]) if scenes is None else scenes[unpinned]
            )
            winners = self.route(scenes).argmax(1).tolist()
        for index, winner in zip(unpinned, winners):
            samples[index].set_metainfo(dict(domain=names[winner]))
        if unknown := {sample.domain for sample in samples} - set(names):
            raise InputError(f'no domain named {unknown.pop()}; the model has {", ".join(names)}')
        return [names.index(sample.domain) for sample in samples]

    def _resize(self, image: Tensor, sample: Any, domain: int | None) -> Tensor:
        if 'scale_factor' in sample:
            return image
        height, width = image.shape[1:]
        if domain is not None:
            image = self.data_preprocessor.fit(image, self.domains[domain].scale)
        sample.set_metainfo(dict(scale_factor=(image.shape[2] / width, image.shape[1] / height)))
        return image

    def _extract(
        self, images: list[Tensor], samples: SampleList, scenes: Tensor | None, domain: int | None
    ) -> Features:
        """Run the backbone, with one domain's bank or none, and the neck."""
        batch = self.data_preprocessor.stack(images, self.dtype)
        for image, sample in zip(images, samples):
            padded = self.data_preprocessor.padded_shape(image)
            sample.set_metainfo(dict(img_shape=tuple(image.shape[1:]), pad_shape=padded))
        tunings = None
        if domain is not None:
            tunings = self.prompts(scenes, [known.bank for known in self.domains], domain)
        with self._autocast():
            maps = self.backbone.run(batch, range(max(self.backbone.out_indices) + 1), tunings)
            return Features(self.neck(self.backbone.normalize(maps)), self.backbone, maps, tunings)

    def _describe_once(self, images: list[Tensor], samples: SampleList) -> Tensor:
        """:meth:`describe`, remembered for each view of a training image."""
        keys = [sample.get('view') for sample in samples]
        if None in keys:
            return self.describe(images)
        known = self._training_scenes
        if new := {key: image for key, image in zip(keys, images) if key not in known}:
            known.update(zip(new, self.describe(list(new.values()))))
        return torch.stack([known[key] for key in keys])

    def _autocast(self) -> torch.autocast:
        half = self.dtype != torch.float32
        # Autocast's cache would keep weights converted under no_grad for the pass that trains.
        return torch.autocast(self.device.type, self.dtype if half else None, half, False)
