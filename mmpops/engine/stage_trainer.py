"""Trains one stage with a runner's hooks and logging."""

import copy
import time
import warnings
import zlib
from typing import Any

import torch
from mmengine.hooks import IterTimerHook
from mmengine.model import MMDistributedDataParallel
from torch.utils.data import DataLoader

from mmpops.datasets.dataset import PersonSearchDataset
from mmpops.datasets.loaders import PairedSampler, StepSampler, seed_everything, training_loader
from mmpops.engine.device import compile_if_worthwhile
from mmpops.engine.fitting import fit_domain
from mmpops.engine.loop import StageLoop, diverged
from mmpops.engine.processes import share_batch_statistics
from mmpops.engine.progress import Progress
from mmpops.engine.self_training import SelfTraining
from mmpops.engine.stages import Stage


class StageTrainer:
    """Gives the runner the stage's own loop, optimiser and schedulers, and runs them."""

    def __init__(self, runner: Any, stage: Stage, progress: Progress) -> None:
        self.runner, self.stage, self.progress = runner, stage, progress
        self.model = runner.detector
        self.seed = zlib.crc32(stage.name.encode(), runner.seed)
        self.teacher: Any = None

    def learn_base(self) -> None:
        self.model.learn_base(self.stage.num_identities, self.stage.queue_size)
        self._train()

    def learn_domain(self) -> None:
        """Add the stage's domain to the model, train it, and fit its statistics."""
        model, stage, assessment = self.model, self.stage, self.runner.assessment
        if model.with_reid:
            memories = self.progress.load_tensors(f'memories-{len(model.domains)}')
            for name, value in (memories or {}).items():
                setattr(model.roi_head.loss_reid, name, value.to(model.device))
        seed_everything(self.seed)
        settings = stage.test_scale, stage.num_identities, stage.queue_size, stage.labelled
        model.learn_domain(stage.name, *settings)
        tester, scale = assessment.tester, assessment.scale_of(stage)
        if not stage.labelled:
            self.teacher = SelfTraining(tester, stage, scale, self.runner.logger)
        self._train()
        model.finish_domain()
        splits = [self.teacher.with_identities()] if self.teacher else stage.train_splits
        seed_everything(self.seed)
        fit_domain(tester, splits, scale)
        if model.with_reid:
            memories = model.roi_head.loss_reid.state_dict()
            self.progress.save_tensors(f'memories-{len(model.domains)}', memories)

    def loader(self, first_step: int) -> DataLoader:
        """The batches from that step on, with the labels as they are now."""
        stage = self.stage
        splits = [self.teacher.with_rows()] if self.teacher else stage.train_splits
        dataset = PersonSearchDataset(
            splits, sources=stage.source_splits, pipeline=stage.train_pipeline
        )
        size = len(dataset) - stage.num_source_images
        sampler: Any = StepSampler(size, stage.batch_size, self.seed, first_step)
        if count := stage.num_source_images:
            source = StepSampler(count, stage.batch_size, self.seed + 1, first_step)
            sampler = PairedSampler(source, sampler)
        return training_loader(dataset, sampler, self.runner.cfg.get('num_workers'))

    def relabel(self) -> None:
        """Renew the labels. Their time is left out of the estimate of the time left."""
        self.teacher.relabel()
        for timer in self._timers():
            timer.t = time.time()

    def save(self, step: int) -> None:
        """Write the checkpoint, given the number of steps done."""
        frozen = {name for name, p in self.model.named_parameters() if not p.requires_grad}
        weights = {k: v for k, v in self.model.state_dict().items() if k not in frozen}
        if not all(weight.isfinite().all() for weight in self.model.parameters()):
            raise diverged('a weight is not finite', step)
        state = dict(model=weights, optimizer=self.runner.optim_wrapper.state_dict(), step=step)
        self.progress.save_checkpoint(self.stage.name, self.stage.fingerprint, state)

    def _train(self) -> None:
        """Train the weights that are not frozen, from the stage's checkpoint if it has one."""
        runner, model, stage = self.runner, self.model, self.stage
        checkpoint = self.progress.checkpoint_of(stage.name, stage.fingerprint)
        steps = range(checkpoint['step'] if checkpoint else 0, stage.num_steps)
        runner.logger.info(f'{stage.name}: {stage.num_images} images, {len(steps)} steps')

        if checkpoint:
            model.load_state_dict(checkpoint['model'], strict=False)
        elif self.teacher:
            self.teacher.remember_source()
        runner._train_loop = StageLoop(self, steps, self.teacher.rounds if self.teacher else ())
        self._build_optimizer(steps.start)
        if checkpoint:
            runner.optim_wrapper.load_state_dict(checkpoint['optimizer'])
        compile_if_worthwhile(model, len(steps) * stage.batch_size // runner.world_size)
        if runner.distributed:
            # Of 1 x 1 kernels, whose two memory formats are the same bytes.
            warnings.filterwarnings('ignore', 'Grad strides do not match bucket view')
            runner.model = MMDistributedDataParallel(
                module=model, broadcast_buffers=False, find_unused_parameters=True
            )
        self._reset_log()
        runner.train_loop.run()
        runner.model = model
        share_batch_statistics(model)
        self.progress.settings[stage.name] = stage.fingerprint
        self.progress.write()

    def _build_optimizer(self, first_step: int) -> None:
        runner, config = self.runner, copy.deepcopy(self.stage.optim_wrapper)
        if self.model.dtype == torch.float16:
            config['type'] = 'AmpOptimWrapper'  # for its loss scaling
        trains_all = self.model.trains_whole_network and config['optimizer']['type'] == 'AdamW'
        if trains_all and torch.__version__ >= '2.4':
            config['optimizer'].setdefault('fused', True)
        wrapper = runner.optim_wrapper = runner.build_optim_wrapper(config)
        own_rate = self.stage.router_lr and self.stage.is_domain
        routing = dict.fromkeys(self.model.domains[-1].signature.parameters() if own_rate else ())
        for group in wrapper.optimizer.param_groups:
            group['params'] = [w for w in group['params'] if w.requires_grad and w not in routing]
        if trained := [weight for weight in routing if weight.requires_grad]:
            wrapper.optimizer.add_param_group(dict(params=trained, lr=self.stage.router_lr))
        wrapper.initialize_count_status(self.model, first_step, self.stage.num_steps)
        runner.param_schedulers = runner.build_param_scheduler(self.stage.schedulers())
        wrapper._global_step = first_step  # or the schedulers warn
        for _ in range(first_step):
            for scheduler in runner.param_schedulers:
                scheduler.step()

    def _reset_log(self) -> None:
        """Forget the stage before in the running means, and in the estimate of the time left."""
        self.runner.message_hub.log_scalars.clear()
        for timer in self._timers():
            timer.time_sec_tot = 0

    def _timers(self) -> list[IterTimerHook]:
        return [hook for hook in self.runner.hooks if isinstance(hook, IterTimerHook)]
