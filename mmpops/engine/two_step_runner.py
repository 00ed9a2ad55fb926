"""The runner that makes a two-step model from a config, fits its domains and tests them."""

import copy
from pathlib import Path

from pydantic import BaseModel, ConfigDict, NonNegativeInt, TypeAdapter

from mmpops.adaptation.shards import learn_shard
from mmpops.datasets import Split, read_split
from mmpops.datasets.check import find_problems, problems_for_training
from mmpops.datasets.footage import MAX_FRAMES, sample_footage
from mmpops.datasets.readers import read_training_data
from mmpops.engine.base_runner import BaseRunner
from mmpops.engine.progress import report_files, write_report
from mmpops.errors import InputError, blame, raise_problems
from mmpops.evaluation import score
from mmpops.evaluation.report import Scores, summarize
from mmpops.evaluation.running import find_in, given_in, results_of
from mmpops.files import Record, check_domain_name, locked
from mmpops.inference.searcher import TwoStepSearcher
from mmpops.ownership import check_replaceable
from mmpops.registry import MODELS, RUNNERS
from mmpops.runtime import SearchModel, open_model
from mmpops.scratch import discard, scratch_folder
from mmpops.two_step.folder import TwoStepFolder


class _Domain(BaseModel):
    model_config = ConfigDict(extra='forbid')

    name: str
    data: str
    options: Record = {}
    labelled: bool = True
    steps: NonNegativeInt | None = None


@RUNNERS.register_module()
class TwoStepRunner(BaseRunner):
    """``configs/two_step/README.md`` describes the config."""

    def train(self) -> SearchModel:  # type: ignore[override]
        folder, domains = TwoStepFolder(Path(self.work_dir, 'model')), self._domains()
        with locked(self.work_dir, 'another run is training there'):
            self.refuse_earlier_run(folder.exists())
            tests = {own.name: self._test_split(own) for own in domains}
            if self.cfg.get('overwrite') or not folder.exists():
                with blame('model'):
                    searcher = MODELS.build(copy.deepcopy(self.cfg.model))
                    if not isinstance(searcher, TwoStepSearcher):
                        raise TypeError('TwoStepRunner needs the type TwoStepSearcher')
                folder.delete()
                folder.create(searcher.search_model, *searcher.names)
            if not folder.is_two_step:
                raise InputError(f'{folder.path}: holds a model of another kind')
            for domain in domains:
                if domain.name not in folder.manifest()['domains']:
                    self._learn(folder, domain)
            self._report(model := folder.open(), tests)
        return model

    def test(self) -> Record:
        if not self._load_from:
            raise InputError('there is no model to test: set load_from to its folder')
        tests = {own.name: self._test_split(own) for own in self._domains()}
        return self._report(open_model(self._load_from), tests)

    def _domains(self) -> list[_Domain]:
        self.begin_checks()
        if self.distributed:
            raise InputError('a two-step model is fitted by one process')
        for file, kind in report_files(Path(self.work_dir), []):
            check_replaceable(file, kind)
        with blame('domains'):
            domains = TypeAdapter(list[_Domain]).validate_python(self.cfg.domains)
        for domain in domains:
            check_domain_name(domain.name)
        return domains

    def _test_split(self, domain: _Domain) -> Split:
        split = read_split(Path(self.cfg.data_root, domain.data), 'test', **domain.options)
        raise_problems(
            find_problems(split) if split.scenes else [f'{split.source}: has no test split']
        )
        return split

    def _learn(self, folder: TwoStepFolder, domain: _Domain) -> None:
        self.logger.info(f'Learning {domain.name}')
        data, scratch = Path(self.cfg.data_root, domain.data), scratch_folder()
        try:
            split, videos = read_training_data(data, domain.labelled, **domain.options)
            if not (split.appearances or split.boxes_given):
                split = sample_footage(split, videos, MAX_FRAMES, scratch)
            raise_problems(problems_for_training(split, needs_boxes=False, takes_crops=True))
            shard = learn_shard(model := folder.open(), split, domain.name, domain.steps)
        finally:
            discard(scratch)
        folder.save_shard(domain.name, shard, model.fingerprint().base)

    def _report(self, model: SearchModel, tests: dict[str, Split]) -> Record:
        scores: dict[str, Scores] = {}
        for name, split in tests.items():
            found = (given_in if split.boxes_given else find_in)(model, split)
            results = results_of(model, split, found)
            scores[name] = score(split, results)
            scores[name]['routing_accuracy'] = float((results.domains == name).mean())
        report = summarize(scores, {}, {name: own.gallery_size for name, own in tests.items()})
        write_report(Path(self.work_dir), report)
        self.log_report(report)
        return report
