"""``mmpops info``."""

import json
from argparse import ArgumentParser, Namespace

from mmpops.cli import flags
from mmpops.tables import markdown_table


def add_arguments(parser: ArgumentParser) -> None:
    flags.positionals(parser, model=flags.MODEL)
    flags.add(parser, 'json')


def run(args: Namespace) -> None:
    """List a model's domains."""
    from mmpops.storage.model_files import ModelFiles

    folder = ModelFiles(args.model)
    manifest = folder.manifest()
    folder.check_sound()
    domains = [
        dict(name=name, scale=folder.scale_of(name), bytes=folder.shard(name).stat().st_size)
        for name in manifest['domains']
    ]
    model, base = manifest['model'], manifest['base']
    parts = [model[key] for key in ('prompts', 'router', 'metric') if model.get(key)] or [model]
    method = [part['type'].removeprefix('mmpops.') for part in parts]
    if args.json:
        print(json.dumps(dict(method=method, base=base, domains=domains)))
        return
    print(f'Method: {", ".join(method)}\nBase: {base[:12]}')
    rows = ([d['name'], '{} x {}'.format(*d['scale']), f'{d["bytes"] / 1e6:.1f}'] for d in domains)
    print(markdown_table(['Domain', 'Input size', 'Shard, MB'], rows))
