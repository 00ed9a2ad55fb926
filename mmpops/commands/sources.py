"""``mmpops sources`` and ``mmpops forget``. They do not import torch."""

import json
from argparse import Namespace
from typing import Any

from mmpops.errors import printable
from mmpops.evaluation.report import markdown_table
from mmpops.search.store import Store


def show(args: Namespace) -> None:
    sources = Store(args.index).summary()
    if args.json:
        print(json.dumps(sources))
        return
    rows = (
        [_name(own), str(own['pictures']), str(own['people']), ', '.join(own['domains'])]
        for own in sources
    )
    print(markdown_table(['Source', 'Pictures', 'People', 'Domain'], rows))
    for own in sources:
        for note in own['notes'] + [f'has the same content as {copy}' for copy in own['copies']]:
            print(printable(f'{own["source"]}: {note}'))


def forget(args: Namespace) -> None:
    count = Store(args.index).forget(args.sources or None, args.gone)
    print(f'Deleted all that {args.index} held of {count} file{"s" * (count != 1)}.')


def _name(source: dict[str, Any]) -> str:
    marks = [source['state']] * (source['state'] != 'present')
    marks += ['unfinished'] * (not source['complete'])
    return printable(source['source']) + (f' ({", ".join(marks)})' if marks else '')
