"""Time mmpops beside the literal baseline, for inference and training."""

import json
import sys
import tempfile
from argparse import ArgumentParser, Namespace
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import torch
from workload import Workload

from mmpops.compat import config_folder
from mmpops.tables import markdown_table

ON_GPU = torch.cuda.is_available()
FP32 = 'model.precision=fp32'
THE_PAPERS_WAY = FP32, 'model.scene_encoder.thumbnail=None'


def parse_args() -> Namespace:
    parser = ArgumentParser(description=__doc__)
    add = parser.add_argument
    add('--size', nargs=2, type=int, default=(1333, 800), metavar=('WIDTH', 'HEIGHT'))
    add('--batch-size', type=int, default=8 if ON_GPU else 1)
    add('--steps', type=int, default=40 if ON_GPU else 3, help='timed steps of each measurement')
    add('--tasks', nargs='+', choices=['inference', 'training'], default=['inference', 'training'])
    add('--domains', nargs='+', type=int, default=[], help='also time these numbers of domains')
    add('--also', nargs='+', default=[], metavar='CONFIG', help='other models to time')
    add('--only', nargs='+', default=[], metavar='CONFIG', help='time these and nothing else')
    add('--cfg-options', nargs='+', default=[], metavar='KEY=VALUE', help='for every model')
    add('--no-compile', action='store_true', help='on a GPU, leave out the compiled variant')
    add('--json', action='store_true', help='print one JSON object')
    return parser.parse_args()


def _measure(workload: Workload, training: bool, thorough: bool) -> dict[str, Any]:
    sys.stdout = sys.stderr
    from timing import measure

    return measure(workload, training, thorough)


def variants(paper: Workload, args: Namespace, task: str) -> dict[str, tuple[Workload, bool]]:
    """What to time, and whether to break it down."""
    if args.only:
        return {Path(file).stem: (replace(paper, config=file), False) for file in args.only}
    # The first two are on equal terms. Each later one changes one thing.
    literal = replace(paper, options=(*paper.options, *THE_PAPERS_WAY))
    timed = {'baseline': (replace(literal, baseline=True), True), 'mmpops': (literal, True)}
    timed['+ thumbnail routing'] = replace(paper, options=(*paper.options, FP32)), False
    timed['+ precision of the device'] = paper, False
    if not ON_GPU:
        timed['baseline, plain allocator'] = replace(literal, baseline=True, tuned=False), False
    elif not args.no_compile:
        timed['+ compiled'] = replace(paper, compiled=True), False
    if task == 'inference':
        if paper.batch_size > 1:
            timed['batch 1'] = replace(paper, batch_size=1), False
            timed['baseline, batch 1'] = replace(literal, batch_size=1, baseline=True), False
        timed |= {f'{n} domains': (replace(paper, domains=n), False) for n in args.domains}
    return timed | {Path(file).stem: (replace(paper, config=file), True) for file in args.also}


def run(args: Namespace, folder: Path) -> dict[str, Any]:
    config = str(config_folder() / 'pops/pops_swin-s_thumbnail_cps.py')
    schedule = args.batch_size, 5 if ON_GPU else 2, args.steps
    paper = Workload(config, tuple(args.cfg_options), folder, tuple(args.size), *schedule)
    device = torch.cuda.get_device_name() if ON_GPU else f'{torch.get_num_threads()} CPU threads'
    report = dict(device=device, torch=torch.__version__, size=args.size, batch=args.batch_size)
    for task in args.tasks:
        report[task] = results = {}
        for name, (workload, thorough) in variants(paper, args, task).items():
            print(f'Timing {task}: {name}', file=sys.stderr)
            # A new process each, so that no side inherits the other's memory or caches.
            with ProcessPoolExecutor(1, get_context('spawn')) as pool:
                results[name] = pool.submit(
                    _measure, workload, task == 'training', thorough
                ).result()
        if not args.only:
            speedup = results['baseline']['model_ms'] / results['mmpops']['model_ms']
            report[f'{task}_speedup'] = speedup
    return report


def table(task: str, results: dict[str, dict]) -> str:
    columns = {
        'Model, ms': 'model_ms',
        'From files, ms': 'end_to_end_ms',
        'Peak GiB': 'memory_gib',
        'Warm-up, s': 'warm_up_s',
    }
    parts = list(results.get('mmpops', {}).get('parts_ms', ()))
    rows = []
    for name, result in results.items():
        values = [*map(result.get, columns.values()), *map(result.get('parts_ms', {}).get, parts)]
        rows.append([name, *('' if value is None else f'{value:.1f}' for value in values)])
    return markdown_table([f'{task.title()}, an image', *columns, *parts], rows)


def main() -> None:
    args = parse_args()
    with tempfile.TemporaryDirectory() as folder:
        report = run(args, Path(folder))
    if args.json:
        print(json.dumps(report))
        return
    print(f'{report["device"]}, torch {report["torch"]}, batch {args.batch_size}')
    for task in args.tasks:
        print(f'\n{table(task, report[task])}')
        if not args.only:
            print(f'\nSpeed-up on equal terms: {report[f"{task}_speedup"]:.2f} times')


if __name__ == '__main__':
    main()
