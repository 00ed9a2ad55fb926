"""A ``ContinualDetector`` as a ``SearchModel``."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import cv2
import mmcv
import numpy as np
import torch
from mmdet.structures import DetDataSample
from mmengine.structures import InstanceData
from torch import Tensor

from mmpops.boxes import box_iou
from mmpops.inference.compiling import compile_if_worthwhile
from mmpops.inference.processes import TorchPeers
from mmpops.media.images import rescaled
from mmpops.models import ContinualDetector
from mmpops.models.detectors.dispatch import choose_domains
from mmpops.runtime.model import USUAL_HEIGHT, Found, Route, Routes
from mmpops.runtime.spaces import UNFITTED, Sightings, Space, calibrated
from mmpops.storage.model_files import Fingerprint

_FILLS = 0.6  # the least IoU of a person with the picture that they fill

Scale = Sequence[int] | None


@dataclass
class DetectorModel:
    """Puts the detector in evaluation mode. The options are for training and testing.

    Attributes:
        saved: The fingerprint of the folder that the detector came from.
        scale: Resize pictures to this long and short side before routing, as the paper does.
        prompted: Whether to use the domain's bank.
        raw: Leave embeddings as they are before any metric or weighting.
    """

    detector: ContinualDetector
    saved: Fingerprint | None = None
    scale: Scale = None
    prompted: bool = True
    raw: bool = False

    def __post_init__(self) -> None:
        detector = self.detector.eval()
        self.domains, self.peers = detector.domain_names, TorchPeers()
        self.classes, self.shares_space = detector.classes, detector.metric is None
        self.embedding_width = detector.embedding_width if detector.with_reid else 0
        self.can_route = bool(detector.router) or len({d.scale for d in detector.domains}) < 2

    def fingerprint(self) -> Fingerprint:
        if self.saved is None:
            raise ValueError('only a saved model has a fingerprint')
        return self.saved

    def spaces(self, domain: str, seen: Sightings) -> list[Space]:
        return calibrated(domain, seen, self.detector.strangers_in(domain) if domain else UNFITTED)

    def expect(self, count: int) -> None:
        compile_if_worthwhile(self.detector, count)

    @torch.no_grad()
    def route(self, pictures: Sequence[np.ndarray]) -> list[Route]:
        images, samples = self._inputs(pictures)
        choose_domains(self.detector, images, samples, None)
        return list(map(_route_of, samples))

    def route_camera(self, pictures: Iterable[np.ndarray]) -> Route:
        if not (router := self.detector.router):
            return Route(self.domains[-1])
        scenes = torch.cat([self.describe([pixels]) for pixels in pictures])
        domain = self.detector.domains[int(self.detector.route(scenes).sum(0).argmax())]
        flags = [router.is_unfamiliar(scene, domain.signature) for scene in scenes]
        return Route(domain.name, 2 * sum(flags) > len(flags))

    def describe(self, pictures: Sequence[np.ndarray]) -> Tensor:
        """The router's features (B, C)."""
        return self.detector.describe(self._inputs(pictures)[0])

    @torch.no_grad()
    def find(
        self,
        pictures: Sequence[np.ndarray],
        routes: Routes = None,
        boxes: Sequence[np.ndarray] | None = None,
    ) -> list[Found]:
        images, samples = self._inputs(pictures, routes)
        for sample, own in zip(samples, boxes or ()):
            if len(own):
                sample.query_boxes = self._tensor(own.astype(np.float32))
        return list(map(found_in, self.detector.predict(images, samples, raw=self.raw)))

    @torch.no_grad()
    def embed(
        self, pictures: Sequence[np.ndarray], boxes: Sequence[np.ndarray], routes: Routes = None
    ) -> list[Found]:
        images, samples = self._inputs(pictures, routes)
        for sample, own in zip(samples, boxes):
            sample.query_boxes = self._tensor(own.astype(np.float32))
        for sample in self.detector.embed(images, samples, self.raw):
            sure = sample.query_boxes.new_ones(len(sample.query_boxes))
            people = dict(bboxes=sample.query_boxes, scores=sure, labels=0 * sure.long())
            sample.pred_instances = InstanceData(**people, embeddings=sample.query_embeddings)
        return list(map(found_in, samples))

    def is_crop(self, picture: np.ndarray) -> bool:
        scene, box = _staged(picture, USUAL_HEIGHT)
        (found,) = self._at_size_of(scene).find([scene])
        return bool((box_iou(box, found.boxes) >= _FILLS).any())

    def embed_crops(self, crops: Sequence[np.ndarray], domain: str, height: float) -> np.ndarray:
        staged, routes = (_staged(crop, height) for crop in crops), [Route(domain)]
        found = (self._at_size_of(own).embed([own], [box[None]], routes) for own, box in staged)
        return np.concatenate([own.embeddings for (own,) in found])

    def _at_size_of(self, picture: np.ndarray) -> 'DetectorModel':
        return DetectorModel(self.detector, scale=picture.shape[:2])

    def _inputs(
        self, pictures: Sequence[np.ndarray], routes: Routes = None
    ) -> tuple[list[Tensor], list[DetDataSample]]:
        """Images (3, H, W) on the model's device, and the samples that steer it."""
        images, samples = [], []
        for pixels, route in zip(pictures, routes or [None] * len(pictures)):
            meta: dict[str, object] = dict(route._asdict() if route else {}, prompted=self.prompted)
            if self.scale:
                size, pixels = pixels.shape[1::-1], mmcv.imrescale(pixels, tuple(self.scale))
                meta['scale_factor'] = pixels.shape[1] / size[0], pixels.shape[0] / size[1]
            images.append(self._tensor(pixels).permute(2, 0, 1))
            samples.append(DetDataSample(metainfo=meta))
        return images, samples

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(np.require(array, None, ['C', 'W'])).to(self.detector.device)


def found_in(sample: DetDataSample | dict) -> Found:
    """Of a predicted sample, or of its ``to_dict()``."""
    people = sample['pred_instances'] if isinstance(sample, dict) else sample.pred_instances
    embeddings = people.get('embeddings', people['bboxes'][:, :0])
    asked = sample.get('query_embeddings', embeddings[:0])
    boxes, scores, embeddings, asked = (
        tensor.float().cpu().numpy()
        for tensor in (people['bboxes'], people['scores'], embeddings, asked)
    )
    labels, zoom = people['labels'].cpu().numpy(), sample.get('scale_factor', (1.0, 1.0))[1]
    return Found(boxes, scores, labels, embeddings, _route_of(sample), zoom, asked)


def _route_of(sample: DetDataSample | dict) -> Route:
    """A model without domains gives the name ``''``."""
    return Route(sample.get('domain') or '', bool(sample.get('unfamiliar')))


def _staged(crop: np.ndarray, height: float) -> tuple[np.ndarray, np.ndarray]:
    """A small scene around a crop at that height, and the crop's box in it."""
    person = rescaled(crop, height / max(len(crop), crop.shape[1] / 2))
    margin = round(height / 2)
    fill = person.mean((0, 1)).tolist()
    scene = cv2.copyMakeBorder(
        person, margin, margin, margin, margin, cv2.BORDER_CONSTANT, value=fill
    )
    return scene, np.array([0, 0, *person.shape[1::-1]], np.float32) + margin
