"""What the commands ``train``, ``test``, ``learn`` and ``eval`` do, as functions."""

from mmpops.apis.evaluation import evaluate
from mmpops.apis.learning import learn
from mmpops.apis.training import test, train

__all__ = ['evaluate', 'learn', 'test', 'train']
