"""The runner that learns domains one after another."""

import copy
from collections import Counter
from pathlib import Path

from mmengine import DefaultScope, dist

from mmpops.datasets.loaders import seed_everything
from mmpops.datasets.records import Split
from mmpops.devices import place
from mmpops.engine.assessment import Assessment
from mmpops.engine.model_folder import ModelFolder
from mmpops.engine.preflight import training_problems
from mmpops.engine.progress import Progress, report_files
from mmpops.engine.settings import RunSettings, TestSettings, validated
from mmpops.engine.stage_runner import StageRunner
from mmpops.engine.stages import Stage, fingerprint, plan_stages
from mmpops.errors import InputError, collect, raise_problems
from mmpops.files import Record, locked
from mmpops.inference.processes import TorchPeers
from mmpops.inference.safe_config import portable
from mmpops.models import ContinualDetector
from mmpops.ownership import check_replaceable
from mmpops.registry import MODELS, RUNNERS
from mmpops.tables import percent


@RUNNERS.register_module()
class ContinualRunner(StageRunner):
    """Pre-trains the detector, then learns each domain of the config in turn.

    After each domain it saves that domain's shard in ``<work_dir>/model`` and tests all domains
    so far. ``docs/training.md`` describes the config. ``load_from`` names a model folder: the
    base to train on, or the model to test.
    """

    def train(self) -> ContinualDetector:
        """Run the stages that are left, and write the report."""
        with TorchPeers().holding(lambda: locked(self.work_dir, 'another run is training there')):
            folder, progress = ModelFolder(Path(self.work_dir) / 'model'), Progress(self.work_dir)
            stages = self._start(folder, progress)
            self.call_hook('before_run')
            self._train_stages(stages, folder, progress)
            self.call_hook('after_run')
        return self.detector

    def _start(self, folder: ModelFolder, progress: Progress) -> list[Stage]:
        """Give the model its starting weights. Returns the stages, less a finished pre-training."""
        overwrite = self.cfg.get('overwrite', False)
        self.refuse_earlier_run(bool(progress.settings) or folder.exists())
        stages = self.prepare('train', 'test')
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
        progress.begin(self.fingerprints(stages))
        dist.barrier()
        return [stage for stage in stages if stage.is_domain or not has_base]

    def _train_stages(self, stages: list[Stage], folder: ModelFolder, progress: Progress) -> None:
        domains = [stage for stage in stages if stage.is_domain]
        for stage in stages[: len(stages) - len(domains)]:
            self.learn_base(stage, progress)
        if dist.is_main_process() and not folder.exists():
            folder.save_base(self.detector, self.cfg.model)
        for count, stage in enumerate(domains, 1):
            if stage.name not in self.detector.domain_names:
                self.learn_domain(stage, progress)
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

    def test(self) -> Record:
        """Test the model folder ``load_from`` on the config's domains, and write the report."""
        if not self._load_from:
            raise InputError('there is no model to test: set load_from to a model folder')
        stages = self.prepare('test')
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

    def prepare(self, *parts: str, given: dict[str, Split] | None = None) -> list[Stage]:
        """Build the detector and read the data. Raises all that is wrong with either at once."""
        self.begin_checks()
        problems: list[str] = []
        with DefaultScope.overwrite_default_scope('mmpops'):
            stages = plan_stages(self.cfg, parts, problems, given)
        if not ('train' in parts or stages or problems):
            problems.append('the config has no domain to test')
        if self._load_from:
            with collect(problems, 'load_from'):
                ModelFolder(self._load_from).manifest()
        with collect(problems, 'model'):
            seed_everything(self.seed)
            self.model = self.detector = place(MODELS.build(copy.deepcopy(self.cfg.model)))
            if not isinstance(self.model, ContinualDetector):
                raise TypeError('ContinualRunner needs the type PoPS, SeqNet or DAPS')
        settings = validated(RunSettings, dict(self.cfg), problems)
        testing = validated(TestSettings, self.cfg.get('testing', {}), problems, 'testing: ')
        names = Counter(_test_sets(stages)).items()
        problems += [f'{count} test sets are named {name}' for name, count in names if count > 1]
        if isinstance(self.model, ContinualDetector) and 'train' in parts:
            if not (self.cfg.get('pretrain') or self._load_from or self.model.trains_whole_network):
                problems.append('the config needs a pretrain stage, or a model folder as load_from')
            problems += training_problems(self.model, stages)
        raise_problems(problems)
        assert settings and testing  # or there was a problem
        self.settings, self.testing = settings, testing
        self.assessment = Assessment(self.detector, testing, Path(self.work_dir), self.visualizer)
        for note in dict.fromkeys(note for stage in stages for note in stage.data.notes):
            self.logger.info(note)
        return stages

    def fingerprints(self, stages: list[Stage]) -> dict[str, str]:
        """Of the model and of each stage. Settings that only trade memory for speed may change."""
        model = portable(self.cfg.model)
        model.update(seed=self.seed, precision=None, cache_gib=None)
        for part in (model['backbone'], model['roi_head'].get('last_stage', {})):
            part.update(with_cp=None)
        return {'the model': fingerprint(model)} | {s.name: s.fingerprint for s in stages}

    def _report(self, stages: list[Stage], history: dict) -> Record:
        report = self.assessment.report(stages, history)
        self.log_report(report)
        if self.testing.show_dir:
            self.logger.info(f'The rankings are drawn in {self.testing.show_dir}')
        return report


def _test_sets(stages: list[Stage]) -> list[str]:
    return [name for stage in stages for name in stage.data.test]
