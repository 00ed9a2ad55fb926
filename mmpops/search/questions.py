"""From what a user has of a person to an embedding under each bank."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mmpops.errors import InputError, blame
from mmpops.media.framing import is_narrow
from mmpops.media.images import PictureLike, as_pixels, checked_boxes
from mmpops.media.listing import check_not_url, is_video
from mmpops.media.turning import check_rotation, turned, turned_boxes
from mmpops.media.video import Video
from mmpops.runtime.model import SearchModel
from mmpops.search.matches import box_text, clock, to_seconds

_DOMINANT_AREA = 4  # times that of anyone else
_CLEAR_SCORE, _SCORE_MARGIN = 0.75, 0.1  # of a person who is taken unasked; below the best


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

    @property
    def title(self) -> str:
        return self.name + ('' if self.at is None else f' at {clock(to_seconds(self.at))}')


class Subject(NamedTuple):
    """A question's picture (H, W, 3) and the person's box (4,), which a crop does not have.

    ``source`` is the number of its file, if that is in the index.
    """

    pixels: np.ndarray
    box: np.ndarray | None
    rotate: int = 0
    source: int | None = None

    def upright(self) -> 'Subject':
        size = self.pixels.shape[1::-1]
        box = None if self.box is None else turned_boxes(self.box, size, self.rotate)
        return Subject(turned(self.pixels, self.rotate), box)


class AmbiguousScene(InputError):
    """Lists the people (n, 4) of a picture (H, W, 3), any of whom may be meant."""

    pixels: np.ndarray
    boxes: np.ndarray


def find_subject(model: SearchModel, question: Question) -> Subject:
    """Raises an error that lists the people found if it is unclear who is meant."""
    pixels, rotate = _read(question), question.rotate or 0
    check_rotation(rotate)
    if question.box is not None:
        if question.crop:
            raise InputError(f'{question.name}: a crop takes no box')
        with blame(question.name):
            return Subject(pixels, checked_boxes([question.box], pixels)[0], rotate)
    upright = turned(pixels, rotate)
    if question.crop or _is_crop(model, upright):
        return Subject(pixels, None, rotate)
    (people,) = model.find([upright])
    boxes = turned_boxes(people.boxes, upright.shape[1::-1], -rotate)
    scores = people.scores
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
    model: SearchModel, subject: Subject, heights: Mapping[str, float]
) -> dict[str, np.ndarray]:
    """The embedding (C,) under each bank of ``heights``, which a crop is resized to."""
    pixels, box, *_ = subject.upright()
    if box is None:
        return {bank: model.embed_crops([pixels], bank, own)[0] for bank, own in heights.items()}
    (route,) = model.route([pixels])
    return {
        bank: model.embed([pixels], [box[None]], [route._replace(domain=bank)])[0].embeddings[0]
        for bank in heights
    }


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


def _is_crop(model: SearchModel, pixels: np.ndarray) -> bool:
    """An upright picture that is too small to be a scene, or that one person fills."""
    height, width = pixels.shape[:2]
    return height > width and (is_narrow(width, height) or model.is_crop(pixels))
