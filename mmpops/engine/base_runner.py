"""What the runners of mmpops share."""

import logging
import warnings
from collections.abc import Mapping

import torch
from mmengine.logging import MMLogger
from mmengine.optim import OptimWrapper
from mmengine.runner import Runner

from mmpops.engine.loop import StageTimerHook, diverged
from mmpops.engine.stages import Stage
from mmpops.errors import InputError
from mmpops.evaluation.report import to_markdown
from mmpops.files import Record
from mmpops.inference.processes import join_processes
from mmpops.visualization.visualizer import PersonSearchVisualizer


class BaseRunner(Runner):
    """An MMEngine runner that builds its model, optimiser and loop only when a stage begins."""

    optim_wrapper: OptimWrapper
    visualizer: PersonSearchVisualizer

    def setup_env(self, env_cfg: dict) -> None:
        join_processes(self.launcher, **env_cfg.get('dist_cfg', {}))
        super().setup_env(env_cfg)

    def build_logger(
        self, log_level: int | str = 'INFO', log_file: str | None = None, **kwargs: object
    ) -> MMLogger:
        """MMEngine's pages of start-up details go to the log file alone."""
        logger = super().build_logger(log_level, log_file, **kwargs)
        self._console_level = logger.handlers[0].level
        logger.addFilter(lambda record: not str(record.msg).startswith('Exp name'))
        logger.handlers[0].setLevel(max(logging.WARNING, self._console_level))
        return logger

    def register_default_hooks(self, hooks: dict | None = None) -> None:
        super().register_default_hooks({'timer': StageTimerHook(), **(hooks or {})})

    def build_model(self, model: object) -> torch.nn.Module:
        """The model is built later, so that its faults are reported with those of the stages."""
        return torch.nn.Module()

    def wrap_model(self, model_wrapper_cfg: object, model: torch.nn.Module) -> torch.nn.Module:
        """Each stage trains other weights, and so is wrapped anew."""
        return model

    def dump_config(self) -> None:
        """The log folder holds the config. A copy in the work directory could replace another."""

    def begin_checks(self) -> None:
        """From here on, the log goes to the console too."""
        self.logger.handlers[0].setLevel(self._console_level)
        self.logger.info('Checking the config and the data')

    def refuse_earlier_run(self, exists: bool) -> None:
        if exists and not (self._resume or self.cfg.get('overwrite')):
            raise InputError(
                f'{self.work_dir} holds an earlier run: add --resume to continue it, '
                '--overwrite to replace it, or choose another --work-dir'
            )

    def log_report(self, report: Record) -> None:
        self.logger.info(f'Results, also in {self.work_dir}/results.md:\n{to_markdown(report)}')

    def start_schedule(self, model: torch.nn.Module, stage: Stage, first_step: int) -> None:
        """Build the schedulers of ``optim_wrapper``, and wind them on to that step."""
        self.optim_wrapper.initialize_count_status(model, first_step, stage.num_steps)
        schedulers = self.param_schedulers = self.build_param_scheduler(stage.schedulers())
        assert isinstance(schedulers, list)  # as there is one optimiser
        with warnings.catch_warnings():
            warnings.filterwarnings('ignore', 'Detected call of `scheduler.step')
            for scheduler in schedulers * first_step:
                scheduler.step()

    def state_of(self, weights: Mapping[str, torch.Tensor], step: int) -> Record:
        """What a checkpoint holds."""
        if not all(weight.isfinite().all() for weight in self.model.parameters()):
            raise diverged('a weight is not finite', step)
        return dict(model=weights, optimizer=self.optim_wrapper.state_dict(), step=step)


def fuse_if_possible(optimizer: Record) -> None:
    """Have this config's AdamW update all weights in one kernel."""
    if optimizer['type'] == 'AdamW' and torch.__version__ >= '2.4':
        optimizer.setdefault('fused', True)
