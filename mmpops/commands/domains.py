"""``mmpops info``, ``mmpops remove`` and ``mmpops copy``."""

import json
from argparse import Namespace

from mmpops.engine.model_folder import ModelFolder
from mmpops.evaluation.report import markdown_table


def info(args: Namespace) -> None:
    folder = ModelFolder(args.model)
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


def remove(args: Namespace) -> None:
    ModelFolder(args.model).remove_domain(args.name)
    print(f'Removed {args.name} from {args.model}.')


def copy(args: Namespace) -> None:
    ModelFolder(args.model).copy_domain(ModelFolder(args.source), args.name, args.overwrite)
    print(f'Copied {args.name} from {args.source} to {args.model}.')
