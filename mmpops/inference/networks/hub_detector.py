"""A detector of the DETR family, from the Hugging Face hub."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
import transformers
from torch import Tensor

from mmpops.devices import compute_dtype, place
from mmpops.files import Record
from mmpops.inference.networks import hub_files
from mmpops.inference.networks.pixels import Normaliser
from mmpops.two_step.framing import Window, resized
from mmpops.two_step.layouts import DETR, RT_DETR, corners_of, person_scores

_USUAL_SIZE = 512, 960


class HubDetector:
    """Any model that transformers opens for object detection and that gives DETR's outputs.

    Args:
        source: A name on the hub, or a folder.
        device: By default the GPU, if there is one.
        size: The short and long side that a picture is fitted into. A model that was trained at
            one size has that height and width by default.
        person_class: The number of the class of people. By default the one named ``person``.
        min_score: Less confident detections are dropped.
    """

    def __init__(
        self,
        source: str | Path,
        device: str | None = None,
        size: Sequence[int] | None = None,
        person_class: int | None = None,
        min_score: float | None = None,
    ) -> None:
        self.folder = hub_files.folder_of(source)
        preprocessor = hub_files.read_json(self.folder, hub_files.PREPROCESSOR)
        network = hub_files.load(transformers.AutoModelForObjectDetection, self.folder)
        self.network = place(network, device).to(memory_format=torch.channels_last)
        self.normalised = Normaliser.of(preprocessor)
        own = preprocessor.get('size')
        fixed = (own['height'], own['width']) if isinstance(own, dict) and 'height' in own else None
        self._has_background = not any('focal' in key for key in network.config.to_dict())
        family = DETR if self._has_background else RT_DETR
        height, width = size or fixed or _USUAL_SIZE
        self.window = Window(height, width, not fixed, family.seen_from)
        self.person_class = (
            person_in(network.config.id2label or {}) if person_class is None else person_class
        )
        self.min_score = min_score or family.min_score
        for name, module in network.named_modules():
            if 'bbox' in name and not isinstance(module, torch.nn.ModuleList):
                module.forward = _in_fp32(module.forward)

    @property
    def settings(self) -> Record:
        chosen = dict(person_class=self.person_class, min_score=self.min_score)
        return dict(chosen, size=list(self.window[:2]))

    @property
    def summary(self) -> str:
        return '{} x {}'.format(*self.window[:2])

    def save(self, folder: Path) -> None:
        names = hub_files.CONFIG, hub_files.WEIGHTS, hub_files.PREPROCESSOR
        hub_files.copy_files(self.folder, folder, *names)

    @torch.inference_mode()
    def __call__(self, picture: np.ndarray, window: Window) -> tuple[np.ndarray, np.ndarray]:
        device = self.network.device
        shown = window.fitted(picture) if window.turns else resized(picture, *window[1::-1])
        dtype = compute_dtype('auto', device)
        with torch.autocast(device.type, dtype, dtype != torch.float32):
            outputs = self.network(self.normalised([shown], device))
        logits, boxes = (
            own[0].float().cpu().numpy() for own in (outputs.logits, outputs.pred_boxes)
        )
        _, scores = person_scores(logits, self.person_class, self._has_background)
        sure = scores >= self.min_score
        return corners_of(boxes[sure]) * (picture.shape[1::-1] * 2), scores[sure]


def person_in(classes: dict) -> int:
    names = [number for number, name in classes.items() if name.lower() in ('person', 'pedestrian')]
    if not names and len(classes) > 1:
        raise ValueError('has no class named person; give its number with --person-class')
    return names[0] if names else 0


def _in_fp32(forward: Callable[[Tensor], Tensor]) -> Callable[[Tensor], Tensor]:
    """Half precision would round a box to several pixels."""

    def exact(features: Tensor) -> Tensor:
        with torch.autocast(features.device.type, enabled=False):
            return forward(features.float())

    return exact
