"""What the commands ``new``, ``learn``, ``eval``, ``train`` and ``test`` do, as functions."""

from typing import TYPE_CHECKING

from mmpops.apis.evaluation import evaluate
from mmpops.apis.learning import learn
from mmpops.two_step.making import new

if TYPE_CHECKING:
    from mmpops.apis.training import test, train

__all__ = ['evaluate', 'learn', 'new', 'test', 'train']


def __getattr__(name: str) -> object:
    """Only these two always need MMEngine."""
    if name not in ('test', 'train'):
        raise AttributeError(f'{__name__} has no attribute {name}')
    from mmpops.apis import training

    return getattr(training, name)
