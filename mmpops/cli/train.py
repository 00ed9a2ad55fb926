"""``mmpops train``."""

from argparse import ArgumentParser, Namespace

from mmpops.cli import flags

HEAVY, TO_GO_ON = 'mmpops.apis.training', 'Add --resume to go on.'


def add_arguments(parser: ArgumentParser) -> None:
    flags.positionals(parser, config=flags.CONFIG)
    flags.switches(
        parser, amp='mixed precision', auto_scale_lr='scale learning rates with the batch'
    )
    flags.add(parser, *flags.RUNNING, 'import', 'launcher', 'local_rank')


def run(args: Namespace) -> None:
    """Train a config."""
    from mmpops.apis import train

    train(**flags.keywords(args))
