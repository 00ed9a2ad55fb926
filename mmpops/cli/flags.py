"""The arguments that several commands share."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace, _ActionsContainer
from collections.abc import Iterable
from typing import Any

CONFIG, MODEL, DATA = 'a config file', 'a model folder', 'a dataset folder'
INDEX, NAME = 'an index folder', 'the name of a domain'


def model_of(args: Namespace) -> str:
    return args.model


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f'must be a positive integer, not {text}')
    return int(text)


READING: dict[str, dict[str, Any]] = dict(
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
    exclude_identities=dict(metavar='ID,ID', help='of a set of crops: leave these out of training'),
    video_frames=dict(
        type=int, metavar='N', help='the most frames to take from a labelled video (default: 2000)'
    ),
)
SCORING: dict[str, dict[str, Any]] = dict(
    cross_camera=dict(action='store_true', help='search other cameras only'),
    coco=dict(action='store_true', help="add pycocotools' box AP"),
    cbgm=dict(nargs=2, type=count, metavar=('K1', 'K2'), help='use context'),
)
RUNNING: dict[str, dict[str, Any]] = dict(
    resume=dict(action='store_true', help='continue an earlier run'),
    overwrite=dict(action='store_true', help='replace an earlier run, or domain, of that name'),
    work_dir=dict(help='where to write; by default under work_dirs'),
    cfg_options=dict(nargs='+', action='extend', metavar='KEY=VALUE', help='override the config'),
)
_OTHERS: dict[str, dict[str, Any]] = {
    'json': dict(action='store_true', help='print one JSON value'),
    'rotate': dict(type=int, choices=[0, 90, 180, 270], help='clockwise, to turn pictures upright'),
    'import': dict(action='append', dest='imports', metavar='MODULE', help='registers your types'),
    'launcher': dict(choices=['none', 'pytorch', 'slurm', 'mpi'], default='none'),
    'local_rank': dict(type=int, default=0),
}


def add(parser: ArgumentParser, *names: str) -> None:
    for name in names:
        spellings = [f'--{name.replace("_", "-")}', *['--local_rank'] * (name == 'local_rank')]
        parser.add_argument(*spellings, **(READING | SCORING | RUNNING | _OTHERS)[name])


def positionals(parser: ArgumentParser, **texts: str) -> None:
    for name, text in texts.items():
        parser.add_argument(name, metavar=name.upper(), help=text)


def switches(parser: _ActionsContainer, **texts: str) -> None:
    for name, text in texts.items():
        parser.add_argument(f'--{name.replace("_", "-")}', action='store_true', help=text)


def keywords(args: Namespace, names: Iterable[str] = ()) -> dict[str, Any]:
    """These arguments, or all that a command's function takes, as far as the user set them."""
    names = names or vars(args).keys() - {'command', 'json', 'imports', 'local_rank'}
    return {name: value for name in names if (value := getattr(args, name)) is not None}
