"""A detector of MMDetection, from its config and its checkpoint."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from mmdet.structures import DetDataSample
from mmengine import Config, ConfigDict, DefaultScope
from mmengine.runner.checkpoint import CheckpointLoader
from safetensors.torch import load_file, save_file

from mmpops.devices import place
from mmpops.files import Record, check_regular
from mmpops.inference.networks.hub_detector import person_in
from mmpops.inference.networks.hub_files import CONFIG, WEIGHTS, read_json
from mmpops.inference.networks.pixels import as_batch
from mmpops.inference.safe_config import checked_config
from mmpops.registry import MODELS
from mmpops.two_step.framing import Window, padded

_USUAL_SIZE = 800, 1333


class MMDetDetector:
    """The config runs once, when the model is made. The folder keeps its model as plain JSON.

    Args:
        source: A config, or a folder that :meth:`save` wrote.
        device: By default the GPU, if there is one.
        checkpoint: The config's weights.
        size: The short and long side that a picture is fitted into. By default the test pipeline's.
        person_class: The number of the class of people. By default the one named ``person``.
        min_score: Less confident detections are dropped.
    """

    def __init__(
        self,
        source: str | Path,
        device: str | None = None,
        checkpoint: str | Path | None = None,
        size: Sequence[int] | None = None,
        person_class: int | None = None,
        min_score: float = 0.3,
    ) -> None:
        if Path(source).is_dir():
            config, weights = read_json(Path(source), CONFIG), load_file(Path(source, WEIGHTS))
        elif checkpoint is None:
            raise ValueError('is a config, so it needs --detector-checkpoint')
        else:
            check_regular(checkpoint := Path(checkpoint).expanduser().absolute())
            cfg = Config.fromfile(source)
            saved = CheckpointLoader.load_checkpoint(str(checkpoint), 'cpu', 'current')
            config, weights = cfg.model, saved.get('state_dict', saved)
            size = size or _test_size(cfg)
            if person_class is None:
                classes = saved.get('meta', {}).get('dataset_meta', {}).get('classes', ['person'])
                person_class = person_in(dict(enumerate(classes)))
        self.config = checked_config(config)
        with DefaultScope.overwrite_default_scope('mmdet'):
            network = MODELS.build(ConfigDict(self.config, _scope_='mmdet'))
        if missing := network.load_state_dict(weights, strict=False).missing_keys:
            raise ValueError(f'its checkpoint lacks {len(missing)} weights, such as {missing[0]}')
        self.network = place(network, device).eval().requires_grad_(False)
        height, width = size or _USUAL_SIZE
        self.window = Window(height, width, turns=True)
        self.person_class, self.min_score = person_class, min_score

    @property
    def settings(self) -> Record:
        chosen = dict(person_class=self.person_class, min_score=self.min_score)
        return dict(chosen, size=list(self.window[:2]))

    @property
    def summary(self) -> str:
        return '{}, {} x {}'.format(self.config['type'], *self.window[:2])

    def save(self, folder: Path) -> None:
        (folder / CONFIG).write_text(json.dumps(self.config, indent=1))
        weights = self.network.state_dict().items()
        save_file({name: own.cpu().contiguous().clone() for name, own in weights}, folder / WEIGHTS)

    @torch.no_grad()
    def __call__(self, picture: np.ndarray, window: Window) -> tuple[np.ndarray, np.ndarray]:
        shown = window.fitted(picture)
        factors = tuple(np.divide(shown.shape[1::-1], picture.shape[1::-1]))
        meta = dict(ori_shape=picture.shape[:2], img_shape=shown.shape[:2], scale_factor=factors)
        batch = dict(
            inputs=list(as_batch([padded(shown)])), data_samples=[DetDataSample(metainfo=meta)]
        )
        found = self.network.test_step(batch)[0].pred_instances
        found = found[(found.labels == self.person_class) & (found.scores >= self.min_score)]
        return found.bboxes.cpu().numpy(), found.scores.cpu().numpy()


def _test_size(cfg: Config) -> list[int] | None:
    scales = [step['scale'] for step in cfg.get('test_pipeline', []) if 'scale' in step]
    return sorted(scales[0]) if scales else None
