"""``mmpops eval``."""

import sys
from argparse import Namespace
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from mmpops.commands.score import print_scores
from mmpops.data_flags import reader_options
from mmpops.datasets import read_split
from mmpops.datasets.check import find_problems
from mmpops.engine.device import place
from mmpops.engine.model_folder import ModelFolder
from mmpops.engine.testing import Tester, routing_counts
from mmpops.errors import InputError, raise_problems
from mmpops.evaluation import score


def run(args: Namespace) -> None:
    folder = ModelFolder(args.model)
    split = read_split(args.data, 'test', **reader_options(args, folder.classes))
    if not split.scenes:
        raise InputError(f'{args.data}: has no test split')
    raise_problems(find_problems(split))

    with redirect_stdout(sys.stderr):  # MMEngine logs to standard output
        model = place(folder.load())
        if not model.domains:
            raise InputError(f'{args.model}: has learned no domain yet')
        if not (model.router or args.domain) and len({d.scale for d in model.domains}) > 1:
            raise InputError(f'{args.model}: has no router to choose an input size; give --domain')
        tester = Tester(model)
        by_camera = args.route_by_camera and model.router
        domain = tester.domains_by_camera(split) if by_camera else args.domain
        results: Any = tester.results(split, domain=domain)
    if args.out:
        results.save(Path(args.out))
    scores = score(split, results, args.cross_camera, args.coco, cbgm=args.cbgm)
    routing = routing_counts(results, model.domain_names)
    print_scores(dict(scores, routing=routing), args.json)
    if unfamiliar := results.image_unfamiliar.sum():
        print(f'{unfamiliar} images are unlike every learned domain.', file=sys.stderr)
