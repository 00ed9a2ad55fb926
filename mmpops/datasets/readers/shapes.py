"""Boxes, as corners, from the other shapes that tools draw."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

Box = Sequence[float]


def enclosing(points: Sequence[Sequence[float]]) -> Box:
    if len(points) < 2:
        raise ValueError(f'a shape needs two points or more, not {points!r}')
    xs, ys = [float(x) for x, _ in points], [float(y) for _, y in points]
    if not math.isfinite(sum(xs) + sum(ys)):
        raise ValueError(f'a point is not a number: {points!r}')
    return min(xs), min(ys), max(xs), max(ys)


def from_size(x: float, y: float, width: float, height: float) -> Box:
    return float(x), float(y), float(x) + float(width), float(y) + float(height)


def scaled(box: Box, size: Sequence[float]) -> Box:
    """From fractions of a picture's width and height to pixels."""
    return [value * side for value, side in zip(box, [*size, *size])]


def turned(box: Box, degrees: float, pivot: Sequence[float] | None = None) -> Box:
    """The upright box around one that is turned clockwise, by default about its centre."""
    if not degrees:
        return box
    x, y = pivot or ((box[0] + box[2]) / 2, (box[1] + box[3]) / 2)
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    arms = [(across - x, down - y) for across in box[::2] for down in box[1::2]]
    return enclosing([(x + a * cos - b * sin, y + a * sin + b * cos) for a, b in arms])


class Key(NamedTuple):
    """A track's box in one frame. If it ``moves_on``, the frames up to the next key are filled."""

    frame: int
    box: Box
    moves_on: bool


def in_between(keys: Sequence[Key], frames: range) -> Iterator[tuple[Key, int, Box]]:
    """The key before, the number and the box of each of ``frames`` that the keys fill."""
    for key, following in pairwise(sorted(keys, key=lambda key: key.frame)):
        if key.moves_on:
            span = slice(bisect_right(frames, key.frame), bisect_left(frames, following.frame))
            for frame in frames[span]:
                share = (frame - key.frame) / (following.frame - key.frame)
                yield key, frame, [a + share * (b - a) for a, b in zip(key.box, following.box)]
