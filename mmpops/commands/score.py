"""``mmpops score``. It does not import torch."""

import json
import sys
from argparse import Namespace

from mmpops.data_flags import reader_options
from mmpops.datasets import read_split
from mmpops.errors import printable
from mmpops.evaluation import Results, score
from mmpops.evaluation.report import percent


def run(args: Namespace) -> None:
    results = Results.load(args.results)
    classes = None if results.class_names is None else results.class_names.tolist()
    split = read_split(args.annotations, 'test', **reader_options(args, classes))
    for note in split.notes:
        print(printable(note), file=sys.stderr)
    print_scores(score(split, results, args.cross_camera, args.coco, cbgm=args.cbgm), args.json)


def print_scores(scores: dict, as_json: bool) -> None:
    if as_json:
        print(json.dumps(scores))
        return
    for name, value in scores.items():
        if isinstance(value, dict):
            print(f'{name:<12}' + ', '.join(f'{key} {count}' for key, count in value.items()))
        else:
            print(f'{name:<12}{percent(value):>5}')
