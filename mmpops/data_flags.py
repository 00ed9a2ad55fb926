"""The flags that say how to read a dataset, shared by the commands that read one."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from typing import Any

_FLAGS: dict[str, dict[str, Any]] = dict(
    gallery=dict(help='the protocol of CUHK-SYSU or MovieNet-PS: a size, occlusion or resolution'),
    person_class=dict(
        action='append',
        metavar='NAME',
        help='the name or number of the class of people; repeat it for several',
    ),
    first_frame=dict(type=int, choices=(0, 1), help='the number of the first frame in the labels'),
    shared_ids=dict(
        action='store_true', default=None, help='a track id means the same person in every video'
    ),
    test_on=dict(choices=('val', 'test'), help='the subset to test on, where there are both'),
    label_files=dict(
        metavar='PATTERN', help='the annotation files to read: a file, folder or pattern in DATA'
    ),
    min_visibility=dict(
        type=float, metavar='SHARE', help='a less visible person has no identity (default: 0.25)'
    ),
    video_frames=dict(
        type=int, metavar='N', help='the most frames to take from a labelled video (default: 2000)'
    ),
)


def add_data_flags(parser: ArgumentParser) -> None:
    group = parser.add_argument_group('reading the data')
    for name, settings in _FLAGS.items():
        group.add_argument(f'--{name.replace("_", "-")}', **settings)


def reader_options(args: Namespace, classes: Sequence[str] | None = None) -> dict[str, Any]:
    """The keywords for ``read_split`` that the user set."""
    options = {name: getattr(args, name) for name in _FLAGS} | dict(classes=classes)
    return {name: value for name, value in options.items() if value is not None}
