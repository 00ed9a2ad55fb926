"""Train configs over several seeds, and write their tables, metafiles and the model index.

Run it again after a kill: finished runs are kept, and the others resume.
"""

import json
import re
import statistics
import subprocess
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

import yaml

from mmpops.apis.training import load_config
from mmpops.tables import markdown_table, percent

BEGIN, END = '<!-- results -->', '<!-- end of results -->'
METRICS = {
    'mAP': 'mAP',
    'top1': 'Top-1',
    'det_AP': 'Det. AP',
    'mAP_forgetting': 'Forgetting',
    'routing_accuracy': 'Routing',
}


def parse_args() -> Namespace:
    parser = ArgumentParser(description=__doc__)
    add = parser.add_argument
    add('configs', nargs='+', type=Path, help='files of the form <root>/configs/<folder>/<name>.py')
    add('--seeds', nargs='+', type=int, default=[0])
    add('--steps', type=int, help="for each domain, in place of the config's schedule")
    add('--base', help='a model folder whose base all runs share, in place of pre-training')
    add('--work-dir', type=Path, default=Path('work_dirs/zoo'))
    return parser.parse_args()


def train(config: Path, seed: int, args: Namespace) -> dict[str, Any]:
    """The report of one run."""
    options = [f'randomness.seed={seed}', 'testing.controls=False']
    options += [f'load_from={args.base}'] if args.base else []
    if args.steps:
        domains = range(len(load_config(config).domains))
        options += [f'domains.{index}.steps={args.steps}' for index in domains]
    settings = repr(load_config(config, options).to_dict())
    work_dir = args.work_dir / f'{config.stem}_{args.steps or "full"}_seed{seed}'
    done = work_dir / 'finished_with.json'
    if not done.exists() or json.loads(done.read_bytes()) != settings:
        command = ['mmpops', 'train', str(config), '--work-dir', str(work_dir), '--resume']
        if subprocess.run([sys.executable, '-m', *command, '--cfg-options', *options]).returncode:
            sys.exit(f'{config} failed')
        done.write_text(json.dumps(settings))
    return json.loads((work_dir / 'results.json').read_bytes())


def results_of(reports: list[dict], steps: int | None) -> list[dict]:
    """A metafile's entries for one config and schedule: each domain, then their mean."""

    def entry(dataset: str, runs: list[dict]) -> dict:
        keys = [key for key in METRICS if key in runs[0]]
        metrics = {METRICS[k]: float(percent(statistics.mean(r[k] for r in runs))) for k in keys}
        if len(runs) > 1 and 'mAP' in keys:
            metrics['mAP deviation'] = float(percent(statistics.stdev(r['mAP'] for r in runs)))
        schedule = {'Steps': steps or 'full', 'Seeds': len(runs)}
        return {'Task': 'Person Search', 'Dataset': dataset, **schedule, 'Metrics': metrics}

    domains = [entry(name, [r['domains'][name] for r in reports]) for name in reports[0]['domains']]
    return [*domains, entry('mean', [report['mean'] for report in reports])]


def record(config: Path, results: list[dict]) -> None:
    """Put results in the folder's metafile, in place of any for the same schedule."""
    folder, root = config.parent, config.parents[2]
    file = folder / 'metafile.yml'
    collection = {'Name': folder.name, 'README': f'configs/{folder.name}/README.md'}
    metafile: dict[str, Any] = {'Collections': [collection], 'Models': []}
    if file.exists():
        metafile = yaml.safe_load(file.read_bytes())
    models = {model['Name']: model for model in metafile['Models']}
    new = {'Name': config.stem, 'In Collection': folder.name, 'Results': []}
    model = models.setdefault(config.stem, new | {'Config': config.relative_to(root).as_posix()})
    model['Results'] = [r for r in model['Results'] if r['Steps'] != results[0]['Steps']] + results
    metafile['Models'] = list(models.values())
    file.write_text(yaml.safe_dump(metafile, sort_keys=False, default_flow_style=None))

    readme = folder / 'README.md'
    text = readme.read_text('utf-8') if readme.exists() else f'# {folder.name}\n'
    text += '' if BEGIN in text else f'\n{BEGIN}{END}\n'
    section = f'{BEGIN}\n{table(metafile["Models"])}\n{END}'
    readme.write_text(re.sub(f'(?s){BEGIN}.*{END}', lambda _: section, text), 'utf-8')
    files = sorted(f.relative_to(root).as_posix() for f in root.glob('configs/*/metafile.yml'))
    (root / 'model-index.yml').write_text(yaml.safe_dump({'Import': files}))


def table(models: list[dict]) -> str:
    """One row a config and schedule: each domain's mAP, then the means over the domains."""
    rows = []
    for model in models:
        for steps in dict.fromkeys(result['Steps'] for result in model['Results']):
            *domains, mean = (r for r in model['Results'] if r['Steps'] == steps)
            row = {'Config': f'[{model["Name"]}]({Path(model["Config"]).name})'}
            row |= {'Steps': str(steps), 'Seeds': str(mean['Seeds'])}
            row |= {domain['Dataset']: _cell(domain['Metrics'], 'mAP') for domain in domains}
            rows.append(row | {name: _cell(mean['Metrics'], name) for name in METRICS.values()})
    filled = dict.fromkeys(key for row in rows for key, cell in row.items() if cell)
    header = sorted(filled, key=lambda key: key in METRICS.values())
    return markdown_table(header, ([row.get(key, '') for key in header] for row in rows))


def _cell(metrics: dict[str, float], name: str) -> str:
    deviation = metrics.get(f'{name} deviation')
    return str(metrics.get(name, '')) + ('' if deviation is None else f' ± {deviation}')


def main() -> None:
    args = parse_args()
    for config in args.configs:
        reports = [train(config, seed, args) for seed in args.seeds]
        record(config.resolve(), results_of(reports, args.steps))


if __name__ == '__main__':
    main()
