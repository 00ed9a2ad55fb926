"""Runs a model over scenes, and scores them on the scale that a search of an index uses."""

from collections import defaultdict
from collections.abc import MutableMapping, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from mmpops.datasets.records import Scene, Split, cameras_of
from mmpops.datasets.splitting import evenly
from mmpops.datasets.turning import read_scene
from mmpops.evaluation.results import Results
from mmpops.runtime.driver import BATCH_SIZE, run_over
from mmpops.runtime.model import Found, Route, Routes, SearchModel, find_in_crops, routes_for
from mmpops.runtime.spaces import Sightings, Space

SCENES_A_CAMERA = 32

Known = MutableMapping[tuple[int, Route], Found]


def find_in(
    model: SearchModel,
    split: Split,
    routes: Routes = None,
    batch_size: int = BATCH_SIZE,
    known: Known | None = None,
) -> Sequence[Found]:
    """Each scene's people and, in the same pass, the embeddings of its queries.

    A scene is not run again if ``known`` has it under the route that it takes now.
    """
    pins, boxes = routes or [None] * len(split.scenes), _query_boxes(split)

    def find(numbers: list[int], pictures: list[np.ndarray]) -> list[Found]:
        own = [pins[number] for number in numbers]
        if known is None:
            return model.find(pictures, own, [boxes[number] for number in numbers])
        keys = list(zip(numbers, routes_for(model, pictures, own)))
        new = {key: pixels for key, pixels in zip(keys, pictures) if key not in known}
        found = model.find(list(new.values()), [r for _, r in new], [boxes[n] for n, _ in new])
        known.update(zip(new, found))
        return [known[key] for key in keys]

    return run_over(model, split.scenes, read_scene, find, 'Finding', batch_size)


def given_in(
    model: SearchModel, split: Split, routes: Routes = None, batch_size: int = BATCH_SIZE
) -> list[Found]:
    """As :func:`find_in`, with each scene's true boxes in place of detections."""
    if split.boxes_given:
        found = embed_in(model, split.scenes, None, routes, batch_size)
        asked = (own.embeddings.repeat(len(b), 0) for own, b in zip(found, _query_boxes(split)))
        return [own._replace(asked=rows) for own, rows in zip(found, asked)]
    boxes = [np.vstack(pair) for pair in zip((s.boxes for s in split.scenes), _query_boxes(split))]
    people = []
    for scene, own in zip(split.scenes, embed_in(model, split.scenes, boxes, routes, batch_size)):
        shown, wanted = np.split(own.embeddings, [len(scene.boxes)])
        people.append(Found.given(scene.boxes, shown, own.route)._replace(asked=wanted))
    return people


def embed_in(
    model: SearchModel,
    scenes: Sequence[Scene],
    boxes: Sequence[np.ndarray] | None,
    routes: Routes = None,
    batch_size: int = BATCH_SIZE,
) -> Sequence[Found]:
    """Each scene's ``boxes`` (n, 4) as its people. Without boxes, the scenes are crops."""

    def embed(numbers: list[int], pictures: list[np.ndarray]) -> list[Found]:
        own = routes and [routes[n] for n in numbers]
        if boxes is None:
            return find_in_crops(model, pictures, own)
        return model.embed(pictures, [boxes[n] for n in numbers], own)

    return run_over(model, scenes, read_scene, embed, 'Embedding', batch_size)


def sightings_in(scenes: Sequence[Scene], found: Sequence[Found]) -> Sightings:
    """Everyone who was found."""
    pictures = np.repeat(np.arange(len(found)), [len(own.boxes) for own in found])
    times = np.array([scene.time for scene in scenes], float)
    embeddings = np.concatenate([own.embeddings for own in found])
    return Sightings(embeddings, pictures, cameras_of(scenes)[pictures], times[pictures])


def results_of(
    model: SearchModel, split: Split, found: Sequence[Found], batch_size: int = BATCH_SIZE
) -> Results:
    """As in a search of an index of all scenes: every query is placed in each of its spaces."""
    results = Results.collect(split, found)
    if not results.query_embeddings.size:
        return results
    seen, cameras = sightings_in(split.scenes, found), cameras_of(split.scenes)
    homes = np.array([query.scene for query in split.queries])
    spaces: list[Space] = []
    placed, image_bank = [], np.zeros(len(found), int)

    @cache
    def queries_under(domain: str) -> np.ndarray:
        away = [n for n in np.unique(homes).tolist() if found[n].route.domain != domain]
        routes = [found[n].route._replace(domain=domain) for n in away]
        boxes = None if split.boxes_given else list(map(_query_boxes(split).__getitem__, away))
        again = embed_in(model, [split.scenes[n] for n in away], boxes, routes, batch_size)
        queries = results.query_embeddings.copy()
        for number, own in zip(away, again):
            queries[homes == number] = own.embeddings
        return queries

    for route in sorted({own.route for own in found}):
        took_it = np.array([own.route == route for own in found])
        image_bank[took_it], rows = len(spaces), np.flatnonzero(took_it[seen.pictures])
        for space in model.spaces(route.domain, seen.take(rows)):
            members = rows[space.rows]
            image_bank[took_it & np.isin(cameras, seen.cameras[members])] = len(spaces)
            placed.append(space.place(queries_under(route.domain), cameras[homes]))
            spaces.append(space._replace(rows=members))

    width = max(own.shape[1] for own in placed)
    embeddings = np.zeros((len(seen.pictures), width), np.float32)
    queries = np.zeros((len(homes), len(spaces), width), np.float32)
    for number, (space, own) in enumerate(zip(spaces, placed)):
        embeddings[space.rows, : own.shape[1]] = space.embeddings
        queries[:, number, : own.shape[1]] = own
    return replace(
        results,
        embeddings=embeddings,
        query_embeddings=queries,
        image_bank=image_bank,
        bank_names=np.array([space.domain for space in spaces]),
        bank_calibration=np.stack([space.calibration for space in spaces]),
    )


def routes_by_camera(model: SearchModel, scenes: Sequence[Scene]) -> list[Route]:
    """Each scene's route, chosen once for its camera from a sample of that camera's scenes."""
    cameras = defaultdict(list)
    for scene in scenes:
        cameras[scene.camera].append(scene)
    chosen = {
        camera: model.route_camera(map(read_scene, evenly(own, SCENES_A_CAMERA)))
        for camera, own in cameras.items()
    }
    return [chosen[scene.camera] for scene in scenes]


def _query_boxes(split: Split) -> list[np.ndarray]:
    """(k, 4) for each scene."""
    boxes: list[list[np.ndarray]] = [[] for _ in split.scenes]
    for query in split.queries:
        boxes[query.scene].append(query.box)
    return [np.reshape(own, (-1, 4)) for own in boxes]
