"""Runs a model over scenes."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmcv.transforms import Resize
from mmengine import dist
from torch import Tensor

from mmpops.datasets.dataset import PersonSearchDataset
from mmpops.datasets.loaders import ordered_loader
from mmpops.datasets.records import Scene, Split
from mmpops.datasets.splitting import evenly
from mmpops.datasets.transforms import LoadImageFromFile, PackScene
from mmpops.engine.device import compile_if_worthwhile
from mmpops.evaluation.calibration import calibrate
from mmpops.evaluation.results import Results, output_of
from mmpops.models import ContinualDetector
from mmpops.models.detectors.dispatch import (
    SCENES_A_CAMERA,
    choose_domains,
    input_size,
    route_together,
)
from mmpops.progress_bar import with_progress

Scale = Sequence[int] | None
BATCH_SIZE = 8


@dataclass
class Tester:
    """Sends each image through the network once, for its detections and its queries together.

    Every method gives its whole result in every process. Where one takes a ``scale``, images
    are resized to that long and short side before they are routed, as the paper does.

    Attributes:
        model: In any mode; it is left in evaluation mode.
        batch_size: For each process.
        num_workers: By default, as many as suit the device.
        remember: Do not run an image of a test split again if it is routed as before. For a
            model whose learned domains never change.
    """

    __test__ = False  # for pytest

    model: ContinualDetector
    batch_size: int = BATCH_SIZE
    num_workers: int | None = None
    remember: bool = False

    def __post_init__(self) -> None:
        self._known: dict[Split, dict[tuple, dict]] = defaultdict(dict)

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
            if not self.remember:
                return map(output_of, self.model.predict(images, samples))
            choose_domains(self.model, images, samples, None)
            known, test = self._known[split], (str(scale), prompted)
            keys = [(*test, s.img_id, s.domain, bool(s.get('unfamiliar'))) for s in samples]
            new = [index for index, key in enumerate(keys) if key not in known]
            found = self.model.predict([images[i] for i in new], [samples[i] for i in new])
            known.update(zip((keys[index] for index in new), map(output_of, found)))
            return map(known.__getitem__, keys)

        outputs = self._map(predict, split, scale, 'Testing')
        results = Results.collect(split, outputs)
        if self.model.domains:
            results.bank_names, results.image_bank = np.unique(
                [output['domain'] for output in outputs], return_inverse=True
            )
            results.image_unfamiliar = np.array([output['unfamiliar'] for output in outputs])
            if self.model.metric and prompted and split.queries:
                self._add_other_banks(results, split, scale)
        return results

    def detect(
        self, scenes: Sequence[Scene], domain: str | None, scale: Scale = None, raw: bool = False
    ) -> list[dict]:
        """Each scene's boxes, scores and embeddings under one bank."""

        def predict(images: list, samples: list) -> Iterable[dict]:
            for sample in samples:
                sample.set_metainfo(dict(domain=domain))
            return map(output_of, self.model.predict(images, samples, raw=raw))

        return self._map(predict, _gallery(scenes), scale, 'Detecting')

    def embed(
        self,
        scenes: Sequence[Scene],
        boxes: Sequence[np.ndarray],
        domain: str,
        scale: Scale = None,
        raw: bool = False,
    ) -> list[Tensor]:
        """Under one bank, the embeddings (n, C) of each scene's ``boxes`` (n, 4)."""

        def embed(images: list, samples: list) -> Iterable[Tensor]:
            for sample in samples:
                sample.set_metainfo(dict(domain=domain))
                sample.query_boxes = torch.tensor(boxes[sample.img_id]).float().to(images[0].device)
            return (s.query_embeddings.cpu() for s in self.model.embed(images, samples, raw))

        return self._map(embed, _gallery(scenes), scale, 'Embedding')

    def describe(self, scenes: Sequence[Scene], scale: Scale = None) -> Tensor:
        """The router's features (N, C) of these scenes."""
        rows = self._map(
            lambda x, _: self.model.describe(x).cpu(), _gallery(scenes), scale, 'Reading'
        )
        return torch.stack(rows).to(self.model.device)

    def domains_by_camera(self, split: Split) -> list[str]:
        """One domain for each camera, chosen from a sample of its scenes. Returns each scene's."""
        cameras = defaultdict(list)
        for scene in split.scenes:
            cameras[scene.camera].append(scene)
        chosen = {
            camera: route_together(self.model, self.describe(evenly(scenes, SCENES_A_CAMERA)))
            for camera, scenes in cameras.items()
        }
        return [chosen[scene.camera]['domain'] for scene in split.scenes]

    def _add_other_banks(self, results: Any, split: Split, scale: Scale) -> None:
        """Embed the queries under every bank that the gallery used, each in its own space."""
        names = results.bank_names.tolist()
        by_bank = np.repeat(results.query_embeddings[:, None], len(names), 1)
        calibrations = []
        for bank, name in enumerate(names):
            own = results.image_bank[results.image_index] == bank
            prior = self.model.strangers_in(name)
            calibrations.append(calibrate(results.embeddings[own], results.image_index[own], prior))
            asked = defaultdict(list)
            for number, query in enumerate(split.queries):
                if results.image_bank[query.scene] != bank:
                    asked[query.scene].append(number)
            boxes = [
                np.array([split.queries[n].box for n in numbers]) for numbers in asked.values()
            ]
            embedded = self.embed([split.scenes[index] for index in asked], boxes, name, scale)
            for numbers, embeddings in zip(asked.values(), embedded):
                by_bank[numbers, bank] = embeddings.numpy()
        results.bank_calibration = np.stack(calibrations)
        results.query_embeddings = by_bank

    @torch.no_grad()
    def _map(self, step: Callable, split: Split, scale: Scale, label: str) -> list:
        """``step(images, samples)`` gives one output an image. Returns those of all scenes."""
        if not split.scenes:
            return []
        self.model.eval()
        compile_if_worthwhile(self.model, len(split.scenes) // dist.get_world_size())
        resize = [Resize(tuple(scale), keep_ratio=True)] if scale else []
        pipeline = [LoadImageFromFile(), *resize, PackScene()]
        dataset = PersonSearchDataset([split], test_mode=True, pipeline=pipeline)
        outputs: dict[int, Any] = {}
        for batch in with_progress(
            ordered_loader(dataset, self.batch_size, self.num_workers), label
        ):
            batch = self.model.data_preprocessor(batch)
            samples = batch['data_samples']
            outputs.update(zip((s.img_id for s in samples), step(batch['inputs'], samples)))
        for share in dist.all_gather_object(outputs):
            outputs.update(share)
        return [outputs[index] for index in range(len(split.scenes))]


def _gallery(scenes: Sequence[Scene]) -> Split:
    return Split(Path(), list(scenes))


def routing_counts(results: Any, names: Sequence[str]) -> dict[str, int]:
    """How many images went to each of these domains."""
    counts = Counter(results.bank_names[results.image_bank].tolist())
    return {name: counts[name] for name in names}


def most_shrunk(model: ContinualDetector, results: Any, sizes: np.ndarray) -> float:
    """The most times that an image of these widths and heights (I, 2) was made smaller."""
    scales = {domain.name: domain.scale for domain in model.domains}
    routed = zip(sizes.tolist(), results.bank_names[results.image_bank], results.image_unfamiliar)
    return max(
        size[0] / input_size(tuple(size), scales[name], odd)[0] for size, name, odd in routed
    )
