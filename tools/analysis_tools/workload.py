"""The benchmark's job: random weights, and distinct JPEG scenes with ten people each."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from mmengine import Config, init_default_scope
from mmengine.logging import MMLogger
from PIL import Image

from mmpops.apis.training import load_config
from mmpops.datasets import Scene, Split
from mmpops.datasets.records import corners
from mmpops.datasets.toy import BACKDROPS, draw_scene
from mmpops.inference.safe_config import portable
from mmpops.models import DAPS, ContinualDetector
from mmpops.registry import MODELS

PEOPLE = 10
IDENTITIES, QUEUE = 5532, 5000  # CUHK-SYSU's memory
MEMORY_ROWS = 50_000  # of DAPS


@dataclass(frozen=True)
class Workload:
    """One side of one comparison.

    Attributes:
        config: The file whose model is timed.
        options: Overrides of it.
        folder: Holds the scenes.
        size: Their width and height.
        batch_size: Images in a step.
        warm_up: Steps that are not timed.
        steps: Steps in each timed pass. No image is seen twice.
        domains: How many the model has learned.
        baseline: Time the literal version.
        tuned: Set the memory allocator as the commands do.
        compiled: Compile the backbone's blocks.
    """

    config: str
    options: tuple[str, ...]
    folder: Path
    size: tuple[int, int]
    batch_size: int
    warm_up: int
    steps: int
    domains: int = 3
    baseline: bool = False
    tuned: bool = True
    compiled: bool = False

    def build(self) -> tuple[ContinualDetector, Config]:
        """The model, learning its last domain. It reports exactly ten people an image."""
        init_default_scope('mmpops')
        MMLogger.get_instance('benchmark', log_level='ERROR')
        cfg = load_config(self.config, list(self.options))
        cfg.model = portable(cfg.model)  # no weights are loaded
        cfg.model.test_cfg.rcnn.update(score_thr=0.0, max_per_img=PEOPLE)
        torch.manual_seed(0)
        model = MODELS.build(cfg.model)
        model.init_weights()
        for number in range(1, self.domains):
            model.add_domain(f'earlier{number}', self.size)
        adapts = isinstance(model, DAPS)
        model.learn_domain('newest', self.size, IDENTITIES, QUEUE, labelled=not adapts)
        if adapts:
            model.labeller.reset(torch.randn(MEMORY_ROWS, model.embedding_width))
        return model, cfg

    def split(self, first_step: int, steps: int) -> Split:
        """The scenes of these steps, drawn if they are not there yet."""
        numbers = range(first_step * self.batch_size, (first_step + steps) * self.batch_size)
        return Split(self.folder, [self._scene(number) for number in numbers])

    def _scene(self, number: int) -> Scene:
        rng = np.random.default_rng(number)
        sizes = rng.uniform(0.1, 0.5, (PEOPLE, 1)) * self.size[1] * np.array([0.4, 1])
        boxes = corners(np.hstack([rng.random((PEOPLE, 2)) * (self.size - sizes), sizes]))
        people: list = [*range(5 * number, 5 * number + 5), *[None] * (PEOPLE - 5)]
        scene = Scene(f'{number}.jpg', self.folder, boxes, people)
        if not scene.path.exists():
            backdrop, _ = draw_scene(list(BACKDROPS)[number % len(BACKDROPS)], [], rng)
            grain = rng.integers(-12, 13, (*self.size[::-1], 3))  # as hard to decode as a photo
            pixels = (np.asarray(backdrop.resize(self.size)) + grain).clip(0, 255)
            Image.fromarray(pixels.astype(np.uint8)).save(scene.path, quality=90)
        return scene
