"""``mmpops forget``."""

from argparse import ArgumentParser, Namespace

from mmpops.cli import flags


def add_arguments(parser: ArgumentParser) -> None:
    flags.positionals(parser, index=flags.INDEX)
    parser.add_argument('sources', metavar='SOURCE', nargs='*', help='a file or a folder')
    flags.switches(parser, gone='only the files that are missing or replaced')


def run(args: Namespace) -> None:
    """Delete files from an index."""
    from mmpops.search.store import Store

    count = Store(args.index).forget(args.sources or None, args.gone)
    print(f'Deleted all that {args.index} held of {count} file{"s" * (count != 1)}.')
