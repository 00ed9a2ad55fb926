"""Boxes for unlabelled footage before its domain exists: from the base, or from a COCO detector."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torchvision.ops import box_convert, nms

from mmpops.datasets.records import Scene, Split
from mmpops.datasets.turning import read_scene
from mmpops.errors import InputError, blame
from mmpops.evaluation.running import find_in
from mmpops.hub import download
from mmpops.inference.detector import DetectorModel
from mmpops.models import ContinualDetector
from mmpops.models.layers.precision import compute_dtype
from mmpops.progress_bar import with_progress

NAME = 'facebook/detr-resnet-50'
_FILES = 'config.json', 'preprocessor_config.json', 'model.safetensors'
_SIZE = dict(shortest_edge=640, longest_edge=1333)
_MIN_SCORE, _NMS_IOU = 0.85, 0.6
_LONG_SIDES = (448, 640, 896, 1280, 1792)
_GIVE_UP_BELOW = 0.9  # of the best total so far


class CocoDetector:
    """DETR from the Hugging Face hub. Only its weights are downloaded; no image is sent."""

    def __init__(self, device: torch.device) -> None:
        try:
            import transformers
        except ModuleNotFoundError:
            raise InputError(
                "a new model needs boxes: give --pretrain DATA, or run pip install '.[coco]' "
                'in the checkout so that a COCO detector can draw them'
            ) from None
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        with blame(f'cannot load {NAME}'):
            (folder,) = {Path(download(NAME, file)).parent for file in _FILES}
            self.processor = transformers.AutoImageProcessor.from_pretrained(folder, size=_SIZE)
            self.model = transformers.DetrForObjectDetection.from_pretrained(folder).eval()
        self.model.to(device, memory_format=torch.channels_last)

    @torch.no_grad()
    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        """The people (n, 4) in a BGR picture (H, W, 3)."""
        model, device = self.model, self.model.device
        rgb = np.ascontiguousarray(pixels[..., ::-1])
        inputs = self.processor(rgb, input_data_format='channels_last', return_tensors='pt')
        dtype = compute_dtype('auto', device)
        with torch.autocast(device.type, dtype, dtype != torch.float32):
            queries = model.model(**inputs.to(device)).last_hidden_state[0].float()
        scores = model.class_labels_classifier(queries).softmax(1)[
            :, model.config.label2id['person']
        ]
        boxes = box_convert(model.bbox_predictor(queries).sigmoid(), 'cxcywh', 'xyxy').clamp(0, 1)
        sure = (scores >= _MIN_SCORE) & (boxes[:, 2:] > boxes[:, :2]).all(1)
        boxes = boxes[sure][nms(boxes[sure], scores[sure], _NMS_IOU)]
        return boxes.cpu().double().numpy() * (pixels.shape[1::-1] * 2)


def draw_boxes(drawer: CocoDetector, scenes: Sequence[Scene]) -> list[Scene]:
    return [_with_boxes(s, drawer(read_scene(s))) for s in with_progress(scenes, 'Drawing boxes')]


def detect_boxes(base: ContinualDetector, scenes: Sequence[Scene]) -> tuple[list[Scene], int]:
    """A base's confident detections, at the long side at which their heights add up to the most.

    Small people appear as the images grow. But once people outgrow those that the base was trained
    on, it finds only parts of them.
    """
    best, chosen = 0.0, (list(scenes), _LONG_SIDES[-1])
    for side in _LONG_SIDES:
        found = find_in(DetectorModel(base, scale=(side, side)), Split(Path(), list(scenes)))
        sure = [own.boxes[own.scores >= base.labeller.confident_score] for own in found]
        total = sum(float((boxes[:, 3] - boxes[:, 1]).sum()) for boxes in sure)
        if total > best:
            best, chosen = total, (list(map(_with_boxes, scenes, sure)), side)
        elif total < _GIVE_UP_BELOW * best:
            break
    return chosen


def _with_boxes(scene: Scene, boxes: np.ndarray) -> Scene:
    return replace(scene, boxes=boxes, people=[None] * len(boxes))
