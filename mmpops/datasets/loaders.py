"""Data loaders whose batches depend on the seed and the step alone."""

import os
import random
from collections.abc import Callable, Iterator
from typing import Protocol

import numpy as np
import torch
from mmengine import dist
from mmengine.dataset import pseudo_collate
from torch.utils.data import DataLoader, Dataset


def seed_everything(*key: int) -> None:
    """Seed Python, NumPy and torch from a tuple of numbers."""
    seed = int(np.random.SeedSequence(key).generate_state(1)[0])
    random.seed(seed)
    np.random.seed(seed)
    torch.default_generator.manual_seed(seed)
    if torch.cuda.is_initialized():
        torch.cuda.manual_seed(seed)


class StepSampler:
    """Endless batches from ``first_step`` on, reshuffled each epoch. Its length is one epoch's.

    Yields lists of (index, seed key). ``batch_size`` counts all processes.
    """

    sampler = None  # MMEngine's hooks expect a batch sampler to have one

    def __init__(self, size: int, batch_size: int, seed: int, first_step: int = 0) -> None:
        self.size, self.batch_size, self.seed, self.first_step = size, batch_size, seed, first_step

    def __len__(self) -> int:
        return -(-self.size // self.batch_size)

    def __iter__(self) -> Iterator[list[tuple[int, tuple[int, ...]]]]:
        epoch, start = divmod(self.first_step, len(self))
        while True:
            order = self.order(np.random.default_rng([self.seed, epoch]))
            for step in range(start, len(self)):
                places = range(step * self.batch_size, (step + 1) * self.batch_size)
                yield [
                    (int(order[place % self.size]), (self.seed, epoch, place))
                    for place in self.share(places)
                ]
            epoch, start = epoch + 1, 0

    def order(self, random: np.random.Generator) -> np.ndarray:
        """The indices (size,) of one epoch."""
        return random.permutation(self.size)

    def share(self, places: range) -> range:
        """This process's part of a batch."""
        rank, world_size = dist.get_dist_info()
        return places[rank::world_size]


class PairedSampler:
    """Joins each batch of a source to one of a target, whose images follow it in the dataset."""

    sampler = None

    def __init__(self, source: StepSampler, target: StepSampler) -> None:
        self.source, self.target = source, target

    def __len__(self) -> int:
        return min(len(self.source), len(self.target))

    def __iter__(self) -> Iterator[list[tuple[int, tuple[int, ...]]]]:
        for source, target in zip(self.source, self.target):
            yield source + [(index + self.source.size, key) for index, key in target]


class Items(Protocol):
    @property
    def metainfo(self) -> dict: ...

    def __len__(self) -> int: ...

    def __getitem__(self, index: int) -> dict: ...


class _Seeded(Dataset):
    """Augments each item from its own seed, whichever worker loads it."""

    def __init__(self, dataset: Items) -> None:
        self.dataset, self.metainfo = dataset, dataset.metainfo

    def __len__(self) -> int:
        return len(self.dataset)

    def __getitem__(self, draw: tuple[int, tuple[int, ...]]) -> dict:
        seed_everything(*draw[1])
        return self.dataset[draw[0]]


def training_loader(
    dataset: Items,
    sampler: StepSampler | PairedSampler,
    num_workers: int | None,
    collate: Callable = pseudo_collate,
) -> DataLoader:
    on_gpu = torch.cuda.is_available()
    if num_workers is None:  # on the CPU, the model needs every core
        num_workers = min(8, (os.cpu_count() or 1) // torch.cuda.device_count()) if on_gpu else 0
    return DataLoader(
        _Seeded(dataset),
        batch_sampler=sampler,
        num_workers=num_workers,
        collate_fn=collate,
        pin_memory=on_gpu,
    )
