"""``mmpops sources`` and ``mmpops forget``. They do not import torch."""

import json
from argparse import Namespace

from mmpops.errors import printable
from mmpops.evaluation.report import markdown_table
from mmpops.search.store import Store


def show(args: Namespace) -> None:
    sources = Store(args.index).summary()
    if args.json:
        print(json.dumps(sources))
        return
    rows = (
        [
            printable(own['source']) + ('' if own['complete'] else ' (unfinished)'),
            *(str(own['pictures']), str(own['people']), ', '.join(own['domains'])),
        ]
        for own in sources
    )
    print(markdown_table(['Source', 'Pictures', 'People', 'Domain'], rows))


def forget(args: Namespace) -> None:
    count = Store(args.index).forget(args.sources)
    print(f'Deleted all that {args.index} held of {count} file{"s" * (count > 1)}.')
