"""Tests the domains of a continual run, and makes its report."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from mmengine import dist

from mmpops.datasets.records import Split
from mmpops.engine.progress import write_report
from mmpops.engine.settings import TestSettings
from mmpops.engine.stages import Stage
from mmpops.engine.testing import Tester
from mmpops.evaluation import score
from mmpops.evaluation.report import Scores, summarize
from mmpops.files import Record
from mmpops.models import ContinualDetector
from mmpops.visualization.visualizer import PersonSearchVisualizer


@dataclass
class Assessment:
    """Tests as the ``testing`` settings of a config say, and writes to its work directory."""

    model: ContinualDetector
    settings: TestSettings
    work_dir: Path
    visualizer: PersonSearchVisualizer

    def __post_init__(self) -> None:
        own, remember = self.settings, self.model.shards_stand_alone
        one_space = own.one_space or bool(own.cbgm and self.model.metric is None)
        self.tester = Tester(self.model, own.batch_size, remember, one_space)

    def scores(self, stages: Sequence[Stage], save: bool = True) -> dict[str, Scores]:
        """Test these domains, without telling the model which is which."""
        scores = {}
        for stage, name, split in _test_sets(stages):
            results = self.tester.results(split, self._scale_of(stage))
            if save and dist.is_main_process():
                results.save(self.work_dir / 'results' / f'{name}.npz')
                if self.settings.show_dir:
                    folder = Path(self.settings.show_dir, name)
                    self.visualizer.save_rankings(split, results, folder, self.settings.cbgm)
            scores[name] = score(split, results, coco=self.settings.coco, cbgm=self.settings.cbgm)
            if self.model.router:
                scores[name]['routing_accuracy'] = float((results.domains == stage.name).mean())
        return scores

    def report(self, stages: Sequence[Stage], history: dict[str, dict[str, Scores]]) -> Record:
        """Write ``results.json`` and ``results.md``.

        Args:
            stages: The domains in order.
            history: The scores after each domain, or at least after the last.
        """
        final = {name: dict(scores) for name, scores in history[stages[-1].name].items()}
        has_controls = self.settings.controls and self.model.prompts and self.model.with_reid
        for stage, name, split in _test_sets(stages):
            if has_controls and split.queries:
                final[name] |= self._controls(stage, split)
        when_learned = {
            name: history[stage.name][name]
            for stage, name, _ in _test_sets(stages[:-1])
            if stage.name in history
        }
        weights = {name: split.gallery_size for _, name, split in _test_sets(stages)}
        report = dict(summarize(final, when_learned, weights), history=history)
        if dist.is_main_process():
            write_report(self.work_dir, report)
        return report

    def _scale_of(self, stage: Stage) -> Sequence[int] | None:
        return stage.settings.test_scale if self.settings.resize_first else None

    def _controls(self, stage: Stage, split: Split) -> Scores:
        def mean_ap(prompted: bool = True) -> float:
            results = self.tester.results(split, self._scale_of(stage), stage.name, prompted)
            return score(split, results, cbgm=self.settings.cbgm)['mAP']

        controls = dict(mAP_no_prompts=mean_ap(prompted=False))
        if self.model.router:
            controls['mAP_domain_given'] = mean_ap()
        return controls


def _test_sets(stages: Sequence[Stage]) -> Iterator[tuple[Stage, str, Split]]:
    return ((stage, *test_set) for stage in stages for test_set in stage.data.test.items())
