"""What the runner, the model folder and ``DetectorModel`` need of a detector."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import torch
from mmdet.models import RPNHead, StandardRoIHead, TwoStageDetector
from mmdet.structures import SampleList
from mmengine import ConfigDict, dist
from torch import Tensor, nn

from mmpops.devices import PRECISIONS, compute_dtype, in_fp32
from mmpops.errors import InputError
from mmpops.models.detectors.domain import Domain
from mmpops.models.detectors.preprocessor import ScenePreprocessor
from mmpops.models.layers.fast import use_fast_layers
from mmpops.models.losses.oim import OIMLoss
from mmpops.models.metrics.whitened import WhitenedMetric
from mmpops.models.prompts.base import Prompter
from mmpops.models.roi_heads.base import ReIDRoIHead
from mmpops.models.roi_heads.roi_extractor import FastRoIExtractor
from mmpops.models.routers.base import Router
from mmpops.registry import MODELS
from mmpops.runtime.spaces import UNFITTED

if TYPE_CHECKING:
    from mmpops.adaptation.labellers import DynamicClustering


class ContinualDetector(TwoStageDetector):
    """A two-stage detector that learns domains one after another.

    Inputs are lists of uint8 BGR images (3, H, W). A test sample's meta information steers the
    model: ``domain`` pins a domain by name, and ``scale_factor`` says that a pipeline has already
    resized the image. Routing sets ``domain`` and ``unfamiliar``.

    Args:
        labeller: Makes the boxes and identities of a domain that has no labels.
        classes: For plain detection, the categories to find in place of people.
        precision: ``auto``, ``mixed``, ``fp32``, ``bf16`` or ``fp16``. Boxes, losses,
            similarities and memories are always fp32.
        **kwargs: Of mmdet's ``TwoStageDetector``.

    Attributes:
        base_id: The fingerprint of the saved base that the model was given.
        self_taught: Whether the newest domain trains on the labeller's boxes.
    """

    TRAINING_ONLY: tuple[str, ...] = ('labeller.', 'roi_head.loss_reid.')

    data_preprocessor: ScenePreprocessor
    backbone: nn.Module
    neck: nn.Module
    rpn_head: RPNHead
    roi_head: StandardRoIHead
    train_cfg: ConfigDict
    test_cfg: ConfigDict

    def __init__(
        self,
        labeller: dict | None = None,
        classes: Sequence[str] | None = None,
        precision: str = 'auto',
        **kwargs: Any,
    ) -> None:
        kwargs.setdefault('data_preprocessor', dict(type='mmpops.ScenePreprocessor'))
        super().__init__(**kwargs)
        if precision not in (known := ('auto', 'mixed', *PRECISIONS)):
            raise ValueError(f'precision must be {", ".join(known)}, not {precision!r}')
        if classes and (self.with_reid or isinstance(classes, str)):
            raise ValueError('classes must be a list, and needs a RoI head that only detects')
        if self.roi_head.bbox_head.num_classes != (count := len(classes or ['person'])):
            raise ValueError(f'roi_head.bbox_head.num_classes must be {count}, as classes has')
        self.classes, self.precision, self.self_taught = classes, precision, False
        self.base_id: str | None = None
        self.labeller: DynamicClustering = labeller and MODELS.build(labeller)  # type: ignore[assignment]
        self.prompts: Prompter[nn.Module] | None = None
        self.router: Router | None = None
        self.metric: WhitenedMetric | None = None
        self.domains: list[Domain] = nn.ModuleList()  # type: ignore[assignment]

        use_fast_layers(self)
        # mmdet decodes boxes in the dtype of a head's outputs, and rounds them to that of the maps.
        self.rpn_head.register_forward_hook(in_fp32)
        self.roi_head.bbox_head.register_forward_hook(in_fp32)
        if not isinstance(self.roi_head.bbox_roi_extractor, FastRoIExtractor):
            self.roi_head.bbox_roi_extractor.register_forward_pre_hook(in_fp32)

    @property
    def device(self) -> torch.device:
        return self.data_preprocessor.mean.device

    @property
    def dtype(self) -> torch.dtype:
        """What the network computes in on its current device."""
        return compute_dtype(self.precision, self.device)

    @property
    def with_reid(self) -> bool:
        return isinstance(self.roi_head, ReIDRoIHead)

    @property
    def loss_reid(self) -> OIMLoss:
        if not isinstance(self.roi_head, ReIDRoIHead):
            raise TypeError('the model only detects')
        return self.roi_head.loss_reid

    @property
    def embedding_width(self) -> int:
        return 2 * self.metric.out_channels if self.metric else self.loss_reid.channels

    @property
    def domain_names(self) -> list[str]:
        return [domain.name for domain in self.domains]

    @property
    def trains_whole_network(self) -> bool:
        """Whether a domain trains every weight, and so needs no trained base."""
        return not self.prompts

    @property
    def shards_stand_alone(self) -> bool:
        """Whether an image's output depends on the base and its own domain's shard alone."""
        return False

    def base_state(self) -> dict[str, Tensor]:
        """The weights that exist before the first domain."""
        others = (*self.TRAINING_ONLY, 'domains.', 'prompts.')
        return {k: v for k, v in self.state_dict().items() if not k.startswith(others)}

    def shared_state(self) -> dict[str, Tensor]:
        """The weights that every domain trains again."""
        raise NotImplementedError

    def strangers_in(self, name: str) -> Sequence[float]:
        """The mean and spread of their similarity in a domain, as far as training has fitted it."""
        state = self.domains[self.domain_names.index(name)].metric
        return state.strangers.tolist() if state else UNFITTED

    def add_domain(self, name: str, scale: Sequence[int]) -> Domain:
        """Append an untrained, frozen domain."""
        if name.casefold() in map(str.casefold, self.domain_names):
            raise InputError(f'the model already has a domain named {name}')
        signature = self.router.new_signature() if self.router else nn.ParameterDict()
        metric = self.metric.new_state() if self.metric else None
        bank = self.prompts.new_bank() if self.prompts else nn.Module()
        domain = Domain(name, scale, bank, signature, metric)
        self.domains.append(domain.to(self.device).requires_grad_(False))
        return domain

    def learn_base(self, num_identities: int, queue_size: int) -> None:
        """Get ready for pre-training."""

    def learn_domain(
        self,
        name: str,
        scale: Sequence[int],
        num_identities: int,
        queue_size: int,
        labelled: bool = True,
    ) -> None:
        """Append a domain, and leave unfrozen only what it trains."""
        self.add_domain(name, scale)
        self.self_taught = not labelled
        if self.with_reid:
            self.loss_reid.start_domain(num_identities, queue_size)
        if self.labeller:
            self.labeller.reset()
        self._unfreeze()

    def _unfreeze(self) -> None:
        """Set up the weights that the newest domain trains."""

    def finish_domain(self) -> None:
        self.requires_grad_(False)

    def check_can_learn(self, labelled: bool, with_source: bool) -> None:
        """Raise if the model cannot learn a stage of this kind."""
        if with_source:
            raise ValueError('only DAPS trains on a source')
        if not labelled and not (self.labeller and self.with_reid):
            raise ValueError(f'{type(self).__name__} needs labels in this configuration')

    def loss(self, images: list[Tensor], samples: SampleList) -> dict[str, Tensor]:  # type: ignore[override]
        raise NotImplementedError

    def predict(  # type: ignore[override]
        self, images: list[Tensor], samples: SampleList, rescale: bool = True, raw: bool = False
    ) -> SampleList:
        """Set ``pred_instances`` and ``domain`` on each sample. Batch neighbours play no part.

        ``raw`` leaves the embeddings as they are before any metric or weighting.
        """
        raise NotImplementedError

    def embed(self, images: list[Tensor], samples: SampleList, raw: bool = False) -> SampleList:
        """Set ``query_embeddings`` from ``query_boxes``, without detecting."""
        raise NotImplementedError

    def describe(self, images: Sequence[Tensor]) -> Tensor:
        """The scene features (B, C) that the router reads."""
        raise NotImplementedError

    def route(self, scenes: Tensor) -> Tensor:
        """Scene features (B, C) to scores (B, domains)."""
        if self.router is None:
            raise TypeError('the model has no router')
        return self.router(scenes, [domain.signature for domain in self.domains])

    def parse_losses(self, losses: dict[str, Tensor]) -> tuple[Tensor, dict[str, Tensor]]:
        """Stops all processes before a loss that is not finite gives any weight a gradient."""
        total, logged = super().parse_losses(losses)
        everywhere = total.detach().clone()
        dist.all_reduce(everywhere)
        if not everywhere.isfinite():
            raise FloatingPointError('the loss is not finite')
        return total, logged

    def _stack(self, images: list[Tensor], samples: SampleList) -> Tensor:
        """The normalised batch (B, 3, H, W). Tells each sample its shape, padded and not."""
        for image, sample in zip(images, samples):
            padded = self.data_preprocessor.padded_shape(image)
            sample.set_metainfo(dict(img_shape=tuple(image.shape[1:]), pad_shape=padded))
        return self.data_preprocessor.stack(images, self.dtype)

    def _autocast(self) -> torch.autocast:
        half = self.dtype != torch.float32
        # Autocast's cache would keep weights converted under no_grad for the pass that trains.
        return torch.autocast(self.device.type, self.dtype if half else None, half, False)
