"""``mmpops eval``."""

import sys
from argparse import Namespace
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np

from mmpops.commands.score import print_scores
from mmpops.data_flags import reader_options
from mmpops.datasets import read_split
from mmpops.datasets.check import find_problems
from mmpops.datasets.turning import size_of, turned_split
from mmpops.engine.device import place
from mmpops.engine.model_folder import ModelFolder
from mmpops.engine.testing import Tester, most_shrunk, routing_counts
from mmpops.errors import InputError, raise_problems, tell
from mmpops.evaluation import score
from mmpops.files import check_output
from mmpops.media.framing import framing_notes, is_narrow
from mmpops.media.turning import turned_boxes


def run(args: Namespace) -> None:
    folder = ModelFolder(args.model)
    if args.out:
        check_output(Path(args.out), 'results')
    split = read_split(args.data, 'test', **reader_options(args, folder.classes))
    if not split.scenes:
        raise InputError(f'{args.data}: has no test split')
    tell(split.notes)
    raise_problems(find_problems(split))
    upright = turned_split(split, args.rotate or 0)

    with redirect_stdout(sys.stderr):  # MMEngine logs to standard output
        model = place(folder.load())
        if not model.domains:
            raise InputError(f'{args.model}: has learned no domain yet')
        if not (model.router or args.domain) and len({d.scale for d in model.domains}) > 1:
            raise InputError(f'{args.model}: has no router to choose an input size; give --domain')
        tester = Tester(model)
        by_camera = args.route_by_camera and model.router
        domain = tester.domains_by_camera(upright) if by_camera else args.domain
        results: Any = tester.results(upright, domain=domain)
    sizes = np.array(list(map(size_of, upright.scenes)))
    results.boxes = turned_boxes(results.boxes, sizes[results.image_index].T, -(args.rotate or 0))
    results.boxes = results.boxes.astype(np.float32)
    if args.out:
        results.save(Path(args.out))
    scores = score(split, results, args.cross_camera, args.coco, cbgm=args.cbgm)
    routing = routing_counts(results, model.domain_names)
    print_scores(dict(scores, routing=routing), args.json)
    tell(framing_notes(sum(is_narrow(*size) for size in sizes), most_shrunk(model, results, sizes)))
    if unfamiliar := results.image_unfamiliar.sum():
        print(f'{unfamiliar} images are unlike every learned domain.', file=sys.stderr)
