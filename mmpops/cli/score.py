"""``mmpops score``."""

import json
from argparse import ArgumentParser, Namespace

from mmpops.cli import flags
from mmpops.tables import percent


def add_arguments(parser: ArgumentParser) -> None:
    annotations = 'a dataset folder, a COCO JSON file or a TestG .mat file'
    flags.positionals(parser, annotations=annotations, results='the .npz file that testing saved')
    flags.add(parser, *flags.SCORING, 'json', *flags.READING)


def run(args: Namespace) -> None:
    """Score saved results."""
    from mmpops.datasets import read_split
    from mmpops.evaluation import Results, score

    results, reading = Results.load(args.results), flags.keywords(args, flags.READING)
    if results.class_names is not None:
        reading['classes'] = results.class_names.tolist()
    split = read_split(args.annotations, 'test', **reading)
    print_scores(score(split, results, **flags.keywords(args, flags.SCORING)), args.json)


def print_scores(scores: dict, as_json: bool) -> None:
    if as_json:
        print(json.dumps(scores))
        return
    for name, value in scores.items():
        if value == {}:
            continue
        if isinstance(value, dict):
            print(f'{name:<12}' + ', '.join(f'{key} {count}' for key, count in value.items()))
        else:
            print(f'{name:<12}{percent(value):>5}')
