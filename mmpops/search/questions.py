"""From what a user has of a person to an embedding under each bank."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from mmpops.boxes import box_iou
from mmpops.errors import InputError, blame
from mmpops.media.framing import is_narrow
from mmpops.media.images import PictureLike, as_pixels, checked_boxes, rescaled
from mmpops.media.listing import check_not_url, is_video
from mmpops.media.turning import check_rotation, turned, turned_boxes
from mmpops.media.video import Video
from mmpops.models.detectors.dispatch import route_together
from mmpops.search.inferencer import PersonSearchInferencer
from mmpops.search.matches import box_text, to_seconds

_DOMINANT_AREA = 4  # times that of anyone else
_CLEAR_SCORE, _SCORE_MARGIN = 0.75, 0.1  # of a person who is taken unasked; below the best
_USUAL_HEIGHT = 112


class Question(NamedTuple):
    """Whom to search for.

    Attributes:
        picture: The path of an image or a video, a BGR array or a Pillow image.
        box: The person's corners. Without it, the picture is a crop or shows one clear person.
        at: For a video, the time: seconds, or text such as ``1:23.5``.
        crop: The whole picture is the person. By default this is recognised.
        rotate: Degrees clockwise that turn the picture upright. ``box`` is not turned.
    """

    picture: PictureLike
    box: Sequence[float] | None = None
    at: float | str | None = None
    crop: bool = False
    rotate: int | None = None

    @property
    def name(self) -> str:
        return str(self.picture) if isinstance(self.picture, str | Path) else 'the picture'


class Subject(NamedTuple):
    """A question's picture (H, W, 3) and the person's box (4,), which a crop does not have."""

    pixels: np.ndarray
    box: np.ndarray | None
    rotate: int = 0

    def upright(self) -> 'Subject':
        size = self.pixels.shape[1::-1]
        box = None if self.box is None else turned_boxes(self.box, size, self.rotate)
        return Subject(turned(self.pixels, self.rotate), box)


class AmbiguousScene(InputError):
    """Lists the people (n, 4) of a picture (H, W, 3), any of whom may be meant."""

    pixels: np.ndarray
    boxes: np.ndarray


def find_subject(inferencer: PersonSearchInferencer, question: Question) -> Subject:
    """Raises an error that lists the people found if it is unclear who is meant."""
    pixels, rotate = _read(question), question.rotate or 0
    check_rotation(rotate)
    if question.box is not None:
        if question.crop:
            raise InputError(f'{question.name}: a crop takes no box')
        with blame(question.name):
            return Subject(pixels, checked_boxes([question.box], pixels)[0], rotate)
    upright = turned(pixels, rotate)
    if question.crop or _is_crop(inferencer, upright):
        return Subject(pixels, None, rotate)
    people = inferencer.forward([upright])[0].pred_instances
    boxes = turned_boxes(people.bboxes.numpy(), upright.shape[1::-1], -rotate)
    scores = people.scores.numpy()
    if not len(boxes):
        raise InputError(f'{question.name}: found nobody; give --box, or --crop if it is a crop')
    areas = (boxes[:, 2:] - boxes[:, :2]).prod(1)
    largest = areas.argmax()
    is_clear = scores[largest] >= max(_CLEAR_SCORE, scores.max() - _SCORE_MARGIN)
    if is_clear and (_DOMINANT_AREA * areas > areas[largest]).sum() == 1:
        return Subject(pixels, boxes[largest], rotate)
    order = np.argsort(boxes[:, 0])
    choices = ''.join(
        f'\n  --box {box_text(boxes[row])}   (person {number}, score {scores[row]:.2f})'
        for number, row in enumerate(order, 1)
    )
    doubt = f'shows {len(boxes)} people. Choose one, from left to right'
    if len(boxes) == 1:
        doubt = 'shows nobody clearly. If this is the person, give the box'
    error = AmbiguousScene(f'{question.name}: {doubt}:{choices}')
    error.pixels, error.boxes = pixels, boxes[order]
    raise error


def embed_subject(
    inferencer: PersonSearchInferencer, subject: Subject, heights: Mapping[str, float]
) -> dict[str, np.ndarray]:
    """The embedding (C,) under each bank of ``heights``, which a crop is resized to."""
    model, embeddings, meta = inferencer.model, {}, {}
    pixels, box, _ = subject = subject.upright()
    if box is not None and model.router:
        meta = route_together(model, model.describe([inferencer.to_tensor(pixels)]))
    for bank, height in heights.items():
        if subject.box is None:
            (pixels, box), meta = _staged(subject.pixels, height), dict(scale_factor=(1.0, 1.0))
        (sample,) = inferencer.forward([pixels], [[box]], **meta | dict(domain=bank))
        embeddings[bank] = sample.query_embeddings[0].numpy()
    return embeddings


def _read(question: Question) -> np.ndarray:
    if isinstance(question.picture, str | Path) and is_video(question.picture):
        check_not_url(question.picture)
        if question.at is None:
            raise InputError(f'{question.name}: is a video; give the moment with --at')
        return Video(question.picture).frame_at(to_seconds(question.at)).pixels
    pixels = as_pixels(question.picture)
    if question.at is not None:
        raise InputError(f'{question.name}: is not a video, so it takes no time')
    return pixels


def _is_crop(inferencer: PersonSearchInferencer, pixels: np.ndarray) -> bool:
    """An upright picture that is too small to be a scene, or that one person fills."""
    height, width = pixels.shape[:2]
    if height <= width or is_narrow(width, height):
        return height > width
    staged, box = _staged(pixels, _USUAL_HEIGHT)
    people = inferencer.forward([staged], scale_factor=(1.0, 1.0))[0].pred_instances
    return bool((box_iou(box, people.bboxes.numpy()) >= 0.6).any())


def _staged(crop: np.ndarray, height: float) -> tuple[np.ndarray, np.ndarray]:
    """A small scene around a crop at that height, and the crop's box in it."""
    person = rescaled(crop, height / max(len(crop), crop.shape[1] / 2))
    margin = round(height / 2)
    fill = person.mean((0, 1)).tolist()
    scene = cv2.copyMakeBorder(
        person, margin, margin, margin, margin, cv2.BORDER_CONSTANT, value=fill
    )
    return scene, np.array([0, 0, *person.shape[1::-1]], np.float32) + margin
