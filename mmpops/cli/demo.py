"""``mmpops demo``."""

from argparse import ArgumentParser, Namespace

from mmpops.cli import flags

HEAVY, TO_GO_ON = 'mmpops.apis.demo', 'Add --resume to go on.'


def add_arguments(parser: ArgumentParser) -> None:
    flags.add(parser, *flags.RUNNING)


def run(args: Namespace) -> None:
    """Learn three toy domains, in work_dirs/demo."""
    from mmpops.apis.demo import demo

    demo(**flags.keywords(args))
