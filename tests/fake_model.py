"""A ``SearchModel`` without a network, for all that only uses a model."""

from pathlib import Path

import cv2
import numpy as np

from mmpops.media.images import cut_out
from mmpops.runtime import Found, Peers, Route
from mmpops.runtime.spaces import calibrated
from mmpops.storage.model_files import Fingerprint


class FakeModel:
    """It sees six people side by side in any picture. A dark picture goes to ``night``."""

    domains, embedding_width, can_route, peers = ('day', 'night'), 96, True, Peers()
    classes = None
    shares_space = False

    def __init__(self, folder=Path('fake')):
        self.folder = folder

    def fingerprint(self):
        return Fingerprint(self.folder, 'base', {name: name for name in self.domains})

    def spaces(self, domain, seen):
        return calibrated(domain, seen, (0.1 * self.domains.index(domain), 0.15))

    def expect(self, count):
        pass

    def route(self, pictures):
        return [Route(self.domains[int(p.mean() < 80)], bool(p.mean() > 170)) for p in pictures]

    def route_camera(self, pictures):
        return self.route([np.array([pixels.mean() for pixels in pictures])])[0]

    def find(self, pictures, routes=None, boxes=None):
        strips = np.array([[n / 6, 0, (n + 1) / 6, 1] for n in range(6)], np.float32)
        found = self.embed(pictures, [strips * (p.shape[1::-1] * 2) for p in pictures], routes)
        asked = self.embed(pictures, boxes or [strips[:0]] * len(pictures), routes)
        return [own._replace(asked=other.embeddings) for own, other in zip(found, asked)]

    def embed(self, pictures, boxes, routes=None):
        found = []
        for pixels, own, route in zip(pictures, boxes, routes or [None] * len(pictures)):
            route, count = route or self.route([pixels])[0], len(own)
            rows = self.embed_crops([cut_out(pixels, box) for box in own], route.domain, 0)
            found.append(Found(own, np.ones(count), np.zeros(count, int), rows, route, 1, rows))
        return found

    def is_crop(self, picture):
        return True

    def embed_crops(self, crops, domain, height):
        rows = [self._embed(crop, domain) for crop in crops]
        return np.array(rows, np.float32).reshape(len(crops), self.embedding_width)

    def _embed(self, crop, domain):
        """A thumbnail, in an order that differs by domain."""
        thumbnail = cv2.resize(crop, (4, 8), interpolation=cv2.INTER_AREA).astype(np.float32)
        centred = np.roll(thumbnail - thumbnail.mean((0, 1)) + 1e-3, self.domains.index(domain))
        return centred.ravel() / np.linalg.norm(centred)
