"""Tests a detector that is in memory, by the rules of ``eval`` or by those of the papers."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from mmpops.datasets.records import Split
from mmpops.evaluation.results import Results
from mmpops.evaluation.running import Known, find_in, results_of
from mmpops.inference.detector import DetectorModel, Scale
from mmpops.models import ContinualDetector
from mmpops.runtime.driver import BATCH_SIZE
from mmpops.runtime.model import Route


@dataclass
class Tester:
    """Gives its whole result in every process.

    Attributes:
        model: In any mode; it is left in evaluation mode.
        batch_size: For each process.
        remember: Do not run an image of a split again if it is routed as before. For a model
            whose learned domains never change.
        one_space: As the papers do, embed a query under its own domain alone, and compare it with
            every detection by the plain dot product.
    """

    __test__ = False  # for pytest

    model: ContinualDetector
    batch_size: int = BATCH_SIZE
    remember: bool = False
    one_space: bool = False

    def __post_init__(self) -> None:
        self._known: dict[tuple, Known] = defaultdict(dict)

    def results(
        self,
        split: Split,
        scale: Scale = None,
        domain: str | Sequence[str | None] | None = None,
        prompted: bool = True,
    ) -> Results:
        """``domain`` pins all scenes to one, or each to its own. See ``DetectorModel`` for more."""
        model = DetectorModel(self.model, scale=scale, prompted=prompted)
        pins = [domain] * len(split.scenes) if domain is None or isinstance(domain, str) else domain
        known = self._known[split, str(scale), prompted] if self.remember else None
        found = find_in(
            model, split, [Route(p) if p else None for p in pins], self.batch_size, known
        )
        if self.one_space or not prompted:
            return Results.collect(split, found)
        return results_of(model, split, found, self.batch_size)
