"""``mmpops sources``."""

import json
from argparse import ArgumentParser, Namespace

from mmpops.cli import flags
from mmpops.errors import printable
from mmpops.tables import markdown_table


def add_arguments(parser: ArgumentParser) -> None:
    flags.positionals(parser, index=flags.INDEX)
    flags.add(parser, 'json')


def run(args: Namespace) -> None:
    """List the files in an index."""
    from mmpops.search.store import Store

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


def _name(source: dict) -> str:
    marks = [source['state']] * (source['state'] != 'present')
    marks += ['unfinished'] * (not source['complete'])
    return printable(source['source']) + (f' ({", ".join(marks)})' if marks else '')
