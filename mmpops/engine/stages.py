"""The stages of a continual run, read from a config and checked before any of them starts."""

import copy
import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass

from mmengine import Config
from mmengine.dataset import Compose
from mmengine.optim import build_optim_wrapper
from torch import nn

from mmpops.datasets.records import Split
from mmpops.engine.settings import (
    DataSettings,
    DomainSettings,
    PretrainingSettings,
    StageSettings,
    validated,
)
from mmpops.engine.stage_data import StageData, read_data
from mmpops.errors import collect
from mmpops.files import check_domain_name
from mmpops.registry import PARAM_SCHEDULERS

PRETRAINING = 'pre-training'


@dataclass(eq=False)
class Stage:
    """Detection pre-training, or one domain."""

    settings: StageSettings
    data: StageData

    @property
    def name(self) -> str:
        return self.settings.name

    @property
    def is_domain(self) -> bool:
        return self.name != PRETRAINING

    @property
    def epoch_length(self) -> int:
        """With a source, an epoch is one pass over the smaller set."""
        images = min(self.data.num_images, self.data.num_source_images or self.data.num_images)
        return max(1, -(-images // self.settings.batch_size))

    @property
    def num_steps(self) -> int:
        return self.settings.steps or (self.settings.epochs or 0) * self.epoch_length

    @property
    def fingerprint(self) -> str:
        """Of all that shapes the stage's training. The data's place does not."""
        settings = {key: value for key, value in self.settings if key not in ('data', 'source')}
        splits = self.data.sources + self.data.train
        return fingerprint([settings, [scene.name for split in splits for scene in split.scenes]])

    def schedulers(self) -> list[dict]:
        """The scheduler configs. One that has no ``end`` lasts to the end of the stage."""
        configs = self.settings.param_scheduler or []
        ends = {True: -(-self.num_steps // self.epoch_length), False: self.num_steps}
        completed = []
        for config in [configs] if isinstance(configs, dict) else configs:
            by_epoch = config.get('by_epoch', True)
            completed.append({'end': ends[by_epoch], 'convert_to_iter_based': by_epoch, **config})
        return completed


def fingerprint(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()


def plan_stages(
    cfg: Config, parts: Sequence[str], problems: list[str], given: dict[str, Split] | None = None
) -> list[Stage]:
    """The sound stages in order, with the ``train`` or ``test`` parts of their data read.

    Adds all that is wrong to ``problems``. ``given`` has checked training data, by stage.
    """
    entries = []
    if 'train' in parts and cfg.get('pretrain') and not cfg.get('load_from'):
        entries.append(dict(cfg.pretrain, name=PRETRAINING))
    with collect(problems, 'domains'):
        entries += [_over(cfg.get('domain_defaults', {}), entry) for entry in _domain_entries(cfg)]

    stages = []
    for entry in entries:
        name, data, found = entry['name'], StageData(), list[str]()
        if given:
            entry['data'], data.train = str(given[name].source), [given[name]]
        if entry.get('steps') is None and entry.get('epochs') is None:
            found.append('needs epochs or steps')
        kind: type[StageSettings] = PretrainingSettings if name == PRETRAINING else DomainSettings
        settings = validated(kind, entry, found)
        stage = Stage(settings, data) if settings and not found else None
        if not given and (wanted := validated(DataSettings, entry, [])):
            own_parts = [part for part in parts if part == 'train' or name != PRETRAINING]
            with collect(found, 'data'):
                found += read_data(data, name, wanted, own_parts, cfg)
        if 'train' in parts:
            with collect(found, 'auto_scale_lr'):
                if settings and cfg.get('auto_scale_lr', {}).get('enable'):
                    scale_learning_rate(settings)
            found += building_problems(entry, stage)
        problems += [f'{name}: {problem}' for problem in found]
        stages += [stage] if stage and not found else []
    return stages


def scale_learning_rate(settings: StageSettings) -> None:
    if not settings.base_batch_size:
        raise ValueError('needs base_batch_size, the batch that the learning rate was set for')
    wrapper = settings.optim_wrapper = copy.deepcopy(settings.optim_wrapper)
    images = settings.batch_size * wrapper.get('accumulative_counts', 1)
    wrapper['optimizer']['lr'] *= images / settings.base_batch_size


def _domain_entries(cfg: Config) -> list[dict]:
    entries: dict[str, dict] = {}
    for entry in cfg.get('domains') or []:
        check_domain_name(entry['name'])
        if entry['name'].casefold() in {PRETRAINING, *map(str.casefold, entries)}:
            raise ValueError(f'the name {entry["name"]} is taken')
        entries[entry['name']] = entry
    order = cfg.get('domain_order') or list(entries)
    order = [order] if isinstance(order, str) else order
    if not set(order) <= entries.keys() or len(set(order)) < len(order):
        raise ValueError(f'domain_order {order} must pick from {list(entries)}, each once')
    return [entries[name] for name in order]


def _over(defaults: dict, entry: dict) -> dict:
    """An entry merged over the defaults, by MMEngine's rules. It has epochs or steps, not both."""
    if entry.get('epochs') or entry.get('steps'):
        defaults = {k: v for k, v in defaults.items() if k not in ('epochs', 'steps')}
    return Config._merge_a_into_b(entry, defaults)


def building_problems(entry: dict, stage: Stage | None) -> list[str]:
    """Build the pipeline, the optimiser and the schedulers once, to see whether they can be."""
    problems: list[str] = []
    with collect(problems, 'train_pipeline'):
        if not Compose(entry.get('train_pipeline')).transforms:
            raise ValueError('is empty')
    with collect(problems, 'optim_wrapper'):
        optimizer = build_optim_wrapper(nn.Linear(1, 1), entry.get('optim_wrapper') or {})
        with collect(problems, 'param_scheduler'):
            if stage:
                arguments = dict(optimizer=optimizer, epoch_length=stage.epoch_length)
                for config in stage.schedulers():
                    PARAM_SCHEDULERS.build(config, default_args=arguments)
    return problems
