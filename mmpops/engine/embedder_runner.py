"""The runner that trains an embedder on identities."""

import copy
from dataclasses import replace
from pathlib import Path

from mmengine import DefaultScope, dist
from mmengine.model import MMDistributedDataParallel
from torch.utils.data import DataLoader, default_collate

from mmpops.datasets.crop_dataset import CropDataset, IdentitySampler
from mmpops.datasets.loaders import seed_everything, training_loader
from mmpops.devices import place
from mmpops.engine.base_runner import BaseRunner, fuse_if_possible
from mmpops.engine.embedder_stage import EmbedderStage, plan_embedder
from mmpops.engine.embedder_testing import results_on_true_boxes
from mmpops.engine.loop import StageLoop
from mmpops.engine.progress import Progress, report_files, write_report
from mmpops.engine.stages import fingerprint
from mmpops.errors import InputError, blame
from mmpops.evaluation import score
from mmpops.evaluation.report import summarize
from mmpops.files import Record, locked
from mmpops.inference.processes import TorchPeers
from mmpops.inference.safe_config import portable
from mmpops.models.embedders import CropEmbedder, IdentityLearner, load_embedder, save_embedder
from mmpops.models.embedders.files import FILE_NAME
from mmpops.ownership import check_replaceable, delete_own
from mmpops.registry import MODELS, RUNNERS


@RUNNERS.register_module()
class EmbedderRunner(BaseRunner):
    """Trains an ``IdentityLearner``, saves its embedder in the work directory, and tests that.

    ``configs/embedder/README.md`` describes the config. ``load_from`` names what ``load_embedder``
    opens: the embedder to start from, in place of the config's, or the one to test.
    """

    def train(self) -> CropEmbedder:
        with TorchPeers().holding(lambda: locked(self.work_dir, 'another run is training there')):
            file, progress = Path(self.work_dir, FILE_NAME), Progress(self.work_dir)
            self.refuse_earlier_run(bool(progress.settings) or file.exists())
            check_replaceable(file, 'weights')
            progress.check_can_hold([], [])
            stage = self._prepare('train', 'test')
            learner = self._build_learner(stage)
            dist.barrier()  # every process has seen the work directory as it was
            if self.cfg.get('overwrite'):
                progress.clear()
                dist.master_only(delete_own)(file, 'weights')
            progress.begin({'an embedder': ''})  # so that no other kind of run resumes here
            dist.barrier()
            self.call_hook('before_run')
            self._train(learner, stage, progress)
            if dist.is_main_process():
                save_embedder(learner.embedder, file)
                self.logger.info(f'The embedder is {file}')
                self._report(learner.embedder, stage)
            self.call_hook('after_run')
        return learner.embedder.eval()

    def test(self) -> Record:
        """Test the embedder ``load_from`` on the config's data, and write the report."""
        if not self._load_from:
            raise InputError('there is no embedder to test: set load_from to its file')
        for file, kind in report_files(Path(self.work_dir), []):
            check_replaceable(file, kind)
        embedder, stage = place(load_embedder(self._load_from)), self._prepare('test')
        return self._report(embedder, stage) if dist.is_main_process() else {}

    def _prepare(self, *parts: str) -> EmbedderStage:
        self.begin_checks()
        with DefaultScope.overwrite_default_scope('mmpops'):
            stage = plan_embedder(self.cfg, parts)
        for note in dict.fromkeys(stage.data.notes):
            self.logger.info(note)
        return stage

    def _build_learner(self, stage: EmbedderStage) -> IdentityLearner:
        config = dict(copy.deepcopy(self.cfg.model), num_identities=stage.data.num_identities)
        if self._load_from:
            config['embedder'] = load_embedder(self._load_from).train()
        seed_everything(self.seed)
        with blame('model'):
            learner = MODELS.build(config)
            if not isinstance(learner, IdentityLearner):
                raise TypeError('EmbedderRunner needs the type IdentityLearner')
        if not self._load_from:
            learner.embedder.backbone.init_weights()
        return place(learner)

    def _train(self, learner: IdentityLearner, stage: EmbedderStage, progress: Progress) -> None:
        """From the checkpoint, if there is one. The last one stays, and marks the run as done."""
        model = dict(portable(self.cfg.model), embedder=learner.embedder.config, precision=None)
        settings = fingerprint([model, self.seed, stage.fingerprint])
        checkpoint = progress.checkpoint_of(stage.name, settings)
        steps = range(checkpoint['step'] if checkpoint else 0, stage.num_steps)
        own, size = stage.settings, learner.embedder.input_size
        dataset = CropDataset(stage.data.train, size, own.train_pipeline)
        people = f'{len(dataset)} crops of {stage.data.num_identities} identities'
        self.logger.info(f'{people}, {len(steps)} steps')

        def loader(step: int) -> DataLoader:
            sampler = IdentitySampler(
                dataset.identities, own.shots, own.batch_size, self.seed, step
            )
            return training_loader(dataset, sampler, stage.run.num_workers, default_collate)

        def save(step: int) -> None:
            progress.save_checkpoint(
                stage.name, settings, self.state_of(learner.state_dict(), step)
            )

        self.model, minutes = learner, stage.run.checkpoint_minutes
        self._train_loop = StageLoop(self, loader, steps, self.seed, save, minutes, {})
        optimizing = copy.deepcopy(own.optim_wrapper)
        fuse_if_possible(optimizing['optimizer'])
        self.optim_wrapper = self.build_optim_wrapper(optimizing)
        self.start_schedule(learner, stage, steps.start)
        if checkpoint:
            learner.load_state_dict(checkpoint['model'])
            self.optim_wrapper.load_state_dict(checkpoint['optimizer'])
        if self.distributed:
            self.model = MMDistributedDataParallel(module=learner, broadcast_buffers=False)
        self.train_loop.run()

    def _report(self, embedder: CropEmbedder, stage: EmbedderStage) -> Record:
        scores, sizes, show_dir = {}, {}, self.cfg.get('testing', {}).get('show_dir')
        for name, split in stage.data.test.items():
            results = results_on_true_boxes(embedder, split)
            scores[name] = score(replace(split, boxes_given=True), results)
            sizes[name] = split.gallery_size
            if show_dir:
                self.visualizer.save_rankings(split, results, Path(show_dir, name))
        report = summarize(scores, {}, sizes)
        write_report(Path(self.work_dir), report)
        self.log_report(report)
        return report
