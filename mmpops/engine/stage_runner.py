"""An MMEngine runner that trains one stage after another, each with its own optimiser."""

import copy
import warnings
import zlib
from functools import partial

import torch
from mmengine.model import MMDistributedDataParallel
from torch.utils.data import DataLoader

from mmpops.adaptation.self_training import SelfTraining
from mmpops.datasets.dataset import PersonSearchDataset
from mmpops.datasets.loaders import PairedSampler, StepSampler, seed_everything, training_loader
from mmpops.engine.base_runner import BaseRunner, fuse_if_possible
from mmpops.engine.fitting import fit_domain
from mmpops.engine.loop import StageLoop
from mmpops.engine.progress import Progress
from mmpops.engine.settings import RunSettings, TestSettings
from mmpops.engine.stages import Stage
from mmpops.inference.compiling import compile_if_worthwhile
from mmpops.inference.detector import DetectorModel
from mmpops.inference.processes import share_batch_statistics
from mmpops.models import ContinualDetector


class StageRunner(BaseRunner):
    """The base of ``ContinualRunner``, which builds the detector and validates the settings."""

    detector: ContinualDetector
    settings: RunSettings
    testing: TestSettings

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
        progress.save_checkpoint(stage.name, stage.fingerprint, self.state_of(weights, step))

    def _build_optimizer(self, stage: Stage, first_step: int) -> None:
        model, config = self.detector, copy.deepcopy(stage.settings.optim_wrapper)
        if model.dtype == torch.float16:
            config['type'] = 'AmpOptimWrapper'  # for its loss scaling
        if model.trains_whole_network:
            fuse_if_possible(config['optimizer'])
        wrapper = self.optim_wrapper = self.build_optim_wrapper(config)
        own_rate = stage.is_domain and stage.settings.router_lr
        routing = dict.fromkeys(model.domains[-1].signature.parameters() if own_rate else ())
        for group in wrapper.optimizer.param_groups:
            group['params'] = [w for w in group['params'] if w.requires_grad and w not in routing]
        if trained := [weight for weight in routing if weight.requires_grad]:
            wrapper.optimizer.add_param_group(dict(params=trained, lr=own_rate))
        self.start_schedule(model, stage, first_step)
