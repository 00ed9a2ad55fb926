"""``mmpops index``."""

from argparse import Namespace

from mmengine.dist import is_main_process

from mmpops.engine.processes import join_processes
from mmpops.errors import InputError, printable, tell
from mmpops.search.index import PersonIndex


def run(args: Namespace) -> None:
    join_processes(args.launcher)
    index = PersonIndex(args.out, args.model)
    done = index.add(args.inputs, args.rate, args.domain, args.route_frames, args.rotate)
    if not is_main_process():
        return
    tell([*(f'Unreadable: {problem}' for problem in done.problems), *done.notes])
    print('\n'.join(map(printable, done.sentences())))
    if done.problems and not (done.pictures or done.files or done.unchanged or done.recognised):
        raise InputError('no file could be read')
