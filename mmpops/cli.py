"""The ``mmpops`` command. It imports nothing heavy until a subcommand runs."""

import importlib
import sys
from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any

from mmpops import __version__
from mmpops.data_flags import add_data_flags
from mmpops.errors import InputError
from mmpops.startup import quick_imports, take_process

Command = Callable[..., ArgumentParser]
CONFIG, MODEL, DATA, INDEX = (
    'a config file',
    'a model folder',
    'a dataset folder',
    'an index folder',
)
NAME = 'the name of a domain'
TO_GO_ON = dict.fromkeys(('learn.run', 'index.run'), ' The same command goes on from here.')
TO_GO_ON |= dict.fromkeys(('run_config.train', 'demo.run'), ' Add --resume to go on.')


def main(argv: Sequence[str] | None = None) -> int:
    """Without ``argv`` it reads the command line, and takes the process for its own."""
    args = build_parser().parse_args(argv)
    module, function = args.target.split('.')
    if argv is None:
        take_process()
    from mmpops.scratch import sweep  # after --help, which need not wait for it

    sweep()
    try:
        with quick_imports(any_model=module == 'run_config') if argv is None else nullcontext():
            commands = importlib.import_module(f'mmpops.commands.{module}')
        getattr(commands, function)(args)
    except (InputError, OSError) as error:
        print(f'mmpops: {error}', file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print(f'\nmmpops: stopped.{TO_GO_ON.get(args.target, "")}', file=sys.stderr)
        return 130
    return 0


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(prog='mmpops', description='Continual person search.')
    parser.add_argument('--version', action='version', version=__version__)
    command = partial(_command, parser.add_subparsers(required=True, metavar='COMMAND'))
    for add_commands in (_for_models, _for_footage, _for_data, _for_configs):
        add_commands(command)
    return parser


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f'must be a positive integer, not {text}')
    return int(text)


def _command(commands: Any, name: str, target: str, summary: str, /, **positionals: str) -> Any:
    sub = commands.add_parser(name, help=summary, description=summary)
    sub.set_defaults(target=target)
    for key, text in positionals.items():
        sub.add_argument(key, metavar=key.upper(), help=text)
    return sub


def _switches(sub: Any, **texts: str) -> None:
    for name, text in texts.items():
        sub.add_argument(f'--{name.replace("_", "-")}', action='store_true', help=text)


def _json(sub: ArgumentParser) -> None:
    _switches(sub, json='print one JSON value')


def _rotate(sub: ArgumentParser) -> None:
    text = 'degrees clockwise that turn the pictures upright'
    sub.add_argument('--rotate', type=int, choices=[0, 90, 180, 270], help=text)


def _launcher(sub: ArgumentParser) -> None:
    sub.add_argument('--launcher', choices=['none', 'pytorch', 'slurm', 'mpi'], default='none')
    sub.add_argument('--local_rank', '--local-rank', type=int, default=0)


def _for_models(command: Command) -> None:
    data = 'a dataset folder, a folder of images or videos, or a video'
    learn = command('learn', 'learn.run', 'Add a domain to a model.', model=MODEL, data=data)
    learn.add_argument('--name', required=True, help=NAME)
    learn.add_argument('--steps', type=count, help='by default, chosen from the data')
    learn.add_argument('--max-frames', type=count, help='to sample without labels; default 600')
    learn.add_argument('--pretrain', metavar='DATA', help='with --new: boxes for the detector')
    _switches(learn, new='make MODEL too', ignore_labels='learn from the images alone')
    _rotate(learn)
    add_data_flags(learn)

    _json(command('info', 'domains.info', "List a model's domains.", model=MODEL))
    command('remove', 'domains.remove', 'Delete a domain from a model.', model=MODEL, name=NAME)
    summary, source = 'Copy a domain into a model.', 'a model folder with the same base'
    copy = command('copy', 'domains.copy', summary, source=source, name=NAME, model=MODEL)
    for sub in (learn, copy):
        _switches(sub, overwrite='replace a domain of that name')


