"""Feeds files to a model in batches, for evaluation, training, indexing and the inferencer."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice, pairwise
from typing import TypeVar

import numpy as np

from mmpops.progress_bar import with_progress
from mmpops.runtime.model import SearchModel

T = TypeVar('T')
R = TypeVar('R')

BATCH_SIZE = 8


def batches(items: Iterable[T], size: int = BATCH_SIZE) -> Iterator[list[T]]:
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


def read_ahead(
    read: Callable[[T], R], groups: Iterable[list[T]]
) -> Iterator[tuple[list[T], list[Future[R]]]]:
    """Each batch with its files, which threads read while the batch before is in use."""
    with ThreadPoolExecutor() as pool:
        begun = ((batch, [pool.submit(read, item) for item in batch]) for batch in groups)
        yield from (batch for batch, _ in pairwise(chain(begun, [([], [])])))


def run_over(
    model: SearchModel,
    items: Sequence[R],
    read: Callable[[R], np.ndarray],
    step: Callable[[list[int], list[np.ndarray]], Iterable[T]],
    label: str,
    batch_size: int = BATCH_SIZE,
) -> Sequence[T]:
    """The model's peers share out the ``items`` to read, and each returns the outputs of all.

    ``step`` gives an output for each of a batch's numbers and pictures.
    """
    peers, count = model.peers, len(items)
    own = list(batches(range(count), batch_size))[peers.rank :: peers.size]
    model.expect(count // peers.size)
    outputs: dict[int, T] = {}
    begun = read_ahead(lambda number: read(items[number]), own)
    for numbers, reads in with_progress(begun, label, len(own)):
        outputs.update(zip(numbers, step(numbers, [future.result() for future in reads])))
    for share in peers.gather(outputs):
        outputs.update(share)
    return [outputs[number] for number in range(count)]
