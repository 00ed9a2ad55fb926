"""The training loop of one stage, and the hook that keeps its log apart from the last one's."""

import time
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

from mmengine import dist
from mmengine.hooks import IterTimerHook
from mmengine.runner import IterBasedTrainLoop, Runner
from torch.utils.data import DataLoader

from mmpops.datasets.loaders import seed_everything
from mmpops.errors import InputError

if TYPE_CHECKING:
    from mmpops.engine.base_runner import BaseRunner


class StageLoop(IterBasedTrainLoop):
    """Each step's randomness comes from its number, so a resumed stage repeats an unbroken one.

    Args:
        runner: Supplies the model, the optimiser and the hooks.
        loader: Gives the batches from a step on, with the labels as they are then.
        steps: Those that are left.
        seed: Of the stage.
        save, minutes: Writes a checkpoint, given the number of steps done; and how often.
        rounds: For some steps, what renews the labels before them. It returns a line to log.
    """

    runner: 'BaseRunner'

    def __init__(
        self,
        runner: 'BaseRunner',
        loader: Callable[[int], DataLoader],
        steps: range,
        seed: int,
        save: Callable[[int], None],
        minutes: float,
        rounds: Mapping[int, Callable[[], str]],
    ) -> None:
        super().__init__(runner, loader(steps.start), steps.stop)
        self._iter, self.loader, self.seed = steps.start, loader, seed
        self.save, self.minutes, self.rounds = save, minutes, rounds

    def run(self) -> None:
        runner = self.runner
        runner.call_hook('before_train')
        runner.call_hook('before_train_epoch')
        runner.model.train()
        saved_at = time.monotonic()
        while self._iter < self._max_iters:
            self._step()
            is_due = (
                time.monotonic() - saved_at >= 60 * self.minutes or self._iter == self._max_iters
            )
            if is_due and runner.optim_wrapper.should_update():  # no gradient is half summed
                self.save(self._iter)
                saved_at = time.monotonic()
        runner.call_hook('after_train_epoch')
        runner.call_hook('after_train')

    def _step(self) -> None:
        if self._iter in self.rounds:
            self.runner.logger.info(self.rounds[self._iter]())
            self.dataloader_iterator = iter(self.loader(self._iter))  # type: ignore[assignment]
            for hook in self.runner.hooks:
                if isinstance(hook, IterTimerHook):
                    hook.t = time.time()  # so that relabelling is not timed as part of the step
        batch = next(self.dataloader_iterator)
        seed_everything(self.seed, self._iter, dist.get_rank(), 1)
        try:
            self.run_iter(batch)
        except FloatingPointError as error:
            raise diverged(str(error), self._iter + 1) from None


class StageTimerHook(IterTimerHook):
    """Starts each stage's running means, and its estimate of the time left, anew."""

    def before_train(self, runner: Runner) -> None:
        super().before_train(runner)
        self.time_sec_tot = 0
        runner.message_hub.log_scalars.clear()


def diverged(cause: str, step: int) -> InputError:
    return InputError(f'{cause} at step {step}; lower the learning rate. Nothing from it was saved')
