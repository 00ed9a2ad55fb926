"""``mmpops copy``."""

from argparse import ArgumentParser, Namespace

from mmpops.cli import flags


def add_arguments(parser: ArgumentParser) -> None:
    source = 'a model folder with the same base'
    flags.positionals(parser, source=source, name=flags.NAME, model=flags.MODEL)
    flags.add(parser, 'overwrite')


def run(args: Namespace) -> None:
    """Copy a domain into a model."""
    from mmpops.storage.model_files import ModelFiles

    ModelFiles(args.model).copy_domain(ModelFiles(args.source), args.name, args.overwrite)
    print(f'Copied {args.name} from {args.source} to {args.model}.')
