"""``mmpops check``."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from mmpops.cli import flags


def add_arguments(parser: ArgumentParser) -> None:
    flags.positionals(parser, data=flags.DATA)
    flags.add(parser, *flags.READING)


def run(args: Namespace) -> None:
    """Count a dataset and list its problems."""
    from mmpops.datasets.readers import read_dataset
    from mmpops.datasets.report import print_report

    print_report(read_dataset(**flags.keywords(args)), Path(args.data))
