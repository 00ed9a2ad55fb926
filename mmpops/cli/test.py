"""``mmpops test``."""

from argparse import ArgumentParser, Namespace

from mmpops.cli import flags

HEAVY = 'mmpops.apis.training'


def add_arguments(parser: ArgumentParser) -> None:
    flags.positionals(parser, config=flags.CONFIG, model=flags.MODEL)
    parser.add_argument('--show-dir', help="draw the first queries' rankings there")
    flags.add(parser, 'work_dir', 'cfg_options', 'import', 'launcher', 'local_rank')


def run(args: Namespace) -> None:
    """Test a config's domains."""
    from mmpops.apis import test

    test(**flags.keywords(args))
