"""Several processes: how they meet, and what they share."""

import atexit
import os
from typing import TypeVar

import torch
from mmengine import dist

from mmpops.errors import InputError, blame
from mmpops.runtime.peers import Peers

T = TypeVar('T')

_RANK_AND_SIZE = dict(
    pytorch=('RANK', 'WORLD_SIZE'),
    slurm=('SLURM_PROCID', 'SLURM_NTASKS'),
    mpi=('OMPI_COMM_WORLD_RANK', 'OMPI_COMM_WORLD_SIZE'),
)
LAUNCHERS = ('none', *_RANK_AND_SIZE)


def join_processes(launcher: str, **dist_cfg: object) -> None:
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


class TorchPeers(Peers):
    """The processes of ``torch.distributed``, or this one alone."""

    def __init__(self) -> None:
        self.rank, self.size = dist.get_dist_info()

    def gather(self, share: T) -> list[T]:
        return dist.all_gather_object(share)


def share_batch_statistics(model: torch.nn.Module) -> None:
    """Give every process the first one's batch norm statistics, so that all test one model."""
    for name, buffer in model.named_buffers():
        if name.endswith(('running_mean', 'running_var')):
            dist.broadcast(buffer)
