"""The labelled people of some splits as crops in memory, and batches of a few crops a person."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np
import torch
from mmengine import dist
from mmengine.dataset import Compose
from torch.utils.data import Dataset

from mmpops.datasets.loaders import StepSampler
from mmpops.datasets.records import Split, identity_numbers
from mmpops.datasets.turning import read_scene
from mmpops.media.images import cut_out
from mmpops.progress_bar import with_progress
from mmpops.vectors import groups_of


def stretched(crop: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """A new picture of that height and width."""
    method = cv2.INTER_AREA if len(crop) > size[0] else cv2.INTER_LINEAR
    return cv2.resize(crop, size[::-1], interpolation=method)


class CropDataset(Dataset):
    """One item a box that has an identity. Each picture is decoded once, when this is built.

    An item has ``inputs``, a uint8 BGR tensor (3, H, W), and ``identities``, its number from 0.

    Args:
        splits: Of crops or of scenes. They share no identity.
        size: The height and width of an item.
        pipeline: Transforms of ``img`` (H, W, 3) that keep its size.
    """

    def __init__(
        self, splits: Sequence[Split], size: tuple[int, int], pipeline: Sequence[dict | Callable]
    ) -> None:
        self.size, self.pipeline, self.metainfo = size, Compose(pipeline), dict[str, object]()
        scenes = [scene for split in splits for scene in split.scenes]
        numbers = [own for split in identity_numbers(splits) for own in split]
        self.identities = np.concatenate([own[own >= 0] for own in numbers])
        self.crops: list[np.ndarray] = []
        for scene, own in with_progress(zip(scenes, numbers), 'Reading', len(scenes)):
            if len(boxes := scene.boxes[own >= 0]):
                pixels = read_scene(scene)
                crops = (cut_out(pixels, box) for box in boxes)
                self.crops += [stretched(c, size) if len(c) > size[0] else c.copy() for c in crops]

    def __len__(self) -> int:
        return len(self.crops)

    def __getitem__(self, index: int) -> dict:
        item = self.pipeline(dict(img=stretched(self.crops[index], self.size)))
        assert item, 'a transform of crops may not drop one'
        inputs = torch.from_numpy(np.ascontiguousarray(item['img'])).permute(2, 0, 1)
        return dict(inputs=inputs, identities=self.identities[index])


class IdentitySampler(StepSampler):
    """Batches made of groups, each ``shots`` crops of one identity.

    In an epoch, an identity has as many groups as its crops fill, rounded, and at least one.
    """

    def __init__(
        self, identities: np.ndarray, shots: int, batch_size: int, seed: int, first_step: int = 0
    ) -> None:
        self.members = groups_of(identities)
        self.shapes = [(max(1, round(len(own) / shots)), shots) for own in self.members]
        super().__init__(shots * sum(rows for rows, _ in self.shapes), batch_size, seed, first_step)

    def order(self, random: np.random.Generator) -> np.ndarray:
        shuffled = map(random.permutation, self.members)
        groups = np.concatenate(list(map(np.resize, shuffled, self.shapes)))
        return random.permutation(groups).ravel()

    def share(self, places: range) -> range:
        """Whole groups, since each process finds its triplets alone."""
        rank, world_size = dist.get_dist_info()
        count = len(places) // world_size
        return places[rank * count : (rank + 1) * count]
