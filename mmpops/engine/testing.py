"""Runs a model over the scenes of a split."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from mmcv.transforms import LoadImageFromFile, Resize
from mmengine import dist
from rich.console import Console
from rich.progress import track
from torch import Tensor

from mmpops.datasets.dataset import PersonSearchDataset
from mmpops.datasets.loaders import ordered_loader
from mmpops.datasets.records import Split
from mmpops.datasets.transforms import PackScene
from mmpops.engine.device import compile_if_worthwhile
from mmpops.evaluation.results import Results, output_of
from mmpops.models import PoPS
from mmpops.models.detectors.dispatch import choose_domains

Scale = Sequence[int] | None
_SCENES_A_CAMERA = 32


@dataclass
class Tester:
    """Sends each image through the network once, for its detections and its queries together.

    Every method gives its whole result in every process. Where one takes a ``scale``, images
    are resized to that long and short side before they are routed, as the paper does.

    Attributes:
        model: In any mode; it is left in evaluation mode.
        batch_size: For each process.
        num_workers: By default, as many as suit the device.
        known: Outputs of earlier calls. An image that is routed as before is not run again, so
            give a dict only while no bank changes.
    """

    __test__ = False  # for pytest

    model: PoPS
    batch_size: int = 8
    num_workers: int | None = None
    known: dict[tuple, dict] | None = None

    def results(
        self,
        split: Split,
        scale: Scale = None,
        domain: str | Sequence[str | None] | None = None,
        prompted: bool = True,
    ) -> Results:
        """The results of a test split.

        Args:
            split: The scenes and queries.
            scale: See above.
            domain: Pins all scenes to one domain, or each to its own.
            prompted: Whether to use the domain's bank.
        """
        pins = [domain] * len(split.scenes) if domain is None or isinstance(domain, str) else domain

        def predict(images: list, samples: list) -> Iterable[dict]:
            for sample in samples:
                sample.set_metainfo(dict(domain=pins[sample.img_id], prompted=prompted))
            if self.known is None:
                return map(output_of, self.model.predict(images, samples))
            choose_domains(self.model, images, samples, None)
            test = id(split), str(scale), prompted
            keys = [(*test, s.img_id, s.domain, bool(s.get('unfamiliar'))) for s in samples]
            new = [index for index, key in enumerate(keys) if key not in self.known]
            found = self.model.predict([images[i] for i in new], [samples[i] for i in new])
            self.known.update(zip((keys[index] for index in new), map(output_of, found)))
            return map(self.known.__getitem__, keys)

        outputs = self._map(predict, split, range(len(split.scenes)), scale, 'Testing')
        results = Results.collect(split, outputs)
        if self.model.domains:
            results.bank_names, results.image_bank = np.unique(
                [output['domain'] for output in outputs], return_inverse=True
            )
            results.image_unfamiliar = np.array([output['unfamiliar'] for output in outputs])
            if self.model.metric and prompted and split.queries:
                self._add_other_banks(results, split, scale)
        return results

    def embed_queries(
        self, split: Split, scenes: Sequence[int], domain: str, scale: Scale, raw: bool = False
    ) -> dict[int, Tensor]:
        """Under one bank, the embedding of each query in these scenes, by the query's number."""

        def embed(images: list, samples: list) -> Iterable[Tensor]:
            for sample in samples:
                sample.set_metainfo(dict(domain=domain))
            return (s.query_embeddings.cpu() for s in self.model.embed(images, samples, raw))

        rows = dict(zip(scenes, map(iter, self._map(embed, split, scenes, scale, 'Embedding'))))
        return {n: next(rows[q.scene]) for n, q in enumerate(split.queries) if q.scene in rows}

    def describe(self, split: Split, scenes: Sequence[int], scale: Scale = None) -> Tensor:
        """The router's features (N, C) of these scenes."""
        rows = self._map(lambda x, _: self.model.describe(x).cpu(), split, scenes, scale, 'Reading')
        return torch.stack(rows).to(self.model.device)

    def domains_by_camera(self, split: Split) -> list[str]:
        """One domain for each camera, chosen from a sample of its scenes. Returns each scene's."""
        cameras = defaultdict(list)
        for index, scene in enumerate(split.scenes):
            cameras[scene.camera].append(index)
        chosen = {}
        for camera, scenes in cameras.items():
            features = self.describe(split, evenly(scenes, _SCENES_A_CAMERA))
            chosen[camera] = self.model.domain_names[
                int(self.model.route(features).sum(0).argmax())
            ]
        return [chosen[scene.camera] for scene in split.scenes]

    def _add_other_banks(self, results: Any, split: Split, scale: Scale) -> None:
        """Embed the queries under every bank that the gallery used, each in its own space."""
        names = results.bank_names.tolist()
        by_bank = np.repeat(results.query_embeddings[:, None], len(names), 1)
        calibrations = []
        for bank, name in enumerate(names):
            gallery = results.embeddings[results.image_bank[results.image_index] == bank]
            state = self.model.domains[self.model.domain_names.index(name)].metric
            calibrations.append(self.model.metric.calibration_for(torch.from_numpy(gallery), state))
            scenes = sorted({q.scene for q in split.queries if results.image_bank[q.scene] != bank})
            for number, embedding in self.embed_queries(split, scenes, name, scale).items():
                by_bank[number, bank] = embedding.numpy()
        results.bank_calibration = np.stack(calibrations)
        results.query_embeddings = by_bank

    @torch.no_grad()
    def _map(
        self, step: Callable, split: Split, scenes: Sequence[int], scale: Scale, label: str
    ) -> list:
        """``step(images, samples)`` gives one output an image. Returns those of ``scenes``."""
        if not scenes:
            return []
        self.model.eval()
        compile_if_worthwhile(self.model, len(scenes) // dist.get_world_size())
        resize = [Resize(tuple(scale), keep_ratio=True)] if scale else []
        pipeline = [LoadImageFromFile(), *resize, PackScene()]
        dataset = PersonSearchDataset([split], test_mode=True, pipeline=pipeline)
        loader = ordered_loader(dataset, scenes, self.batch_size, self.num_workers)
        console = Console(stderr=True)
        silent = not (console.is_terminal and dist.is_main_process())
        outputs: dict[int, Any] = {}
        for batch in track(loader, label, console=console, transient=True, disable=silent):
            batch = self.model.data_preprocessor(batch)
            samples = batch['data_samples']
            outputs.update(zip((s.img_id for s in samples), step(batch['inputs'], samples)))
        for share in dist.all_gather_object(outputs):
            outputs.update(share)
        return [outputs[index] for index in scenes]


def evenly(items: Sequence[int], count: int) -> list[int]:
    """At most ``count`` of ``items``, evenly spread."""
    count = min(count, len(items))
    return [items[step * len(items) // count] for step in range(count)]


def routing_counts(results: Any, names: Sequence[str]) -> dict[str, int]:
    """How many images went to each of these domains."""
    counts = Counter(results.bank_names[results.image_bank].tolist())
    return {name: counts[name] for name in names}
