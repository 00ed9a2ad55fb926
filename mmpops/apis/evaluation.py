"""Scores a saved model on a dataset."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from mmpops.datasets import read_split
from mmpops.datasets.check import find_problems
from mmpops.datasets.turning import size_of, turned_split
from mmpops.errors import InputError, raise_problems, tell
from mmpops.evaluation import Results, score
from mmpops.evaluation.running import find_in, given_in, results_of, routes_by_camera
from mmpops.evaluation.search import camera_numbers
from mmpops.files import Record, check_output
from mmpops.media.framing import framing_notes, is_narrow
from mmpops.media.turning import turned_boxes
from mmpops.runtime import Route, SearchModel, open_model
from mmpops.storage.model_files import ModelFiles


def evaluate(
    model: str | Path | SearchModel,
    data: str | Path,
    *,
    domain: str | None = None,
    route_by_camera: bool = False,
    given_boxes: bool = False,
    cross_camera: bool = False,
    coco: bool = False,
    cbgm: Sequence[int] | None = None,
    out: str | Path | None = None,
    rotate: int | None = None,
    **reading: object,
) -> Record:
    """``mmpops eval``. Returns what its ``--json`` prints. ``reading`` has the data's options."""
    if domain and route_by_camera:
        raise InputError('give a domain or route by camera, not both')
    if out:
        check_output(Path(out), 'results')
    if classes := (ModelFiles(model) if isinstance(model, str | Path) else model).classes:
        reading['classes'] = classes
    split = read_split(data, 'test', **reading)
    if not split.scenes:
        raise InputError(f'{data}: has no test split')
    tell(split.notes)
    raise_problems(find_problems(split))
    if cross_camera:
        camera_numbers(split)
    upright = turned_split(split, rotate or 0)

    opened = open_model(model) if isinstance(model, str | Path) else model
    if not (opened.can_route or domain):
        raise InputError(f'{model}: has no router to choose an input size; give --domain')
    routes = [Route(domain)] * len(split.scenes) if domain else None
    routes = routes_by_camera(opened, upright.scenes) if route_by_camera else routes
    if given_boxes and not (split.queries and opened.embedding_width):
        raise InputError(f'{data}: --given-boxes needs queries, and a model that embeds people')
    given_boxes = given_boxes or split.boxes_given
    found = (given_in if given_boxes else find_in)(opened, upright, routes)
    if cbgm and opened.shares_space:
        results = Results.collect(upright, found)
    else:
        results = results_of(opened, upright, found)
    sizes = np.array(list(map(size_of, upright.scenes)))
    boxes = turned_boxes(results.boxes, sizes[results.image_index].T, -(rotate or 0))
    results.boxes = boxes.astype(np.float32)
    if out:
        results.save(Path(out))
    if not given_boxes:
        narrow = sum(is_narrow(*size) for size in sizes)
        unfamiliar = sum(own.route.unfamiliar for own in found)
        tell(framing_notes(narrow, 1 / min(own.zoom for own in found), unfamiliar))
    routing = Counter(results.domains.tolist())
    scored = replace(split, all_boxes_known=False) if given_boxes else split  # nothing is detected
    scores = score(scored, results, cross_camera, coco, cbgm=cbgm)
    return dict(scores, routing={name: routing[name] for name in opened.domains})
