"""The one stage of an embedder's run, read from a config and checked before it starts."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from mmengine import Config, dist
from pydantic import Field

from mmpops.engine.settings import Data, RunSettings, StageSettings, validated
from mmpops.engine.stage_data import StageData, read_data
from mmpops.engine.stages import Stage, building_problems, scale_learning_rate
from mmpops.errors import collect, raise_problems


class EmbedderSettings(StageSettings):
    labelled: Literal[True] = Field(True, description='True')
    shots: Annotated[int, Field(strict=True, ge=2)] = Field(4, description='an integer above 1')


@dataclass(eq=False)
class EmbedderStage(Stage):
    settings: EmbedderSettings
    run: RunSettings


def plan_embedder(cfg: Config, parts: Sequence[str]) -> EmbedderStage:
    """With the ``train`` or ``test`` parts of its data read. Raises all that is wrong at once."""
    problems: list[str] = []
    entry = dict(cfg.get('training', {}), name='the embedder', data=cfg.get('data'))
    settings, run = (
        validated(EmbedderSettings, entry, problems),
        validated(RunSettings, dict(cfg), problems),
    )
    raise_problems(problems)
    assert settings and run  # or there was a problem
    stage = EmbedderStage(settings, StageData(), run)
    with collect(problems, 'data'):
        problems += read_data(
            stage.data, _name_of(settings.data), settings, parts, cfg, takes_crops=True
        )
    for split in stage.data.test.values():
        if not split.queries:
            problems.append(f'{split.source}: nobody is seen twice in the test split')
    if 'train' in parts:
        if stage.data.train and stage.data.num_identities < 2:
            problems.append('the training data must have at least two identities')
        if not stage.num_steps:
            problems.append('training needs steps')
        group = settings.shots * dist.get_world_size()
        if settings.batch_size % group or settings.batch_size < 2 * group:
            problems.append(f'batch_size must be a multiple of {group}, and at least {2 * group}')
        with collect(problems, 'auto_scale_lr'):
            if cfg.get('auto_scale_lr', {}).get('enable'):
                scale_learning_rate(settings)
        problems += building_problems(entry, stage)
    raise_problems(problems)
    return stage


def _name_of(data: Data) -> str:
    """For the report. Each of several datasets is named after its folder in the same way."""
    first = data[0] if isinstance(data, list) else data
    return Path(first['root'] if isinstance(first, dict) else first).absolute().name
