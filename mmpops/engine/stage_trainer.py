"""Trains one stage with a runner's hooks and logging."""

import copy
import zlib
from typing import Any

import torch
from mmengine.model import MMDistributedDataParallel

from mmpops.datasets.dataset import PersonSearchDataset
from mmpops.datasets.loaders import StepSampler, seed_everything, training_loader
from mmpops.engine.device import compile_if_worthwhile
from mmpops.engine.fitting import fit_domain
from mmpops.engine.loop import StageLoop
from mmpops.engine.progress import Progress
from mmpops.engine.stages import Stage


class StageTrainer:
    """Gives the runner the stage's own loop, optimiser and schedulers, and runs them."""

    def __init__(self, runner: Any, stage: Stage, progress: Progress) -> None:
        self.runner, self.stage, self.progress = runner, stage, progress
        self.model = runner.detector
        self.seed = zlib.crc32(stage.name.encode(), runner.seed)

    def learn_domain(self) -> None:
        """Add the stage's domain to the model, train it, and fit its statistics."""
        model, stage, assessment = self.model, self.stage, self.runner.assessment
        if model.with_reid:
            memories = self.progress.load_tensors(f'memories-{len(model.domains)}')
            for name, value in (memories or {}).items():
                setattr(model.roi_head.loss_reid, name, value.to(model.device))
        seed_everything(self.seed)
        num_identities = sum(len(split.appearances) for split in stage.train_splits)
        model.learn_domain(stage.name, stage.test_scale, num_identities, stage.queue_size)
        self.train()
        model.requires_grad_(False)
        model.cache.clear()
        seed_everything(self.seed)
        fit_domain(assessment.tester, stage.train_splits, assessment.scale_of(stage))
        if model.with_reid:
            memories = model.roi_head.loss_reid.state_dict()
            self.progress.save_tensors(f'memories-{len(model.domains)}', memories)

    def train(self) -> None:
        """Train the weights that are not frozen, from the stage's checkpoint if it has one."""
        runner, model, stage = self.runner, self.model, self.stage
        checkpoint = self.progress.checkpoint_of(stage.name, stage.fingerprint)
        steps = range(checkpoint['step'] if checkpoint else 0, stage.num_steps)
        runner.logger.info(f'{stage.name}: {stage.num_images} images, {len(steps)} steps')

        dataset = PersonSearchDataset(stage.train_splits, pipeline=stage.train_pipeline)
        sampler = StepSampler(len(dataset), stage.batch_size, self.seed, steps.start)
        loader = training_loader(dataset, sampler, runner.cfg.get('num_workers'))
        interval = 60 * runner.cfg.get('checkpoint_minutes', 5)
        runner._train_loop = StageLoop(runner, loader, steps, self.seed, self._save, interval)
        self._build_optimizer(steps.start)
        if checkpoint:
            model.load_state_dict(checkpoint['model'], strict=False)
            runner.optim_wrapper.load_state_dict(checkpoint['optimizer'])
        compile_if_worthwhile(model, len(steps) * stage.batch_size // runner.world_size)
        if runner.distributed:
            runner.model = MMDistributedDataParallel(
                module=model, broadcast_buffers=False, find_unused_parameters=True
            )
        self._reset_log()
        runner.train_loop.run()
        runner.model = model
        self.progress.settings[stage.name] = stage.fingerprint
        self.progress.write()

    def _build_optimizer(self, first_step: int) -> None:
        runner, config = self.runner, copy.deepcopy(self.stage.optim_wrapper)
        if self.model.dtype == torch.float16:
            config['type'] = 'AmpOptimWrapper'  # for its loss scaling
        wrapper = runner.optim_wrapper = runner.build_optim_wrapper(config)
        for group in wrapper.optimizer.param_groups:
            group['params'] = [weight for weight in group['params'] if weight.requires_grad]
        wrapper.initialize_count_status(self.model, first_step, self.stage.num_steps)
        runner.param_schedulers = runner.build_param_scheduler(self.stage.schedulers())
        wrapper._global_step = first_step  # or the schedulers warn
        for _ in range(first_step):
            for scheduler in runner.param_schedulers:
                scheduler.step()

    def _reset_log(self) -> None:
        """Forget the stage before in the running means, and in the estimate of the time left."""
        self.runner.message_hub.log_scalars.clear()
        for hook in self.runner.hooks:
            if hasattr(hook, 'time_sec_tot'):
                hook.time_sec_tot = 0

    def _save(self, step: int) -> None:
        frozen = {name for name, p in self.model.named_parameters() if not p.requires_grad}
        weights = {k: v for k, v in self.model.state_dict().items() if k not in frozen}
        state = dict(model=weights, optimizer=self.runner.optim_wrapper.state_dict(), step=step)
        self.progress.save_checkpoint(self.stage.name, self.stage.fingerprint, state)
