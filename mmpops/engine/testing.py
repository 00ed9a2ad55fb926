"""Runs a model over the scenes of a split."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from mmcv.transforms import LoadImageFromFile, Resize
from mmengine import dist
from rich.console import Console
from rich.progress import track

from mmpops.datasets.dataset import PersonSearchDataset
from mmpops.datasets.loaders import ordered_loader
from mmpops.datasets.records import Split
from mmpops.datasets.transforms import PackScene
from mmpops.evaluation.results import Results, output_of
from mmpops.models import PoPS


@dataclass
class Tester:
    """Sends each image through the network once, for its detections and its queries together.

    Attributes:
        model: In any mode; it is left in evaluation mode.
        batch_size: For each process.
        num_workers: By default, as many as suit the device.
    """

    __test__ = False  # for pytest

    model: PoPS
    batch_size: int = 8
    num_workers: int | None = None

    def results(self, split: Split, scale: Sequence[int] | None = None, **meta: Any) -> Results:
        """The results of a test split, in every process.

        Args:
            split: The scenes and queries.
            scale: Resize before routing, as the paper does, to this long and short side.
            **meta: Steers the model: ``domain`` or ``prompted``.
        """

        def predict(images: list, samples: list) -> Iterable[dict]:
            for sample in samples:
                sample.set_metainfo(meta)
            return map(output_of, self.model.predict(images, samples))

        outputs = self._map(predict, [split], scale, 'Testing')
        results = Results.collect(split, outputs)
        if names := self.model.domain_names:
            results.bank_names = np.array(names)
            results.image_bank = np.array([names.index(output['domain']) for output in outputs])
        return results

    def scenes(self, splits: Sequence[Split], scale: Sequence[int] | None = None) -> torch.Tensor:
        """The scene features (N, C) of all images, in every process."""
        rows = self._map(
            lambda images, _: self.model.describe(images).cpu(), splits, scale, 'Reading'
        )
        return torch.stack(rows).to(self.model.device)

    @torch.no_grad()
    def _map(
        self, step: Callable, splits: Sequence[Split], scale: Sequence[int] | None, label: str
    ) -> list:
        self.model.eval()
        resize = [Resize(tuple(scale), keep_ratio=True)] if scale else []
        pipeline = [LoadImageFromFile(), *resize, PackScene()]
        dataset = PersonSearchDataset(splits, test_mode=True, pipeline=pipeline)
        loader = ordered_loader(dataset, range(len(dataset)), self.batch_size, self.num_workers)
        console = Console(stderr=True)
        silent = not (console.is_terminal and dist.is_main_process())
        outputs = {}
        for batch in track(loader, label, console=console, transient=True, disable=silent):
            batch = self.model.data_preprocessor(batch)
            samples = batch['data_samples']
            outputs.update(zip((s.img_id for s in samples), step(batch['inputs'], samples)))
        for share in dist.all_gather_object(outputs):
            outputs.update(share)
        return [outputs[index] for index in range(len(dataset))]


def routing_counts(results: Results) -> dict[str, int]:
    """How many images went to each domain."""
    if results.bank_names is None or results.image_bank is None:
        return {}
    counts = Counter(results.image_bank.tolist())
    return {name: counts[index] for index, name in enumerate(results.bank_names.tolist())}
