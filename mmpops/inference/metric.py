"""The protocols as an MMEngine metric, for MMEngine's own loops."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mmengine.evaluator import BaseMetric

from mmpops.datasets.readers import read_split
from mmpops.evaluation.results import Results
from mmpops.evaluation.scoring import score
from mmpops.inference.detector import found_in
from mmpops.registry import METRICS
from mmpops.runtime.model import Found, Route


@METRICS.register_module()
class PersonSearchMetric(BaseMetric):
    """Scores the predictions for a ``PersonSearchDataset`` in test mode.

    Args:
        data, options: As the dataset has them.
        outfile: Where to save the results, for ``mmpops score``.
        protocol: Keywords of :func:`mmpops.evaluation.score`.
        **kwargs: Of ``BaseMetric``.
    """

    default_prefix = 'search'

    def __init__(
        self,
        data: str,
        options: dict | None = None,
        outfile: str | None = None,
        protocol: dict | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.split = read_split(data, 'test', **options or {})
        self.outfile, self.protocol = outfile, protocol or {}

    def process(self, data_batch: object, data_samples: Sequence[dict]) -> None:
        self.results.extend((sample['img_id'], found_in(sample)) for sample in data_samples)

    def compute_metrics(self, outputs: list[tuple[int, tuple]]) -> dict[str, float]:
        found = [Found(*own) for _, own in sorted(dict(outputs).items())]  # MMEngine unnames tuples
        results = Results.collect(self.split, [f._replace(route=Route(*f.route)) for f in found])
        if self.outfile:
            results.save(Path(self.outfile))
        return score(self.split, results, **self.protocol)
