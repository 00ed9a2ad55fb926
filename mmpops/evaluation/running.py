"""Runs a model over scenes, and scores them on the scale that a search of an index uses."""

from collections import defaultdict
from collections.abc import MutableMapping, Sequence

import numpy as np

from mmpops.datasets.records import Scene, Split
from mmpops.datasets.splitting import evenly
from mmpops.datasets.turning import read_scene
from mmpops.evaluation.results import Results
from mmpops.runtime.driver import BATCH_SIZE, run_over
from mmpops.runtime.model import Found, Route, Routes, SearchModel
from mmpops.runtime.spaces import calibrate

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
        routed = iter(model.route([pixels for pixels, pin in zip(pictures, own) if not pin]))
        keys = [(number, pin or next(routed)) for number, pin in zip(numbers, own)]
        new = {key: pixels for key, pixels in zip(keys, pictures) if key not in known}
        found = model.find(list(new.values()), [r for _, r in new], [boxes[n] for n, _ in new])
        known.update(zip(new, found))
        return [known[key] for key in keys]

    return run_over(model, split.scenes, read_scene, find, 'Finding', batch_size)


def embed_in(
    model: SearchModel,
    scenes: Sequence[Scene],
    boxes: Sequence[np.ndarray],
    routes: Sequence[Route],
    batch_size: int = BATCH_SIZE,
) -> Sequence[np.ndarray]:
    """The embeddings (n, C) of each scene's ``boxes`` (n, 4)."""

    def embed(numbers: list[int], pictures: list[np.ndarray]) -> list[np.ndarray]:
        found = model.embed(pictures, [boxes[n] for n in numbers], [routes[n] for n in numbers])
        return [own.embeddings for own in found]

    return run_over(model, scenes, read_scene, embed, 'Embedding', batch_size)


def results_of(
    model: SearchModel, split: Split, found: Sequence[Found], batch_size: int = BATCH_SIZE
) -> Results:
    """As in a search, each route is a space of its own, in which every query is embedded."""
    results = Results.collect(split, found)
    if (
        results.bank_names is None
        or results.image_bank is None
        or not results.query_embeddings.size
    ):
        return results
    queries, homes = results.query_embeddings, np.array([query.scene for query in split.queries])
    by_domain, boxes = {}, _query_boxes(split)
    for domain in dict.fromkeys(results.domains.tolist()):
        away = [n for n in np.unique(homes).tolist() if found[n].route.domain != domain]
        routes = [found[n].route._replace(domain=domain) for n in away]
        scenes, own = [split.scenes[n] for n in away], [boxes[n] for n in away]
        by_domain[domain] = queries.copy()
        for number, embeddings in zip(away, embed_in(model, scenes, own, routes, batch_size)):
            by_domain[domain][homes == number] = embeddings

    spaces, space_of = results.bank_names.tolist(), results.image_bank[results.image_index]
    calibrations = []
    for number, domain in enumerate(spaces):
        people = results.embeddings[space_of == number], results.image_index[space_of == number]
        calibrations.append(calibrate(*people, model.strangers_in(domain)))
    results.query_embeddings = np.stack([by_domain[domain] for domain in spaces], 1)
    results.bank_calibration = np.stack(calibrations)
    return results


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
