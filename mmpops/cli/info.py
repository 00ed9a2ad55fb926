"""``mmpops info``."""

import json
from argparse import ArgumentParser, Namespace

from mmpops.cli import flags
from mmpops.errors import printable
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
    networks = {key: model[key] for key in ('detector', 'embedder') if folder.is_two_step}
    if args.json:
        print(json.dumps(dict(method=method, base=base, domains=domains) | networks))
        return
    print(f'Method: {", ".join(method)}\nBase: {base[:12]}')
    if networks:
        from mmpops.two_step.folder import TwoStepFolder

        print('\n'.join(map(printable, TwoStepFolder(args.model).summary())))
    rows = [
        [own['name'], ' x '.join(map(str, own['scale'] or ['any'])), f'{own["bytes"] / 1e6:.1f}']
        for own in domains
    ]
    print(markdown_table(['Domain', 'Input size', 'Shard, MB'], rows) if rows else 'No domains.')
