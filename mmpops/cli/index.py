"""``mmpops index``."""

from argparse import ArgumentParser, BooleanOptionalAction, Namespace

from mmpops.cli import flags
from mmpops.errors import InputError, printable, tell

TO_GO_ON, model_of = 'The same command goes on from here.', flags.model_of


def add_arguments(parser: ArgumentParser) -> None:
    flags.positionals(parser, model=flags.MODEL)
    add = parser.add_argument
    add('inputs', metavar='INPUT', nargs='+', help='images, videos and folders of them')
    add('--out', metavar='INDEX', required=True, help='the index folder to make or add to')
    add('--rate', type=float, help='frames a second of video; default 1')
    add('--domain', help='use this domain, and do not route')
    add('--route-frames', action=BooleanOptionalAction, help='or each video once')
    flags.add(parser, 'rotate', 'import', 'launcher', 'local_rank')


def run(args: Namespace) -> None:
    """Index the people in footage."""
    from mmpops.search import PersonIndex

    if args.launcher != 'none':
        from mmpops.inference.processes import join_processes

        join_processes(args.launcher)
    index = PersonIndex(args.out, args.model)
    done = index.add(args.inputs, args.rate, args.domain, args.route_frames, args.rotate)
    if index.model.peers.rank:
        return
    tell([*(f'Unreadable: {problem}' for problem in done.problems), *done.notes])
    print('\n'.join(map(printable, done.sentences())))
    if done.problems and not (done.pictures or done.files or done.unchanged or done.recognised):
        raise InputError('no file could be read')
