"""A model's output on a test split, and its file, RESULTS.npz."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path

import numpy as np

from mmpops.datasets.records import Split
from mmpops.errors import InputError, blame
from mmpops.files import replacing
from mmpops.runtime.model import Found

FORMAT_VERSION = 1


@dataclass
class Results:
    """D detections in I images, and Q queries in the protocol's order.

    Attributes:
        image_names: (I,).
        image_index: (D,) the image of each detection.
        boxes: (D, 4) corners in original pixels.
        scores: (D,).
        embeddings: (D, C). Similarity is their dot product with a query's.
        query_embeddings: (Q, C), or (Q, banks, C) where each bank has its own space.
        image_bank: (I,) the bank that each image went through.
        bank_names: (banks,). A domain has two if only some of its images are unfamiliar.
        image_unfamiliar: (I,) true for an image that is unlike every learned domain.
        bank_calibration: (banks, 2) a factor and an offset for each bank's similarities.
        labels, class_names: (D,) and (K,), for plain detection of several classes.
    """

    image_names: np.ndarray
    image_index: np.ndarray
    boxes: np.ndarray
    scores: np.ndarray
    embeddings: np.ndarray
    query_embeddings: np.ndarray
    image_bank: np.ndarray | None = None
    bank_names: np.ndarray | None = None
    image_unfamiliar: np.ndarray | None = None
    bank_calibration: np.ndarray | None = None
    labels: np.ndarray | None = None
    class_names: np.ndarray | None = None

    def __post_init__(self) -> None:
        if self.embeddings.ndim != 2:
            raise ValueError(f'embeddings must be detections x width, not {self.embeddings.shape}')
        (count, width), images = self.embeddings.shape, len(self.image_names)
        by_bank = self.query_embeddings.ndim == 3
        shapes = dict(
            image_names=(images,), image_index=(count,), boxes=(count, 4), scores=(count,)
        )
        shapes['query_embeddings'] = (*self.query_embeddings.shape[: 1 + by_bank], width)
        limits = dict(image_index=images)
        if self.class_names is not None:
            shapes['labels'], limits['labels'] = (count,), len(self.class_names)
        if by_bank:
            banks = self.query_embeddings.shape[1]
            shapes['image_bank'], limits['image_bank'] = (images,), banks
            if self.bank_calibration is not None:
                shapes['bank_calibration'] = (banks, 2)
        for name, shape in shapes.items():
            if (actual := getattr(getattr(self, name), 'shape', 'missing')) != shape:
                raise ValueError(f'{name} must have the shape {shape}, but is {actual}')
        for name, limit in limits.items():
            index = getattr(self, name)
            if index.size and (
                index.dtype.kind not in 'iu' or not 0 <= index.min() <= index.max() < limit
            ):
                raise ValueError(f'{name} must hold integers from 0 to {limit - 1}')
        for name in ('boxes', 'scores', 'embeddings', 'query_embeddings'):
            values = getattr(self, name)
            if values.size and not np.isfinite([values.min(), values.max()]).all():
                raise ValueError(f'{name} holds values that are not finite')

    @classmethod
    def load(cls, path: str | Path) -> 'Results':
        with blame(path), open(path, 'rb') as file, np.lib.npyio.NpzFile(file) as arrays:
            if arrays.get('format_version', FORMAT_VERSION) > FORMAT_VERSION:
                raise ValueError('was written by a newer mmpops; upgrade to read it')
            wanted = [f.name for f in fields(cls) if f.default is not None or f.name in arrays]
            return cls(**{name: arrays[name] for name in wanted})

    @property
    def box_classes(self) -> np.ndarray:
        """(D,) ``labels``, or zeros where all boxes are people."""
        return np.zeros(len(self.scores), int) if self.labels is None else self.labels

    def save(self, path: Path) -> None:
        arrays = {name: value for name, value in vars(self).items() if value is not None}
        with replacing(path) as partial, partial.open('wb') as file:
            np.savez(file, format_version=FORMAT_VERSION, **arrays)

    @classmethod
    def collect(cls, split: Split, found: Sequence[Found]) -> 'Results':
        """Join what was found in each scene. Each query keeps the embedding of its own scene."""
        boxes, scores, labels, embeddings = map(np.concatenate, zip(*(own[:4] for own in found)))
        queries = np.zeros((len(split.queries), embeddings.shape[1]), np.float32)
        pending = [iter(own.asked) for own in found]
        for row, query in zip(queries, split.queries if queries.size else ()):  # or it only detects
            row[:] = next(pending[query.scene])
        names = np.array([scene.name for scene in split.scenes])
        index = np.repeat(np.arange(len(found)), [len(own.scores) for own in found])
        results = cls(names, index, boxes, scores, embeddings, queries)
        if split.classes:
            results.labels, results.class_names = labels, np.array(split.classes)
        if (routes := sorted({own.route for own in found}))[0].domain:
            results.bank_names = np.array([route.domain for route in routes])
            results.image_bank = np.array([routes.index(own.route) for own in found])
            results.image_unfamiliar = np.array([own.route.unfamiliar for own in found])
        return results

    @property
    def domains(self) -> np.ndarray:
        """(I,) the domain that each image went through, or none if that is not known."""
        if self.bank_names is None or self.image_bank is None:
            return np.zeros(0, str)
        return self.bank_names[self.image_bank]

    def matched_to(self, split: Split, score_threshold: float) -> 'Results':
        """The confident detections, with images numbered and ordered as the split's scenes."""
        if len(self.query_embeddings) != len(split.queries):
            raise InputError(
                f'the results have {len(self.query_embeddings)} queries, '
                f'but {split.source} has {len(split.queries)}'
            )
        index = {name: row for row, name in enumerate(self.image_names.astype(str).tolist())}
        if len(index) < len(self.image_names):
            raise InputError('the results name an image twice')
        if absent := [scene.name for scene in split.scenes if scene.name not in index]:
            raise InputError(
                f'the results lack {len(absent)} images of {split.source}, such as {absent[0]}'
            )
        rows = [index[scene.name] for scene in split.scenes]
        scene_of_image = np.full(len(index), -1)
        scene_of_image[rows] = np.arange(len(rows))
        scenes = scene_of_image[self.image_index.astype(int)]
        kept = np.flatnonzero((scenes >= 0) & (self.scores >= score_threshold))
        kept = kept[np.argsort(scenes[kept], kind='stable')]
        return replace(
            self,
            image_names=self.image_names[rows],
            image_bank=None if self.image_bank is None else self.image_bank[rows],
            image_index=scenes[kept],
            boxes=self.boxes[kept].astype(np.float64),
            scores=self.scores[kept],
            labels=None if self.labels is None else self.labels[kept],
            embeddings=self.embeddings[kept].astype(np.float32, copy=False),
        )
