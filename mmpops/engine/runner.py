"""The runner that learns domains one after another."""

import copy
import logging
from pathlib import Path
from typing import Any

import torch
from mmengine import DefaultScope, dist
from mmengine.logging import MMLogger
from mmengine.runner import Runner

from mmpops.datasets.loaders import seed_everything
from mmpops.datasets.records import Split
from mmpops.engine.assessment import Assessment
from mmpops.engine.device import place
from mmpops.engine.model_folder import ModelFolder
from mmpops.engine.preflight import run_problems, training_problems
from mmpops.engine.processes import in_main_process, join_processes
from mmpops.engine.progress import Progress, report_files
from mmpops.engine.safe_config import portable
from mmpops.engine.stage_trainer import StageTrainer
from mmpops.engine.stages import Stage, fingerprint, plan_stages
from mmpops.engine.testing import BATCH_SIZE, Tester
from mmpops.engine.unfinished import data_fingerprint, resumable
from mmpops.errors import InputError, collect, raise_problems
from mmpops.evaluation.report import percent, to_markdown
from mmpops.files import locked
from mmpops.models import ContinualDetector
from mmpops.ownership import check_replaceable
from mmpops.registry import MODELS, RUNNERS


@RUNNERS.register_module()
class ContinualRunner(Runner):
    """Pre-trains the detector, then learns each domain of the config in turn.

    After each domain it saves that domain's shard in ``<work_dir>/model`` and tests all domains
    so far. ``docs/training.md`` describes the config. ``load_from`` names a model folder: the
    base to train on, or the model to test.
    """

    detector: ContinualDetector

    def setup_env(self, env_cfg: dict) -> None:
        join_processes(self.launcher, **env_cfg.get('dist_cfg', {}))
        super().setup_env(env_cfg)

    def build_logger(self, *args: Any, **kwargs: Any) -> MMLogger:
        """MMEngine's pages of start-up details go to the log file alone."""
        logger = super().build_logger(*args, **kwargs)
        self._console_level = logger.handlers[0].level
        logger.addFilter(lambda record: not str(record.msg).startswith('Exp name'))
        logger.handlers[0].setLevel(max(logging.WARNING, self._console_level))
        return logger

    def build_model(self, model: Any) -> torch.nn.Module:
        """The model is built later, so that its faults are reported with those of the stages."""
        return torch.nn.Module()

    def wrap_model(self, model_wrapper_cfg: Any, model: Any) -> Any:
        """Each stage trains other weights, and so wraps the model itself."""
        return model

    def dump_config(self) -> None:
        """The log folder holds the config. A copy in the work directory could replace another."""

    def train(self) -> ContinualDetector:
        """Run the stages that are left, and write the report."""
        with in_main_process(lambda: locked(self.work_dir, 'another run is training there')):
            folder, progress = ModelFolder(Path(self.work_dir) / 'model'), Progress(self.work_dir)
            stages = self._start(folder, progress)
            self.call_hook('before_run')
            self._train_stages(stages, folder, progress)
            self.call_hook('after_run')
        return self.detector

    def _start(self, folder: ModelFolder, progress: Progress) -> list[Stage]:
        """Give the model its starting weights. Returns the stages, less a finished pre-training."""
        overwrite = self.cfg.get('overwrite', False)
        if (progress.settings or folder.exists()) and not (self._resume or overwrite):
            raise InputError(
                f'{self.work_dir} holds an earlier run: add --resume to continue it, '
                '--overwrite to replace it, or choose another --work-dir'
            )
        stages = self._prepare('train', 'test')
        progress.check_can_hold([stage.name for stage in stages], _test_sets(stages))
        has_base = folder.exists() and not overwrite
        if self._load_from:
            ModelFolder(self._load_from).load_as_start(self.detector)
        if has_base:
            if self._load_from and not folder.has_base_of(self.detector):
                raise InputError(f'{self.work_dir}: was begun on another base than load_from has')
            folder.load_into(self.detector)
        elif not self._load_from:
            self.detector.init_weights()
        dist.barrier()  # every process has seen the work directory as it was
        if overwrite:  # only now, when nothing stands in the way of the new run
            progress.clear()
        progress.begin(self._fingerprints(stages))
        dist.barrier()
        return [stage for stage in stages if stage.is_domain or not has_base]

    def _train_stages(self, stages: list[Stage], folder: ModelFolder, progress: Progress) -> None:
        domains = [stage for stage in stages if stage.is_domain]
        for stage in stages[: len(stages) - len(domains)]:
            StageTrainer(self, stage, progress).learn_base()
        if dist.is_main_process() and not folder.exists():
            folder.save_base(self.detector, self.cfg.model)
        for count, stage in enumerate(domains, 1):
            if stage.name not in self.detector.domain_names:
                StageTrainer(self, stage, progress).learn_domain()
                if dist.is_main_process():
                    folder.save_domain(self.detector, stage.name)
                progress.drop_tensors(f'memories-{count - 1}')
            if stage.name not in progress.scores:
                progress.scores[stage.name] = self.assessment.scores(domains[:count])
                progress.write()
                scores = progress.scores[stage.name].items()
                summary = ', '.join(f'{name} {percent(s.get("mAP"))}' for name, s in scores)
                self.logger.info(f'mAP after {stage.name}: {summary or "no test set"}')
        progress.drop_tensors('checkpoint')
        if domains:
            self._report(domains, progress.scores)

    def learn(self, folder: ModelFolder, data: dict[str, Split], replace: bool = False) -> None:
        """Add the config's one domain to a saved model, with no test and no earlier data.

        Without ``load_from``, the base is pre-trained first and the folder is made.
        ``data`` has each stage's training split, already checked. After a kill, the same call
        goes on from its last checkpoint.
        """
        *pretraining, stage = stages = self._prepare('train', given=data)
        model = self.detector
        if not pretraining:
            folder.load_base(model)
        job = fingerprint([model.base_id, self._fingerprints(stages), data_fingerprint(stages)])
        with resumable(folder.path, stage.name, job) as progress:
            self.call_hook('before_run')
            if pretraining:
                self._make_base(pretraining[0], progress)
            StageTrainer(self, stage, progress).learn_domain()
            if pretraining:
                folder.save_base(model, self.cfg.model)
            folder.save_domain(model, stage.name, replace)
            self.call_hook('after_run')

    def _make_base(self, pretraining: Stage, progress: Progress) -> None:
        """Pre-train, unless an interrupted run has."""
        kept = ModelFolder(progress.folder.parent / 'model')
        if kept.exists():
            kept.load_base(self.detector)
            return
        self.detector.init_weights()
        StageTrainer(self, pretraining, progress).learn_base()
        kept.save_base(self.detector, self.cfg.model)

    def test(self) -> dict[str, Any]:
        """Test the model folder ``load_from`` on the config's domains, and write the report."""
        if not self._load_from:
            raise InputError('there is no model to test: set load_from to a model folder')
        stages = self._prepare('test')
        for file, kind in report_files(Path(self.work_dir), _test_sets(stages)):
            check_replaceable(file, kind)
        model = self.detector
        ModelFolder(self._load_from).load_into(model)
        if absent := [stage.name for stage in stages if stage.name not in model.domain_names]:
            raise InputError(f'{self._load_from}: has not learned {", ".join(absent)}')
        stages.sort(key=lambda stage: model.domain_names.index(stage.name))

        # Without its later shards, a model is what it was after an earlier domain.
        history, all_domains = {}, model.domains
        for stage in [] if model.shared_state() else stages[:-1]:
            model.domains = all_domains[: model.domain_names.index(stage.name) + 1]
            history[stage.name] = self.assessment.scores([stage], save=False)
            model.domains = all_domains
        history[stages[-1].name] = self.assessment.scores(stages)
        return self._report(stages, history)

    def _prepare(self, *parts: str, given: dict[str, Split] | None = None) -> list[Stage]:
        """Build the model and read the data. Raises all that is wrong with either at once."""
        self.logger.handlers[0].setLevel(self._console_level)
        self.logger.info('Checking the config and the data')
        problems: list[str] = []
        training = 'train' in parts
        with DefaultScope.overwrite_default_scope('mmpops'):
            stages = plan_stages(self.cfg, parts, problems, given)
        if not training and not stages:
            problems.append('the config has no domain to test')
        if self._load_from:
            with collect(problems, 'load_from'):
                ModelFolder(self._load_from).manifest()
        with collect(problems, 'model'):
            seed_everything(self.seed)
            self.model = self.detector = place(MODELS.build(copy.deepcopy(self.cfg.model)))
            if not isinstance(self.model, ContinualDetector):
                raise TypeError('ContinualRunner needs the type PoPS, SeqNet or DAPS')
        problems += run_problems(self.cfg, stages)
        if isinstance(self.model, ContinualDetector):
            with collect(problems, 'testing'):
                self.assessment = self._build_assessment(**self.cfg.get('testing', {}))
            if training:
                has_base = self.cfg.get('pretrain') or self._load_from
                if not (has_base or self.model.trains_whole_network):
                    problems.append(
                        'the config needs a pretrain stage, or a model folder as load_from'
                    )
                sound = [s for s in stages if not any(p.startswith(f'{s.name}:') for p in problems)]
                problems += training_problems(self.model, sound)
        raise_problems(problems)
        for note in dict.fromkeys(note for stage in stages for note in stage.notes):
            self.logger.warning(note)
        return stages

    def _build_assessment(self, batch_size: int = BATCH_SIZE, **settings: Any) -> Assessment:
        model = self.detector
        tester = Tester(model, batch_size, self.cfg.get('num_workers'), model.shards_stand_alone)
        return Assessment(tester, Path(self.work_dir), visualizer=self.visualizer, **settings)

    def _fingerprints(self, stages: list[Stage]) -> dict[str, str]:
        """Of the model and of each stage. Settings that only trade memory for speed may change."""
        model = portable(self.cfg.model)
        model.update(seed=self.seed, precision=None, cache_gib=None)
        for part in (model['backbone'], model['roi_head'].get('last_stage', {})):
            part.update(with_cp=None)
        return {'the model': fingerprint(model)} | {s.name: s.fingerprint for s in stages}

    def _report(self, stages: list[Stage], history: dict) -> dict[str, Any]:
        report = self.assessment.report(stages, history)
        self.logger.info(f'Results, also in {self.work_dir}/results.md:\n{to_markdown(report)}')
        if self.assessment.show_dir:
            self.logger.info(f'The rankings are drawn in {self.assessment.show_dir}')
        return report


def _test_sets(stages: list[Stage]) -> list[str]:
    return [name for stage in stages for name in stage.test_splits]
