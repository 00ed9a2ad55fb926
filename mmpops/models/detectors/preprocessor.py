"""Normalising and padding, on the model's device."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

import torch
from mmengine.model import BaseDataPreprocessor
from torch import Tensor

from mmpops.registry import MODELS


@MODELS.register_module()
class ScenePreprocessor(BaseDataPreprocessor):
    """Moves images to the device and leaves them as a list of uint8 BGR tensors (3, H, W).

    The detector stacks them once it knows each image's domain, and so its size.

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

        Padding changes Swin's output, so a group has one padded shape, and one label.
        """
        members = defaultdict(list)
        for index, image in enumerate(images):
            shared = self.padded_shape(image), labels and labels[index]
            members[index if self.runs_alone(image) else shared].append(index)
        yield from members.values()

    def runs_alone(self, image: Tensor) -> bool:
        """On the CPU, one image at a time keeps its maps in the cache."""
        return image.is_cpu
