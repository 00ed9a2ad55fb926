"""The ``mmpops`` command. Each subcommand is a module, which imports nothing heavy until it runs.

Such a module has ``add_arguments(parser)`` and ``run(args)``, whose docstring is its summary. It
may have ``TO_GO_ON``, advice after Ctrl-C. To have its libraries imported quickly first, it has
``HEAVY``, a module's name, or ``model_of(args)``, which gives the model folder that it opens.
"""

import importlib
import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from contextlib import nullcontext, suppress

from mmpops import __version__
from mmpops.cli.process import quick_imports, take_process
from mmpops.errors import InputError, blame

COMMANDS = (
    'new', 'index', 'search', 'sources', 'forget', 'learn', 'info', 'remove', 'copy', 'check',
    'eval', 'score', 'demo', 'train', 'test',
)  # fmt: skip


def main(argv: Sequence[str] | None = None) -> int:
    """Without ``argv`` it reads the command line, and takes the process for its own."""
    args = build_parser().parse_args(argv)
    from mmpops.scratch import sweep  # after --help, which need not wait for it

    try:
        if argv is None:
            take_process()
        sweep()
        if vars(args).get('launcher', 'none') != 'none':
            os.environ.setdefault('LOCAL_RANK', str(args.local_rank))
        if heavy := _heavy_module(args):
            with quick_imports('config' in args) if argv is None else nullcontext():
                importlib.import_module(heavy)
        for module in vars(args).get('imports') or ():
            with blame(f'--import {module}'):
                importlib.import_module(module)
        args.command.run(args)
    except (InputError, OSError) as error:
        print(f'mmpops: {error}', file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print(
            f'\nmmpops: stopped. {getattr(args.command, "TO_GO_ON", "")}'.rstrip(), file=sys.stderr
        )
        return 130
    return 0


def _heavy_module(args: Namespace) -> str | None:
    if not hasattr(args.command, 'model_of'):
        return getattr(args.command, 'HEAVY', None)
    from mmpops.storage.model_files import ModelFiles

    with suppress(InputError):  # which the command reports in its turn
        folder = ModelFiles(args.command.model_of(args))
        if folder.exists() and not folder.is_two_step:
            return 'mmpops.engine.model_folder'
    return None


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(prog='mmpops', description='Continual person search.')
    parser.add_argument('--version', action='version', version=__version__)
    commands = parser.add_subparsers(required=True, metavar='COMMAND')
    for name in COMMANDS:
        command = importlib.import_module(f'{__name__}.{name}')
        sub = commands.add_parser(name, help=command.run.__doc__, description=command.run.__doc__)
        sub.set_defaults(command=command)
        command.add_arguments(sub)
    return parser
