"""The ``mmpops`` command. It imports nothing heavy until a subcommand runs."""

import importlib
import sys
from argparse import ArgumentParser
from collections.abc import Sequence

from mmpops import __version__
from mmpops.errors import InputError


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(prog='mmpops', description='Continual person search.')
    parser.add_argument('--version', action='version', version=__version__)
    commands = parser.add_subparsers(required=True, metavar='COMMAND')

    def command(name: str, target: str, summary: str, /, **positionals: str) -> ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=summary)
        sub.set_defaults(target=target)
        for key, text in positionals.items():
            sub.add_argument(key, metavar=key.upper(), help=text)
        return sub

    config, model, data = 'a config file', 'a model folder', 'a dataset folder'
    demo = command('demo', 'demo.run', 'Learn three toy domains, in work_dirs/demo.')
    train = command('train', 'run_config.train', 'Train a config.', config=config)
    test = command(
        'test', 'run_config.test', "Test a config's domains.", config=config, model=model
    )
    check = command('check', 'check.run', 'Count a dataset and list its problems.', data=data)
    score = command(
        'score',
        'score.run',
        'Score saved results.',
        annotations='a dataset folder, a COCO JSON file or a TestG .mat file',
        results='the .npz file that testing saved',
    )
    evaluate = command(
        'eval', 'evaluate.run', "Score a dataset's test split.", model=model, data=data
    )

    learn = command(
        'learn', 'learn.run', 'Add a labelled domain to a model.', model=model, data=data
    )
    info = command('info', 'domains.info', "List a model's domains.", model=model)
    name = 'the name of a domain'
    command('remove', 'domains.remove', 'Delete a domain from a model.', model=model, name=name)
    summary, source = 'Copy a domain into a model.', 'a model folder with the same base'
    copy = command('copy', 'domains.copy', summary, source=source, name=name, model=model)

    learn.add_argument('--name', required=True, help=name)
    learn.add_argument('--steps', type=int, help='by default, chosen from the data')
    learn.add_argument('--new', action='store_true', help='make MODEL too, with a new detector')
    learn.add_argument('--pretrain', metavar='DATA', help='with --new: boxes to train it on')
    for sub in (learn, copy):
        sub.add_argument('--overwrite', action='store_true', help='replace a domain of that name')
    for sub in (score, evaluate, info):
        sub.add_argument('--json', action='store_true', help='print one JSON value')
    for sub in (demo, train):
        earlier = sub.add_mutually_exclusive_group()
        earlier.add_argument('--resume', action='store_true', help='continue an earlier run')
        earlier.add_argument('--overwrite', action='store_true', help='replace an earlier run')
    for sub in (demo, train, test):
        sub.add_argument('--work-dir', help='where to write; by default under work_dirs')
        sub.add_argument(
            '--cfg-options',
            nargs='+',
            action='extend',
            metavar='KEY=VALUE',
            help='override the config',
        )
    for sub in (train, test):
        sub.add_argument('--launcher', choices=['none', 'pytorch', 'slurm', 'mpi'], default='none')
        sub.add_argument('--local_rank', '--local-rank', type=int, default=0)
    for sub in (check, score, evaluate):
        sub.add_argument(
            '--gallery',
            help='the protocol of CUHK-SYSU or MovieNet-PS: a size, occlusion or resolution',
        )
    for sub in (score, evaluate):
        sub.add_argument('--cross-camera', action='store_true', help='search other cameras only')
        sub.add_argument('--coco', action='store_true', help="add pycocotools' box AP")
    routing = evaluate.add_mutually_exclusive_group()
    routing.add_argument('--domain', help='use this domain for every image')
    routing.add_argument('--route-by-camera', action='store_true', help='one domain a camera')
    evaluate.add_argument('--out', metavar='RESULTS.npz', help='save the results')
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    args = build_parser().parse_args(argv)
    module, function = args.target.split('.')
    try:
        getattr(importlib.import_module(f'mmpops.commands.{module}'), function)(args)
    except (InputError, OSError) as error:
        print(f'mmpops: {error}', file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
