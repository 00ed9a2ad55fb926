"""Tabulate models beside their two networks alone: across cameras, on scenes and on crop sets."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import across_cameras
from peer import Peer

from mmpops.apis import evaluate
from mmpops.cli.process import keep_freed_memory
from mmpops.runtime import SearchModel, open_model
from mmpops.tables import markdown_table, percent

ACROSS = ['Across: mAP / top-1', 'Likely and right', 'Likely but absent', 'Calibration gap']


def row_of(model: SearchModel, args: Namespace) -> list[str]:
    cells = []
    if args.across:
        own = across_cameras.measure(model, *args.across)
        verdicts = [percent(own['found']), percent(own['false']), f'{own["gap"]:.2f}']
        cells += [f'{percent(own["mAP"])} / {percent(own["top1"])}']
        cells += ['-'] * len(verdicts) if isinstance(model, Peer) else verdicts
    for data in args.data:
        scores = evaluate(model, data)
        cells.append(' / '.join(percent(scores[key]) for key in ('mAP', 'det_AP') if key in scores))
    return cells


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument('models', nargs='*', type=Path, metavar='MODEL')
    parser.add_argument(
        '--peers', nargs='+', type=Path, default=[], help='use their networks alone'
    )
    parser.add_argument('--across', nargs=3, type=Path, metavar=('SCENES', 'MARKET', 'LINKS'))
    parser.add_argument('--data', nargs='+', type=Path, default=[], help='mAP, and detection AP')
    args = parser.parse_args()
    keep_freed_memory()
    rows = [[f'{own.name}, networks alone', *row_of(Peer.of(own), args)] for own in args.peers]
    rows += [[own.name, *row_of(open_model(own), args)] for own in args.models]
    header = ['Model', *ACROSS * bool(args.across), *(data.name for data in args.data)]
    print(markdown_table(header, rows))


if __name__ == '__main__':
    main()
