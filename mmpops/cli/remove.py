"""``mmpops remove``."""

from argparse import ArgumentParser, Namespace

from mmpops.cli import flags


def add_arguments(parser: ArgumentParser) -> None:
    flags.positionals(parser, model=flags.MODEL, name=flags.NAME)


def run(args: Namespace) -> None:
    """Delete a domain from a model."""
    from mmpops.storage.model_files import ModelFiles

    ModelFiles(args.model).remove_domain(args.name)
    print(f'Removed {args.name} from {args.model}.')
