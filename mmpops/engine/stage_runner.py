"""An MMEngine runner that trains one stage after another, each with its own optimiser."""

import copy
import logging
import warnings
import zlib
from functools import partial

import torch
from mmengine.logging import MMLogger
from mmengine.model import MMDistributedDataParallel
from mmengine.optim import OptimWrapper
from mmengine.runner import Runner
from torch.utils.data import DataLoader

from mmpops.adaptation.self_training import SelfTraining
from mmpops.datasets.dataset import PersonSearchDataset
from mmpops.datasets.loaders import PairedSampler, StepSampler, seed_everything, training_loader
from mmpops.engine.fitting import fit_domain
from mmpops.engine.loop import StageLoop, StageTimerHook, diverged
from mmpops.engine.progress import Progress
from mmpops.engine.settings import RunSettings, TestSettings
from mmpops.engine.stages import Stage
from mmpops.inference.compiling import compile_if_worthwhile
from mmpops.inference.detector import DetectorModel
from mmpops.inference.processes import join_processes, share_batch_statistics
from mmpops.models import ContinualDetector
from mmpops.visualization.visualizer import PersonSearchVisualizer


class StageRunner(Runner):
    """The base of ``ContinualRunner``, which builds the detector and validates the settings."""

    detector: ContinualDetector
    optim_wrapper: OptimWrapper
    visualizer: PersonSearchVisualizer
    settings: RunSettings
    testing: TestSettings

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

    def learn_base(self, stage: Stage, progress: Progress) -> None:
        self.detector.learn_base(stage.data.num_identities, stage.settings.queue_size)
        self._fit(stage, progress)

    def learn_domain(self, stage: Stage, progress: Progress) -> None:
        """Add the stage's domain to the detector, train it, and fit its statistics."""
        model, own, data, teacher = self.detector, stage.settings, stage.data, None
        if model.with_reid:
            memories = progress.load_tensors(f'memories-{len(model.domains)}')
            for name, value in (memories or {}).items():
                setattr(model.loss_reid, name, value.to(model.device))
        seed_everything(self._seed_of(stage))
        settings = own.test_scale or (), data.num_identities, own.queue_size, own.labelled
        model.learn_domain(stage.name, *settings)
        viewer = DetectorModel(model, scale=own.test_scale if self.testing.resize_first else None)
        if not own.labelled:
            teacher = SelfTraining(viewer, data.train, data.sources, self.testing.batch_size)
        self._fit(stage, progress, teacher)
        model.finish_domain()
        splits = [teacher.with_identities()] if teacher else data.train
        seed_everything(self._seed_of(stage))
        fit_domain(viewer, splits, self.testing.batch_size)
        if model.with_reid:
            memories = model.loss_reid.state_dict()
            progress.save_tensors(f'memories-{len(model.domains)}', memories)

    def _fit(self, stage: Stage, progress: Progress, teacher: SelfTraining | None = None) -> None:
        """Train the weights that are not frozen, from the stage's checkpoint if it has one."""
        model, checkpoint = self.detector, progress.checkpoint_of(stage.name, stage.fingerprint)
        steps = range(checkpoint['step'] if checkpoint else 0, stage.num_steps)
        self.logger.info(f'{stage.name}: {stage.data.num_images} images, {len(steps)} steps')
        if checkpoint:
            model.load_state_dict(checkpoint['model'], strict=False)
        elif teacher:
            teacher.remember_source()
        rounds = model.labeller.rounds(stage.num_steps, stage.epoch_length) if teacher else ()
        self._train_loop = StageLoop(
            self,
            partial(self._loader, stage, teacher),
            steps,
            self._seed_of(stage),
            partial(self._save, stage, progress),
            self.settings.checkpoint_minutes,
            dict.fromkeys(rounds, teacher.relabel) if teacher else {},
        )
        self._build_optimizer(stage, steps.start)
        if checkpoint:
            self.optim_wrapper.load_state_dict(checkpoint['optimizer'])
        compile_if_worthwhile(model, len(steps) * stage.settings.batch_size // self.world_size)
        if self.distributed:
            # Of 1 x 1 kernels, whose two memory formats are the same bytes.
            warnings.filterwarnings('ignore', 'Grad strides do not match bucket view')
            self.model = MMDistributedDataParallel(
                module=model, broadcast_buffers=False, find_unused_parameters=True
            )
        self.train_loop.run()
        self.model = model
        share_batch_statistics(model)
        progress.finish(stage.name, stage.fingerprint)

    def _seed_of(self, stage: Stage) -> int:
        return zlib.crc32(stage.name.encode(), self.seed)

    def _loader(self, stage: Stage, teacher: SelfTraining | None, first_step: int) -> DataLoader:
        data, batch_size, seed = stage.data, stage.settings.batch_size, self._seed_of(stage)
        splits = [teacher.with_rows()] if teacher else data.train
        pipeline = stage.settings.train_pipeline
        dataset = PersonSearchDataset(splits, sources=data.sources, pipeline=pipeline)
        target = StepSampler(len(dataset) - data.num_source_images, batch_size, seed, first_step)
        source = StepSampler(data.num_source_images, batch_size, seed + 1, first_step)
        sampler = PairedSampler(source, target) if data.sources else target
        return training_loader(dataset, sampler, self.settings.num_workers)

    def _save(self, stage: Stage, progress: Progress, step: int) -> None:
        frozen = {name for name, p in self.detector.named_parameters() if not p.requires_grad}
        weights = {k: v for k, v in self.detector.state_dict().items() if k not in frozen}
        if not all(weight.isfinite().all() for weight in self.detector.parameters()):
            raise diverged('a weight is not finite', step)
        state = dict(model=weights, optimizer=self.optim_wrapper.state_dict(), step=step)
        progress.save_checkpoint(stage.name, stage.fingerprint, state)

    def _build_optimizer(self, stage: Stage, first_step: int) -> None:
        model, config = self.detector, copy.deepcopy(stage.settings.optim_wrapper)
        if model.dtype == torch.float16:
            config['type'] = 'AmpOptimWrapper'  # for its loss scaling
        trains_all = model.trains_whole_network and config['optimizer']['type'] == 'AdamW'
        if trains_all and torch.__version__ >= '2.4':
            config['optimizer'].setdefault('fused', True)
        wrapper = self.optim_wrapper = self.build_optim_wrapper(config)
        own_rate = stage.is_domain and stage.settings.router_lr
        routing = dict.fromkeys(model.domains[-1].signature.parameters() if own_rate else ())
        for group in wrapper.optimizer.param_groups:
            group['params'] = [w for w in group['params'] if w.requires_grad and w not in routing]
        if trained := [weight for weight in routing if weight.requires_grad]:
            wrapper.optimizer.add_param_group(dict(params=trained, lr=own_rate))
        wrapper.initialize_count_status(model, first_step, stage.num_steps)
        schedulers = self.param_schedulers = self.build_param_scheduler(stage.schedulers())
        assert isinstance(schedulers, list)  # as there is one optimiser
        with warnings.catch_warnings():
            warnings.filterwarnings('ignore', 'Detected call of `scheduler.step')
            for scheduler in schedulers * first_step:
                scheduler.step()
