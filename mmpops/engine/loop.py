"""The training loop of one stage."""

import math
import time
from collections.abc import Callable
from typing import Any

from mmengine import dist
from mmengine.runner import IterBasedTrainLoop
from torch.utils.data import DataLoader

from mmpops.datasets.loaders import seed_everything
from mmpops.errors import InputError


class StageLoop(IterBasedTrainLoop):
    """Each step's randomness comes from its number, so a resumed stage repeats an unbroken one.

    Args:
        runner: The ``ContinualRunner``.
        dataloader: Starts at ``steps.start``.
        steps: The steps that are left.
        seed: Of this stage.
        save: Writes a checkpoint, given the number of steps done.
        save_seconds: The time between checkpoints.
    """

    def __init__(
        self,
        runner: Any,
        dataloader: DataLoader,
        steps: range,
        seed: int,
        save: Callable[[int], None],
        save_seconds: float,
    ) -> None:
        super().__init__(runner, dataloader, steps.stop)
        self._iter = steps.start
        self.seed, self.save, self.save_seconds = seed, save, save_seconds

    def run(self) -> Any:
        runner = self.runner
        runner.call_hook('before_train')
        runner.call_hook('before_train_epoch')
        runner.model.train()
        saved_at = time.monotonic()
        while self._iter < self._max_iters:
            batch = next(self.dataloader_iterator)
            seed_everything(self.seed, self._iter, dist.get_rank(), 1)
            self.run_iter(batch)
            if not math.isfinite(runner.message_hub.get_scalar('train/loss').current()):
                raise InputError(
                    f'the loss is not finite at step {self._iter}; lower the learning rate. '
                    'Nothing from this step was saved'
                )
            between_updates = runner.optim_wrapper.should_update()
            if between_updates and time.monotonic() - saved_at >= self.save_seconds:
                self.save(self._iter)
                saved_at = time.monotonic()
        runner.call_hook('after_train_epoch')
        runner.call_hook('after_train')
        return runner.model