def _for_footage(command: Command) -> None:
    index = command('index', 'index.run', 'Index the people in footage.', model=MODEL)
    add = index.add_argument
    add('inputs', metavar='INPUT', nargs='+', help='images, videos and folders of them')
    add('--out', metavar='INDEX', required=True, help='the index folder to make or add to')
    add('--rate', type=float, help='frames a second of video; default 1')
    add('--domain', help='use this domain, and do not route')
    add('--route-frames', action=BooleanOptionalAction, help='or each video once')
    _rotate(index)
    _launcher(index)

    search = command('search', 'search.run', 'Find a person in an index.', index=INDEX)
    add, corners = search.add_argument, ('X1', 'Y1', 'X2', 'Y2')
    add('queries', metavar='QUERY', nargs='+', help='a scene, a crop of a person, or a video')
    add('--box', nargs=4, type=float, action='append', metavar=corners, help='the person')
    add('--at', action='append', metavar='TIME', help='in a video: 83.5 or 1:23.5')
    add('--top', type=count, default=10, metavar='K', help='results a query; default 10')
    add('--threshold', type=float, help='the least similarity of a match; default 0.55')
    add('--source', action='append', metavar='PATH', help='search only this file or folder')
    add('--model', help='by default, the model that made the index')
    add('--html', metavar='FILE', help='write a page of the results')
    add('--png', metavar='FILE', help='write a picture of the results')
    _switches(search, crop='each query is a crop', matches_only='leave out the other results')
    _rotate(search)
    _json(search)

    _json(command('sources', 'sources.show', 'List the files in an index.', index=INDEX))
    forget = command('forget', 'sources.forget', 'Delete files from an index.', index=INDEX)
    forget.add_argument('sources', metavar='SOURCE', nargs='*', help='a file or a folder')
    _switches(forget, gone='only the files that are missing or replaced')


def _for_data(command: Command) -> None:
    check = command('check', 'check.run', 'Count a dataset and list its problems.', data=DATA)
    summary = "Score a dataset's test split."
    evaluate = command('eval', 'evaluate.run', summary, model=MODEL, data=DATA)
    score = command(
        'score',
        'score.run',
        'Score saved results.',
        annotations='a dataset folder, a COCO JSON file or a TestG .mat file',
        results='the .npz file that testing saved',
    )
    for sub in (check, score, evaluate):
        add_data_flags(sub)
    for sub in (score, evaluate):
        _switches(sub, cross_camera='search other cameras only', coco="add pycocotools' box AP")
        sub.add_argument('--cbgm', nargs=2, type=count, metavar=('K1', 'K2'), help='use context')
        _json(sub)
    routing = evaluate.add_mutually_exclusive_group()
    routing.add_argument('--domain', help='use this domain for every image')
    _switches(routing, route_by_camera='one domain a camera')
    evaluate.add_argument('--out', metavar='RESULTS.npz', help='save the results')
    _rotate(evaluate)


def _for_configs(command: Command) -> None:
    demo = command('demo', 'demo.run', 'Learn three toy domains, in work_dirs/demo.')
    train = command('train', 'run_config.train', 'Train a config.', config=CONFIG)
    summary = "Test a config's domains."
    test = command('test', 'run_config.test', summary, config=CONFIG, model=MODEL)
    for sub in (demo, train):
        earlier = sub.add_mutually_exclusive_group()
        _switches(earlier, resume='continue an earlier run', overwrite='replace an earlier run')
    for sub in (demo, train, test):
        sub.add_argument('--work-dir', help='where to write; by default under work_dirs')
        pairs: dict[str, Any] = dict(nargs='+', action='extend', metavar='KEY=VALUE')
        sub.add_argument('--cfg-options', help='override the config', **pairs)
    _switches(train, amp='mixed precision', auto_scale_lr='scale learning rates with the batch')
    test.add_argument('--show-dir', help="draw the first queries' rankings there")
    _launcher(train)
    _launcher(test)
