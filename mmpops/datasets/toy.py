"""Toy domains of drawn people, for the demo and the tests."""

import colorsys
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from mmpops.files import partial_of, write_json

WIDTH, HEIGHT = 224, 112
_SLOTS = 4
_OVERSAMPLING = 2

Colour = tuple[int, ...]


def _colour(hue: float, saturation: float, value: float) -> Colour:
    return tuple(round(255 * part) for part in colorsys.hsv_to_rgb(hue % 1, saturation, value))


@dataclass(frozen=True)
class Outfit:
    """What makes an identity."""

    shirt: Colour
    trousers: Colour
    hair: Colour
    stripe: Colour | None

    @classmethod
    def random(cls, rng: np.random.Generator) -> 'Outfit':
        shirt, trousers, stripe = (_colour(*rng.uniform((0, 0.5, 0.5), 1)) for _ in range(3))
        hair = _colour(0.09, 0.7, rng.uniform(0.1, 0.9))
        return cls(shirt, trousers, hair, stripe if rng.random() < 0.5 else None)


class _Canvas:
    """Draws in fractions of a box."""

    def __init__(self, image: Image.Image, box: tuple[float, float, float, float]) -> None:
        self.draw = ImageDraw.Draw(image)
        self.origin, self.size = np.array([box[:2], box[2:]]) * _OVERSAMPLING

    def _points(self, *xy: float) -> list[float]:
        return (np.reshape(xy, (-1, 2)) * self.size + self.origin).ravel().tolist()

    def block(self, colour: Colour, *corners: float) -> None:
        self.draw.rectangle(self._points(*corners), colour)

    def oval(self, colour: Colour, *corners: float) -> None:
        self.draw.ellipse(self._points(*corners), colour)

    def limb(self, colour: Colour, width: float, *ends: float) -> None:
        self.draw.line(self._points(*ends), colour, round(width * self.size[0]))


def _draw_person(canvas: _Canvas, outfit: Outfit, rng: np.random.Generator) -> None:
    for side in (-1, 1):
        foot, hand = 0.5 + side * rng.uniform((0.1, 0.3), (0.35, 0.44))
        canvas.limb(outfit.trousers, 0.24, 0.5 + side * 0.13, 0.54, foot, 0.99)
        canvas.limb(outfit.shirt, 0.15, 0.5 + side * 0.25, 0.21, hand, 0.54)
    canvas.block(outfit.shirt, 0.24, 0.19, 0.76, 0.56)
    if outfit.stripe:
        canvas.block(outfit.stripe, 0.24, 0.32, 0.76, 0.42)
    canvas.oval(outfit.hair, 0.29, 0, 0.71, 0.15)
    canvas.oval((224, 180, 150), 0.33, 0.05, 0.67, 0.2)


def _park(canvas: _Canvas, rng: np.random.Generator) -> None:
    horizon = rng.uniform(0.3, 0.5)
    canvas.block(_colour(0.57, rng.uniform(0.2, 0.5), 0.95), 0, 0, 1, horizon)
    canvas.block(_colour(0.28, 0.55, rng.uniform(0.5, 0.8)), 0, horizon, 1, 1)
    for x in rng.random(4):
        canvas.block((100, 70, 40), x - 0.01, horizon - 0.1, x + 0.01, horizon + 0.1)
        canvas.oval(_colour(rng.uniform(0.1, 0.4), 0.7, 0.5), x - 0.07, 0.05, x + 0.07, horizon)


def _station(canvas: _Canvas, rng: np.random.Generator) -> None:
    canvas.block(_colour(0.1, 0.1, rng.uniform(0.7, 0.9)), 0, 0, 1, 1)
    for x in np.arange(rng.uniform(0, 0.1), 1, 0.1):
        canvas.block((120, 120, 125), x, 0, x + 0.004, 1)
    for y in np.arange(rng.uniform(0, 0.2), 1, 0.2):
        canvas.block((120, 120, 125), 0, y, 1, y + 0.008)
    for x in rng.random(3):
        canvas.block(_colour(rng.random(), 0.4, 0.8), x - 0.07, 0.08, x + 0.07, 0.35)


