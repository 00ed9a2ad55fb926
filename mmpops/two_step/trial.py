"""Tries a network on known pictures, so that one that is read wrongly is refused."""

import colorsys
from collections.abc import Callable
from functools import cache, partial

import cv2
import numpy as np

from mmpops.boxes import box_iou
from mmpops.datasets.records import corners
from mmpops.datasets.toy import Colour, Outfit, draw_scene
from mmpops.media.images import cut_out, read_image, rescaled
from mmpops.two_step.cameras import Usual
from mmpops.two_step.file_detector import FileDetector
from mmpops.two_step.file_embedder import FileEmbedder
from mmpops.two_step.model import describe
from mmpops.two_step.networks import Detector, Embedder
from mmpops.two_step.openvino_network import INPUTS
from mmpops.vectors import unit

_PORTRAIT_BOX = 0, 20, 512, 600
_PEOPLE_FOR_A_FILE, _PEOPLE = 64, 12
_NEARLY_AS_GOOD = 0.85


def check_detector(detector: Detector) -> None:
    _check(detector, partial(_people_found, detector), 'finds nobody in pictures of people')


def check_embedder(embedder: Embedder) -> None:
    count = _PEOPLE_FOR_A_FILE if isinstance(embedder, FileEmbedder) else _PEOPLE
    _check(embedder, partial(_people_told_apart, embedder, count), 'does not tell people apart')


def usual_for(embedder: Embedder) -> Usual:
    first, second = _crops(_PEOPLE)
    rows = describe(embedder, first + second)
    return Usual(rows.mean(0), 2 * float(rows.var(0).sum()))


def _check(network: Detector | Embedder, quality: Callable[[], float], failure: str) -> None:
    """A file must also do nearly as well with its input convention as with any other."""
    escape = 'If you are sure of it, add --unchecked'
    if not isinstance(network, FileDetector | FileEmbedder):
        if not quality() > 0:
            raise ValueError(f'{failure}. {escape}')
        return
    chosen, scores = network.input, {}
    for network.input in INPUTS:
        scores[network.input] = quality()
    network.input, best = chosen, max(scores, key=scores.__getitem__)
    if not scores[best] > 0:
        raise ValueError(f'{failure}. {escape}')
    if scores[chosen] < _NEARLY_AS_GOOD * scores[best]:
        role = 'detector' if isinstance(network, FileDetector) else 'embedder'
        raise ValueError(
            f'does much worse with the input {chosen} than with {best}. Look its convention up, '
            f'and give it as --{role}-input. {escape}'
        )


def _people_found(detector: Detector) -> float:
    """The mean score on the people of a photograph or of a drawing, whichever is higher."""
    scores = []
    for pixels, truths in _scenes():
        boxes, found = detector(pixels, detector.window)
        overlaps = box_iou(truths[:, None], boxes)
        scores.append(np.where(overlaps >= 0.5, found, 0).max(1, initial=0).mean())
    return float(max(scores))


def _people_told_apart(embedder: Embedder, count: int) -> float:
    """By how much drawn people are more like their own second picture than like the others'."""
    first, second = (unit(embedder(crops)) for crops in _crops(count))
    similarities = np.nan_to_num(first @ second.T)
    return round(float(similarities.diagonal().mean() - similarities.mean()), 5)


@cache
def _scenes() -> list[tuple[np.ndarray, np.ndarray]]:
    """Matplotlib's sample portrait on a plain ground, and a drawing, with their true boxes."""
    from matplotlib.cbook import get_sample_data

    portrait = rescaled(read_image(str(get_sample_data('grace_hopper.jpg', asfileobj=False))), 0.5)
    photo = cv2.copyMakeBorder(portrait, 180, 0, 96, 288, cv2.BORDER_CONSTANT, value=(114,) * 3)
    rng = np.random.default_rng(0)
    image, boxes = draw_scene('station', [Outfit.random(rng) for _ in range(3)], rng)
    return [
        (photo, np.array([_PORTRAIT_BOX]) / 2 + (96, 180) * 2),
        (rescaled(np.array(image)[..., ::-1], 3), 3 * corners(boxes)),
    ]


@cache
def _crops(count: int) -> list[list[np.ndarray]]:
    """Each person in two places. Only dull clothes in poor light show a wrong convention up."""
    rng = np.random.default_rng(0)

    def cloth() -> Colour:
        hsv = rng.random(), 0.8 * rng.random() ** 2, rng.uniform(0.1, 0.9)
        return tuple(round(255 * part) for part in colorsys.hsv_to_rgb(*hsv))

    def picture(outfit: Outfit, backdrop: str) -> np.ndarray:
        image, boxes = draw_scene(backdrop, [outfit], rng)
        crop = cut_out(np.array(image, np.float32)[..., ::-1], corners(boxes)[0])
        crop = cv2.GaussianBlur(crop, (0, 0), 1) * rng.uniform(0.6, 1.1)
        return (crop + rng.normal(0, 3, crop.shape)).clip(0, 255).astype(np.uint8)

    cast = [
        Outfit(cloth(), cloth(), (30, 25, 20), cloth() if rng.random() < 0.5 else None)
        for _ in range(count)
    ]
    return [[picture(outfit, backdrop) for outfit in cast] for backdrop in ('station', 'park')]
