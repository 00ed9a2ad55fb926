"""A network that turns the crop of one person into an embedding."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from mmpops.devices import PRECISIONS, compute_dtype
from mmpops.files import Record
from mmpops.registry import MODELS

_SIDES = range(32, 1025)
_MEAN, _DEVIATION = (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)  # ImageNet's, as RGB


class CropBackbone(nn.Module):
    """Standardised RGB crops (N, 3, H, W) to pooled features (N, ``width``).

    Building one must read no file: a model file chooses its arguments.
    """

    width: int

    def init_weights(self) -> None:
        """Load the weights that training starts from, if there are any."""


@MODELS.register_module()
class CropEmbedder(nn.Module):
    """A backbone, and a batch norm on its features (Luo et al.'s BNNeck).

    Args:
        backbone: The config of a :class:`CropBackbone`, such as ``CropResNet`` or ``OSNet``.
        input_size: The height and width to which a crop is stretched.
        neck: Whether there is that batch norm.
        precision: ``fp32``, ``bf16``, ``fp16``, or ``auto`` for the device's fastest.

    Attributes:
        config: Builds this network again, with random weights. It holds JSON values only.
    """

    def __init__(
        self,
        backbone: Record,
        input_size: Sequence[int] = (128, 64),
        neck: bool = True,
        precision: str = 'auto',
    ) -> None:
        super().__init__()
        if len(input_size) != 2 or not all(type(n) is int and n in _SIDES for n in input_size):
            raise ValueError(f'input_size must be two sides of 32 to 1024, not {input_size}')
        if precision not in ('auto', *PRECISIONS):
            raise ValueError(f'precision must be auto, fp32, bf16 or fp16, not {precision!r}')
        arguments = {key: value for key, value in backbone.items() if key != 'type'}
        self.backbone = _backbone_class(backbone.get('type'))(**arguments)
        self.input_size, self.precision = (input_size[0], input_size[1]), precision
        self.embedding_width = self.backbone.width
        self.neck: nn.Module = nn.Identity()
        if neck:
            self.neck = nn.BatchNorm1d(self.embedding_width)
            self.neck.bias.requires_grad_(False)  # keeps the embeddings around the origin
        self.config: Record = dict(
            type='mmpops.CropEmbedder',
            backbone={key: value for key, value in backbone.items() if key != 'init_cfg'},
            input_size=list(input_size),
            neck=neck,
        )
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def features(self, crops: Tensor, dtype: torch.dtype) -> Tensor:
        """uint8 BGR crops (N, 3, H, W) to fp32 (N, C) before the neck, computed in ``dtype``."""
        x = crops.to(self.device, non_blocking=True).flip(1).float()
        x = (x - x.new_tensor(_MEAN)[:, None, None]) / x.new_tensor(_DEVIATION)[:, None, None]
        with torch.autocast(x.device.type, dtype, enabled=dtype != torch.float32):
            return self.backbone(x.contiguous(memory_format=torch.channels_last)).float()

    def forward(self, crops: Tensor) -> Tensor:
        """:meth:`embed`, with gradients."""
        features = self.features(crops, compute_dtype(self.precision, self.device))
        return normalize(self.neck(features))

    @torch.no_grad()
    def embed(self, crops: Tensor) -> Tensor:
        """uint8 BGR crops (N, 3, H, W) of ``input_size`` to fp32 embeddings (N, C) of length 1.

        The crops may be on any device. The embeddings are on the embedder's.
        """
        if crops.dtype != torch.uint8 or crops.shape[1:] != (3, *self.input_size):
            wanted = 'uint8 (N, 3, {}, {})'.format(*self.input_size)
            raise ValueError(f'crops must be {wanted}, not {crops.dtype} {tuple(crops.shape)}')
        if not len(crops):
            return torch.zeros(0, self.embedding_width, device=self.device)
        return self(crops)


def _backbone_class(name: object) -> type[CropBackbone]:
    """Not ``MODELS.get``, which would import any dotted name that a file gives it."""
    kind = MODELS.module_dict.get(str(name).removeprefix('mmpops.'))
    if not (isinstance(kind, type) and issubclass(kind, CropBackbone)):
        raise ValueError(f'the backbone {name!r} is not a registered CropBackbone')
    return kind
