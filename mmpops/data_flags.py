"""The flags that say how to read a dataset, shared by the commands that read one."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from typing import Any


def add_data_flags(parser: ArgumentParser) -> None:
    protocols = 'the protocol of CUHK-SYSU or MovieNet-PS: a size, occlusion or resolution'
    parser.add_argument('--gallery', help=protocols)


def reader_options(args: Namespace, classes: Sequence[str] | None = None) -> dict[str, Any]:
    """The keywords for ``read_split`` that the user set."""
    options = dict(gallery=args.gallery, classes=classes)
    return {name: value for name, value in options.items() if value is not None}
