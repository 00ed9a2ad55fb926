"""The seeded rules that make a split and queries for data that comes without them."""

import random
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from mmpops.boxes import box_iou
from mmpops.datasets.records import Query, Scene, Split
from mmpops.media.listing import natural_order

T = TypeVar('T')

TRAIN_SHARE = 0.7
QUERIES_PER_IDENTITY = 3
NEAR_SECONDS = 1.0
NEAR_OVERLAP = 0.5


def evenly(items: Sequence[T], count: int) -> list[T]:
    """At most ``count`` of ``items``, evenly spread."""
    count = min(count, len(items))
    return [items[step * len(items) // count] for step in range(count)]


def sequences(scenes: list[Scene]) -> list[list[int]]:
    """Each camera's scenes, in the order of their times, or else of their names."""
    cameras = defaultdict(list)
    for index in sorted(range(len(scenes)), key=lambda i: natural_order(scenes[i].name)):
        cameras[scenes[index].camera].append(index)
    return [sorted(order, key=lambda i: scenes[i].time or 0) for order in cameras.values()]


def _draw(seed: int, person: Hashable) -> random.Random:
    """A generator of that person's own, so that the order of records changes nothing."""
    return random.Random(f'{seed} {person}')


def cut(whole: Split, part: str, seed: int = 0, fewest: int = 0) -> Split:
    """The ``train`` or ``test`` part of an unsplit dataset.

    The first 70% of each camera's images train. An identity that appears on both sides goes to
    one of them by lot, and is unlabelled on the other. Data with no identities only trains.
    A side that the lot leaves with under ``fewest`` identities gets those the other can spare.
    """
    if not whole.appearances:
        return replace(whole, scenes=whole.scenes if part == 'train' else [])
    sides = {}
    for sequence in sequences(whole.scenes):
        for position, index in enumerate(sequence):
            sides[index] = 'train' if position < round(TRAIN_SHARE * len(sequence)) else 'test'

    seen = {p: sorted({sides[i] for i in scenes}) for p, scenes in whole.appearances.items()}
    owner = {person: _draw(seed, person).choice(seen[person]) for person in seen}
    counts = Counter(owner.values())
    for person in sorted((person for person in seen if len(seen[person]) == 2), key=str):
        other = 'test' if owner[person] == 'train' else 'train'
        if counts[other] < fewest < counts[owner[person]]:
            counts.update({other: 1, owner[person]: -1})
            owner[person] = other
    kept = {person for person, side in owner.items() if side == part}
    scenes = [
        replace(whole.scenes[i], people=[p if p in kept else None for p in whole.scenes[i].people])
        for i, side in sides.items()
        if side == part
    ]
    return replace(whole, scenes=scenes, queries=[])


def make_queries(split: Split, seed: int = 0, near_seconds: float = NEAR_SECONDS) -> list[Query]:
    """Up to three queries an identity, each with a match outside its near-duplicate frames."""
    places = {
        i: (order, place) for order in sequences(split.scenes) for place, i in enumerate(order)
    }
    queries = []
    for person in sorted(split.appearances, key=str):
        seen = split.appearances[person]
        candidates = sorted(seen, key=lambda index: split.scenes[index].name)
        _draw(seed, person).shuffle(candidates)
        found: list[Query] = []
        for scene in candidates[: 4 * QUERIES_PER_IDENTITY]:
            near = _near_duplicates(split.scenes, seen, *places[scene], near_seconds)
            query = split.query_for(person, scene, seen[scene], left_out=near)
            if len(query.targets):
                found.append(query)
            if len(found) == QUERIES_PER_IDENTITY:
                break
        queries += found
    return queries


def _near_duplicates(
    scenes: list[Scene],
    seen: dict[int, np.ndarray],
    sequence: list[int],
    place: int,
    seconds: float,
) -> list[int]:
    """The frames on both sides, until ``seconds`` have passed and the person has moved."""
    own = sequence[place]

    def is_near(other: int) -> bool:
        now, then = scenes[own].time, scenes[other].time
        if now is not None and then is not None and abs(now - then) <= seconds:
            return True
        return other in seen and bool(box_iou(seen[own], seen[other]) >= NEAR_OVERLAP)

    near = []
    for step in (-1, 1):
        position = place + step
        while 0 <= position < len(sequence) and is_near(sequence[position]):
            near.append(sequence[position])
            position += step
    return near