def _night(canvas: _Canvas, rng: np.random.Generator) -> None:
    canvas.block(_colour(0.68, 0.7, rng.uniform(0.15, 0.3)), 0, 0, 1, 1)
    canvas.block((50, 50, 62), 0, rng.uniform(0.6, 0.75), 1, 1)
    for x, y in rng.random((24, 2)) * (1, 0.5):
        canvas.block(_colour(rng.uniform(0.08, 0.17), 0.6, 1), x, y, x + 0.025, y + 0.06)


BACKDROPS: dict[str, Callable[[_Canvas, np.random.Generator], None]] = {
    'park': _park,
    'station': _station,
    'night': _night,
}


def draw_scene(
    backdrop: str, outfits: list[Outfit], rng: np.random.Generator
) -> tuple[Image.Image, list[list[float]]]:
    """A picture of up to four people, and their boxes as x, y, width, height."""
    image = Image.new('RGB', (WIDTH * _OVERSAMPLING, HEIGHT * _OVERSAMPLING))
    BACKDROPS[backdrop](_Canvas(image, (0, 0, WIDTH, HEIGHT)), rng)
    boxes = []
    for outfit, slot in zip(outfits, rng.permutation(_SLOTS)):
        height = rng.uniform(56, 100)
        width, room = 0.42 * height, WIDTH / _SLOTS
        box = (
            slot * room + rng.uniform(0, room - width),
            rng.uniform(0, HEIGHT - height),
            width,
            height,
        )
        _draw_person(_Canvas(image, box), outfit, rng)
        boxes.append([round(float(value), 1) for value in box])
    return image.reduce(_OVERSAMPLING), boxes


def _write_split(root: Path, part: str, backdrops: list[str], people: int, seed: list[int]) -> None:
    """One image for each of ``backdrops``. With no ``people``, everyone is a stranger."""
    rng = np.random.default_rng(seed)
    cast = [Outfit.random(rng) for _ in range(people)]
    (root / 'images').mkdir(parents=True, exist_ok=True)
    images, annotations = [], []
    for number, backdrop in enumerate(backdrops):
        chosen = rng.permutation(people)[:3].tolist()
        outfits = [cast[person] for person in chosen] or [Outfit.random(rng) for _ in range(3)]
        image, boxes = draw_scene(backdrop, outfits, rng)
        name = f'{part}_{number:03}.jpg'
        image.save(root / 'images' / name, quality=92)
        images.append(dict(id=number, file_name=name, width=WIDTH, height=HEIGHT))
        for row, box in enumerate(boxes):
            annotation: dict = dict(id=3 * number + row, image_id=number, category_id=1, bbox=box)
            annotations.append(
                annotation | ({'person_id': f'{part}-{chosen[row]}'} if chosen else {})
            )
    categories = [dict(id=1, name='person')]
    write_json(
        root / f'{part}.json', dict(images=images, annotations=annotations, categories=categories)
    )


def make_toy_data(root: Path, train_images: int = 120, test_images: int = 40) -> None:
    """Write ``pretrain`` and one folder a domain, in the project's own layout.

    A folder that is there already is left as it is.
    """
    names = list(BACKDROPS)
    splits = {'pretrain': [('train', names * (train_images // 2), 0, [0])]}
    for number, name in enumerate(names, 1):
        sizes = enumerate((('train', train_images), ('test', test_images)), 1)
        splits[name] = [(part, [name] * n, n // 2, [number, seed]) for seed, (part, n) in sizes]
    for name, parts in splits.items():
        if not (root / name).exists():
            partial = partial_of(root / name)
            shutil.rmtree(partial, ignore_errors=True)
            for part in parts:
                _write_split(partial, *part)
            partial.rename(root / name)
