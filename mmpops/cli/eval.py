"""``mmpops eval``."""

import sys
from argparse import ArgumentParser, Namespace
from contextlib import redirect_stdout

from mmpops.cli import flags
from mmpops.cli.score import print_scores

model_of = flags.model_of


def add_arguments(parser: ArgumentParser) -> None:
    flags.positionals(parser, model=flags.MODEL, data=flags.DATA)
    routing = parser.add_mutually_exclusive_group()
    routing.add_argument('--domain', help='use this domain for every image')
    flags.switches(routing, route_by_camera='one domain a camera')
    flags.switches(parser, given_boxes='embed the true boxes, and do not detect')
    parser.add_argument('--out', metavar='RESULTS.npz', help='save the results')
    flags.add(parser, *flags.SCORING, 'json', 'rotate', 'import', *flags.READING)


def run(args: Namespace) -> None:
    """Score a dataset's test split."""
    from mmpops.apis import evaluate

    with redirect_stdout(sys.stderr):  # MMEngine logs to standard output
        scores = evaluate(**flags.keywords(args))
    print_scores(scores, args.json)
