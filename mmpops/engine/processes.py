"""Several processes: how they meet, and how they keep out of each other's way."""

import atexit
import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any, TypeVar

import torch
from mmengine import dist

from mmpops.errors import InputError, blame

T = TypeVar('T')

_RANK_AND_SIZE = dict(
    pytorch=('RANK', 'WORLD_SIZE'),
    slurm=('SLURM_PROCID', 'SLURM_NTASKS'),
    mpi=('OMPI_COMM_WORLD_RANK', 'OMPI_COMM_WORLD_SIZE'),
)


def join_processes(launcher: str, **dist_cfg: Any) -> None:
    """MMEngine's launchers assume a GPU. On the CPU, processes meet over gloo."""
    if launcher == 'none' or dist.is_distributed():
        return
    if absent := [name for name in _RANK_AND_SIZE[launcher] if name not in os.environ]:
        raise InputError(f'--launcher {launcher} needs {absent[0]}, which that launcher sets')
    if torch.cuda.is_available():
        dist.init_dist(launcher, **dist_cfg)
    else:
        rank, world_size = (int(os.environ[name]) for name in _RANK_AND_SIZE[launcher])
        with blame(f'--launcher {launcher}'):
            torch.distributed.init_process_group('gloo', rank=rank, world_size=world_size)
        atexit.register(_leave)


def _leave() -> None:
    """A gloo thread that is still at work when Python shuts down aborts the process."""
    if dist.is_distributed():
        torch.distributed.destroy_process_group()


def from_main_process(compute: Callable[[], T]) -> T:
    """The first process computes. All get its result, or its complaint about the input."""
    shared: list[Any] = [None]
    if dist.is_main_process():
        try:
            shared[0] = compute()
        except InputError as error:
            shared[0] = error
    dist.broadcast_object_list(shared)
    if isinstance(shared[0], InputError):
        raise shared[0]
    return shared[0]


def share_batch_statistics(model: torch.nn.Module) -> None:
    """Give every process the first one's batch norm statistics, so that all test one model."""
    for name, buffer in model.named_buffers():
        if name.endswith(('running_mean', 'running_var')):
            dist.broadcast(buffer)


@contextmanager
def in_main_process(open_context: Callable[[], AbstractContextManager]) -> Iterator[None]:
    """The first process holds a context, such as a lock, for all."""

    def enter() -> None:
        stack.enter_context(open_context())

    with ExitStack() as stack:
        from_main_process(enter)
        yield
