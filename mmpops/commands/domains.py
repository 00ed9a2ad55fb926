"""``mmpops info``, ``mmpops remove`` and ``mmpops copy``."""

import json
from argparse import Namespace

from mmpops.engine.model_folder import ModelFolder
from mmpops.evaluation.report import markdown_table


def info(args: Namespace) -> None:
    folder = ModelFolder(args.model)
    model = folder.load()
    domains = [
        dict(name=d.name, scale=d.scale, bytes=folder.shard(d.name).stat().st_size)
        for d in model.domains
    ]
    method = [type(part).__name__ for part in (model.prompts, model.router, model.metric) if part]
    base = folder.manifest()['base']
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
