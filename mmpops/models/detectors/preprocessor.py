"""Resizing, normalising and padding, on the model's device."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

import torch
from mmcv import rescale_size
from mmengine.model import BaseDataPreprocessor
from torch import Tensor
from torchvision.transforms.v2.functional import resize

from mmpops.registry import MODELS


@MODELS.register_module()
class ScenePreprocessor(BaseDataPreprocessor):
    """Moves images to the device and leaves them as a list of uint8 BGR tensors (3, H, W).

    The detector calls the other methods once it knows each image's domain, and so its size.

    Args:
        mean, std: Of RGB values from 0 to 255.
        pad_size_divisor: Height and width are padded with zeros to a multiple of it.
    """

    mean: Tensor
    std: Tensor

    def __init__(
        self,
        mean: Sequence[float] = (123.675, 116.28, 103.53),
        std: Sequence[float] = (58.395, 57.12, 57.375),
        pad_size_divisor: int = 32,
    ) -> None:
        super().__init__(non_blocking=torch.cuda.is_available())
        self.pad_size_divisor = pad_size_divisor
        self.register_buffer('mean', torch.tensor(mean)[:, None, None], persistent=False)
        self.register_buffer('std', torch.tensor(std)[:, None, None], persistent=False)

    def fit(self, image: Tensor, scale: tuple[int, int]) -> Tensor:
        """Resize to a long and a short side as mmcv's ``Resize`` does with ``keep_ratio``."""
        width, height = rescale_size((image.shape[2], image.shape[1]), scale)
        return resize(image, [max(height, 1), max(width, 1)], antialias=False)

    def padded_shape(self, image: Tensor) -> tuple[int, int]:
        height, width = image.shape[1:]
        return height + -height % self.pad_size_divisor, width + -width % self.pad_size_divisor

    def stack(self, images: Sequence[Tensor], dtype: torch.dtype) -> Tensor:
        """Images to one normalised RGB batch (B, 3, H, W), in channels-last memory."""
        height, width = map(max, zip(*map(self.padded_shape, images)))
        batch = torch.zeros(len(images), height, width, 3, dtype=dtype, device=self.mean.device)
        batch = batch.permute(0, 3, 1, 2)
        for slot, image in zip(batch, images):
            planes = image.contiguous().flip(0)
            slot[:, : image.shape[1], : image.shape[2]] = (planes - self.mean).div_(self.std)
        return batch

    def groups(
        self, images: Sequence[Tensor], labels: Sequence[Hashable] | None = None
    ) -> Iterator[list[int]]:
        """Indices of images that can share a pass without affecting each other.

        Padding changes Swin's output, so a group has one padded shape, and one label. On the
        CPU every image goes alone, which keeps its maps in the cache.
        """
        members = defaultdict(list)
        for index, image in enumerate(images):
            key = index if image.is_cpu else (self.padded_shape(image), labels and labels[index])
            members[key].append(index)
        yield from members.values()
