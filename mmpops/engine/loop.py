"""The training loop of one stage."""

import time
from collections.abc import Container
from typing import Any

from mmengine import dist
from mmengine.runner import IterBasedTrainLoop

from mmpops.datasets.loaders import seed_everything
from mmpops.errors import InputError

CHECKPOINT_MINUTES = 5


class StageLoop(IterBasedTrainLoop):
    """Each step's randomness comes from its number, so a resumed stage repeats an unbroken one.

    Args:
        trainer: A ``StageTrainer``, which makes the loaders and saves the checkpoints.
        steps: The steps that are left.
        rounds: The steps before which the trainer renews its labels.
    """

    def __init__(self, trainer: Any, steps: range, rounds: Container[int]) -> None:
        super().__init__(trainer.runner, trainer.loader(steps.start), steps.stop)
        self._iter, self.trainer, self.rounds = steps.start, trainer, rounds

    def run(self) -> Any:
        runner = self.runner
        runner.call_hook('before_train')
        runner.call_hook('before_train_epoch')
        runner.model.train()
        interval = 60 * runner.cfg.get('checkpoint_minutes', CHECKPOINT_MINUTES)
        saved_at = time.monotonic()
        while self._iter < self._max_iters:
            self._step()
            is_due = time.monotonic() - saved_at >= interval or self._iter == self._max_iters
            if is_due and runner.optim_wrapper.should_update():  # no gradient is half summed
                self.trainer.save(self._iter)
                saved_at = time.monotonic()
        runner.call_hook('after_train_epoch')
        runner.call_hook('after_train')
        return runner.model

    def _step(self) -> None:
        if self._iter in self.rounds:
            self.trainer.relabel()
            self.dataloader_iterator = iter(self.trainer.loader(self._iter))
        batch = next(self.dataloader_iterator)
        seed_everything(self.trainer.seed, self._iter, dist.get_rank(), 1)
        try:
            self.run_iter(batch)
        except FloatingPointError as error:
            raise diverged(str(error), self._iter + 1) from None


def diverged(cause: str, step: int) -> InputError:
    return InputError(f'{cause} at step {step}; lower the learning rate. Nothing from it was saved')
