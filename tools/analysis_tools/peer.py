"""What users would assemble in place of mmpops: a detector, a re-id network and their cosine."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mmpops.runtime.spaces import PLAIN, Sightings, Space
from mmpops.two_step.file_detector import FileDetector
from mmpops.two_step.folder import TwoStepFolder
from mmpops.two_step.model import TwoStepModel
from mmpops.vectors import unit

_YOLO_DEFAULT_SCORE = 0.25


class Peer(TwoStepModel):
    """The two networks of a model that is made of files, with nothing of mmpops' around them."""

    @classmethod
    def of(cls, folder: str | Path) -> 'Peer':
        model = TwoStepFolder(folder).open()
        if isinstance(model.detector, FileDetector):
            model.detector.min_score = _YOLO_DEFAULT_SCORE
        width = model.embedder([np.zeros((2, 1, 3), np.uint8)]).shape[1]
        return cls(lambda: model.detector, lambda: model.embedder, width, 10**6, saved=model.saved)

    def embed_crops(self, crops: Sequence[np.ndarray], domain: str, height: float) -> np.ndarray:
        return unit(self.embedder(crops)) if crops else np.zeros((0, self.embedding_width), 'f4')

    def spaces(self, domain: str, seen: Sightings) -> list[Space]:
        return [Space(np.arange(len(seen.pictures)), seen.embeddings, PLAIN)]
