"""Draw the paper's pictures for a finished run, in its work directory."""

import json
from argparse import ArgumentParser
from pathlib import Path
from typing import cast

import torch
from matplotlib.figure import Figure
from sklearn.manifold import TSNE

from mmpops.apis.training import load_config
from mmpops.datasets.splitting import evenly
from mmpops.devices import place
from mmpops.engine.fitting import describe_scenes
from mmpops.engine.model_folder import ModelFolder
from mmpops.engine.stages import Stage, plan_stages
from mmpops.errors import raise_problems
from mmpops.files import replacing
from mmpops.inference.detector import DetectorModel
from mmpops.models import AttributeMatcher, ContinualDetector, PoPS
from mmpops.ownership import MARK


def draw_map_across_stages(history: dict[str, dict]) -> Figure:
    figure = Figure((5.5, 3.5), layout='constrained')
    axes = figure.subplots()
    for name in (name for name, final in history[list(history)[-1]].items() if 'mAP' in final):
        points = [(at, 100 * s[name]['mAP']) for at, s in enumerate(history.values()) if name in s]
        axes.plot(*zip(*points), marker='o', label=name)
    axes.set_xticks(range(len(history)), [f'after {name}' for name in history])
    axes.set(ylabel='mAP (%)', ylim=(0, 100))
    axes.margins(0.15)
    axes.legend()
    return figure


def draw_attribute_scores(
    model: ContinualDetector, router: AttributeMatcher, stages: list[Stage], resize_first: bool
) -> Figure:
    """For each test domain, its mean score on every attribute, in each stage of the backbone."""
    figure = Figure((8, 1.7 * len(stages) + 0.5), layout='constrained')
    signatures = [domain.signature for domain in model.domains]
    stage_of_block = torch.tensor(cast(PoPS, model).backbone.stage_of_block)
    for stage, axes in zip(stages, figure.subplots(len(stages), squeeze=False).flat):
        split = next(iter(stage.data.test.values()))
        scale = stage.settings.test_scale if resize_first else None
        scenes = describe_scenes(DetectorModel(model, scale=scale), evenly(split.scenes, 10), 8)
        scores = router.attribute_scores(scenes, signatures).mean(0).cpu()
        rows = torch.stack([scores[:, stage_of_block == s].mean(1).flatten() for s in range(4)])
        figure.colorbar(axes.imshow(rows, aspect='auto'), ax=axes, label='cosine')
        count = scores.shape[2]
        centres = [(index + 0.5) * count - 0.5 for index in range(len(signatures))]
        axes.set_xticks(centres, [f'attributes of {name}' for name in model.domain_names])
        axes.set_yticks(range(4), [f'stage {number}' for number in range(1, 5)])
        axes.set_title(f'Test images of {stage.name}')
    return figure


def draw_attribute_embedding(model: ContinualDetector, router: AttributeMatcher) -> Figure:
    """t-SNE of the prototypes and of the projections."""
    parts = router.parts
    figure = Figure((4.5 * len(parts), 4), layout='constrained')
    for part, axes in zip(parts, figure.subplots(1, len(parts), squeeze=False).flat):
        vectors = (
            torch.cat([d.signature.get_parameter(part).flatten(0, 1) for d in model.domains])
            .cpu()
            .numpy()
        )
        tsne = TSNE(perplexity=min(30, len(vectors) - 1), metric='cosine', random_state=0)
        points = tsne.fit_transform(vectors).reshape(len(model.domains), -1, 2)
        for name, own in zip(model.domain_names, points):
            axes.scatter(*own.T, s=14, label=name)
        axes.set(title=part.title(), xticks=[], yticks=[])
        axes.legend()
    return figure


def main(argv: list[str] | None = None) -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument('config')
    parser.add_argument('work_dir', type=Path)
    parser.add_argument('--cfg-options', nargs='+', metavar='KEY=VALUE')
    args = parser.parse_args(argv)

    history = json.loads((args.work_dir / 'results.json').read_bytes())['history']
    figures = {'map_across_stages': draw_map_across_stages(history)}
    model = place(ModelFolder(args.work_dir / 'model').load())
    if isinstance(model.router, AttributeMatcher):
        cfg = load_config(args.config, args.cfg_options)
        problems: list[str] = []
        stages = [stage for stage in plan_stages(cfg, ['test'], problems) if stage.data.test]
        raise_problems(problems)
        figures['attribute_scores'] = draw_attribute_scores(
            model, model.router, stages, cfg.testing.resize_first
        )
        figures['attribute_tsne'] = draw_attribute_embedding(model, model.router)
    for name, figure in figures.items():
        with replacing(args.work_dir / f'{name}.png') as file:
            figure.savefig(file, format='png', dpi=120, metadata=dict(Software=MARK))
        print(args.work_dir / f'{name}.png')


if __name__ == '__main__':
    main()
