"""Tests the domains of a continual run, and makes its report."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mmengine import dist

from mmpops.datasets.records import Split
from mmpops.engine.stages import Stage
from mmpops.engine.testing import Tester, routing_counts
from mmpops.evaluation import score
from mmpops.evaluation.report import Scores, summarize, to_markdown
from mmpops.files import write_bytes, write_json


@dataclass
class Assessment:
    """The ``testing`` settings of a config, and the tests that they describe.

    Attributes:
        tester: Runs the model.
        work_dir: Receives the results.
        resize_first: Resize a domain's images to its ``test_scale`` before they are routed.
            This is the paper's protocol, in which the size of an image hints at its domain.
        controls: At the end, also test with the true domain given, and with no prompts.
        cbgm: k1 and k2 of SeqNet's matching by context.
        coco: Add pycocotools' box AP.
        show_dir: Receives pictures of each test set's rankings.
        visualizer: Draws them.
    """

    tester: Tester
    work_dir: Path
    resize_first: bool = False
    controls: bool = True
    cbgm: Sequence[int] | None = None
    coco: bool = False
    show_dir: str | None = None
    visualizer: Any = None

    def scores(self, stages: Sequence[Stage], save: bool = True) -> dict[str, Scores]:
        """Test these domains, without telling the model which is which."""
        scores = {}
        for stage, name, split in _test_sets(stages):
            results = self.tester.results(split, self.scale_of(stage))
            if save and dist.is_main_process():
                results.save(self.work_dir / 'results' / f'{name}.npz')
                if self.show_dir:
                    folder = Path(self.show_dir, name)
                    self.visualizer.save_rankings(split, results, folder, self.cbgm)
            scores[name] = score(split, results, coco=self.coco, cbgm=self.cbgm)
            if self.tester.model.router:
                right = routing_counts(results, [stage.name])[stage.name]
                scores[name]['routing_accuracy'] = right / len(split.scenes)
        return scores

    def report(
        self, stages: Sequence[Stage], history: dict[str, dict[str, Scores]]
    ) -> dict[str, Any]:
        """Write ``results.json`` and ``results.md``.

        Args:
            stages: The domains in order.
            history: The scores after each domain, or at least after the last.
        """
        model = self.tester.model
        final = {name: dict(scores) for name, scores in history[stages[-1].name].items()}
        for stage, name, split in _test_sets(stages):
            if self.controls and split.queries and model.prompts and model.with_reid:
                final[name] |= self._controls(stage, split)
        when_learned = {
            name: history[stage.name][name]
            for stage, name, _ in _test_sets(stages[:-1])
            if stage.name in history
        }
        weights = {name: split.gallery_size for _, name, split in _test_sets(stages)}
        report = dict(summarize(final, when_learned, weights), history=history)
        if dist.is_main_process():
            write_json(self.work_dir / 'results.json', report)
            write_bytes(self.work_dir / 'results.md', f'{to_markdown(report)}\n'.encode())
        return report

    def scale_of(self, stage: Stage) -> Sequence[int] | None:
        return stage.test_scale if self.resize_first else None

    def _controls(self, stage: Stage, split: Split) -> Scores:
        def mean_ap(**meta: Any) -> float:
            results = self.tester.results(split, self.scale_of(stage), domain=stage.name, **meta)
            return score(split, results, cbgm=self.cbgm)['mAP']

        controls = dict(mAP_no_prompts=mean_ap(prompted=False))
        if self.tester.model.router:
            controls['mAP_domain_given'] = mean_ap()
        return controls


def _test_sets(stages: Sequence[Stage]) -> Iterator[tuple[Stage, str, Split]]:
    return ((stage, *test_set) for stage in stages for test_set in stage.test_splits.items())
