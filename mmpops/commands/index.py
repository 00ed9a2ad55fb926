"""``mmpops index``."""

import sys
from argparse import Namespace

from mmengine.dist import is_main_process

from mmpops.engine.processes import join_processes
from mmpops.errors import InputError, printable
from mmpops.search.index import PersonIndex


def run(args: Namespace) -> None:
    join_processes(args.launcher)
    index = PersonIndex(args.out, args.model)
    done = index.add(args.inputs, args.rate, args.domain, args.route_frames)
    if not is_main_process():
        return
    for problem in done.problems:
        print(f'Unreadable: {printable(problem)}', file=sys.stderr)
    print(
        f'Indexed {done.people} people in {done.pictures} pictures. Files: {done.files} indexed, '
        f'{done.unchanged} unchanged, {len(done.problems)} unreadable.'
    )
    if done.ignored:
        kinds = (
            f'{count} {suffix or "without a suffix"}' for suffix, count in done.ignored.items()
        )
        print(f'Ignored, as of no known type: {printable(", ".join(kinds))}.')
    if done.unfamiliar:
        print(
            f'{done.unfamiliar} pictures are unlike every learned domain; '
            '`mmpops learn` on such footage gives better matches.'
        )
    if done.problems and not (done.pictures or done.unchanged):
        raise InputError('no file could be read')
