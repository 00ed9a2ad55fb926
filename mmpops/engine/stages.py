"""The stages of a continual run, read from a config and checked before any of them starts."""

import copy
import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from mmengine import Config
from mmengine.dataset import Compose
from mmengine.optim import build_optim_wrapper
from torch import nn

from mmpops.datasets.footage import MAX_FRAMES
from mmpops.datasets.records import Split
from mmpops.engine.stage_data import read_data
from mmpops.errors import collect
from mmpops.files import check_domain_name
from mmpops.registry import PARAM_SCHEDULERS

PRETRAINING = 'pre-training'


@dataclass(eq=False)
class Stage:
    """Detection pre-training, or one domain. ``docs/training.md`` describes the fields."""

    name: str
    data: Any = None
    batch_size: Any = None
    epochs: Any = None
    steps: Any = None
    train_pipeline: Any = None
    optim_wrapper: Any = None
    param_scheduler: Any = field(default_factory=list)
    data_share: Any = 1.0
    test_scale: Any = None
    queue_size: Any = 500
    base_batch_size: Any = None
    router_lr: Any = None
    labelled: Any = True
    source: Any = None
    max_frames: Any = MAX_FRAMES
    source_splits: list[Split] = field(default_factory=list, init=False, repr=False)
    train_splits: list[Split] = field(default_factory=list, init=False, repr=False)
    test_splits: dict[str, Split] = field(default_factory=dict, init=False, repr=False)

    @property
    def is_domain(self) -> bool:
        return self.name != PRETRAINING

    @property
    def notes(self) -> list[str]:
        """What was left out of its data."""
        splits = *self.source_splits, *self.train_splits, *self.test_splits.values()
        return [note for split in splits for note in split.notes]

    @property
    def num_images(self) -> int:
        return sum(len(split.scenes) for split in self.train_splits)

    @property
    def num_source_images(self) -> int:
        return sum(len(split.scenes) for split in self.source_splits)

    @property
    def num_identities(self) -> int:
        return sum(len(split.appearances) for split in self.train_splits)

    @property
    def epoch_length(self) -> int:
        """With a source, an epoch is one pass over the smaller set."""
        images = min(self.num_images, self.num_source_images or self.num_images)
        return max(1, -(-images // self.batch_size))

    @property
    def num_steps(self) -> int:
        return self.steps or self.epochs * self.epoch_length

    @property
    def fingerprint(self) -> str:
        """Of all that shapes the stage's training. The data's place does not."""
        settings = {key: getattr(self, key) for key in _KEYS if key not in ('data', 'source')}
        names = [
            scene.name for split in self.source_splits + self.train_splits for scene in split.scenes
        ]
        return fingerprint([settings, names])

    def schedulers(self) -> list[dict]:
        """The scheduler configs. One that has no ``end`` lasts to the end of the stage."""
        configs = self.param_scheduler or []
        ends = {True: -(-self.num_steps // self.epoch_length), False: self.num_steps}
        completed = []
        for config in [configs] if isinstance(configs, dict) else configs:
            by_epoch = config.get('by_epoch', True)
            completed.append({'end': ends[by_epoch], 'convert_to_iter_based': by_epoch, **config})
        return completed


_KEYS = [key.name for key in fields(Stage) if key.init]


def fingerprint(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()


def plan_stages(
    cfg: Config, parts: Sequence[str], problems: list[str], given: dict[str, Split] | None = None
) -> list[Stage]:
    """The stages in order, with the ``train`` or ``test`` parts of their data read.

    Adds all that is wrong to ``problems``. ``given`` has checked training data, by stage.
    """
    training = 'train' in parts
    entries = []
    if training and cfg.get('pretrain') and not cfg.get('load_from'):
        entries.append(dict(cfg.pretrain, name=PRETRAINING))
    with collect(problems, 'domains'):
        entries += [_over(cfg.get('domain_defaults', {}), entry) for entry in _domain_entries(cfg)]

    stages = []
    for entry in entries:
        stage = Stage(**{key: value for key, value in entry.items() if key in _KEYS})
        found = [f'unknown setting {key}' for key in entry if key not in _KEYS]
        found += _setting_problems(stage)
        if given:
            stage.train_splits.append(given[stage.name])
        elif not any(problem.startswith(('max_frames', 'labelled')) for problem in found):
            with collect(found, 'data'):
                found += read_data(stage, cfg.get('data_root'), parts, cfg.model.get('classes'))
        if training:
            with collect(found, 'auto_scale_lr'):
                if cfg.get('auto_scale_lr', {}).get('enable'):
                    _scale_learning_rate(stage)
            found += _building_problems(stage)
        problems += [f'{stage.name}: {problem}' for problem in found]
        stages.append(stage)
    return stages


def _scale_learning_rate(stage: Stage) -> None:
    if not is_count(stage.base_batch_size):
        raise ValueError('needs base_batch_size, the batch that the learning rate was set for')
    wrapper = stage.optim_wrapper = copy.deepcopy(stage.optim_wrapper)
    images = stage.batch_size * wrapper.get('accumulative_counts', 1)
    wrapper['optimizer']['lr'] *= images / stage.base_batch_size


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


def is_count(value: Any, least: int = 1) -> bool:
    return isinstance(value, int) and not isinstance(value, bool) and value >= least


def _setting_problems(stage: Stage) -> list[str]:
    length = 'epochs' if stage.steps is None else 'steps'  # steps take precedence
    rules = {
        'batch_size': (is_count(stage.batch_size), 'a positive integer'),
        length: (is_count(getattr(stage, length)), 'a positive integer'),
        'queue_size': (is_count(stage.queue_size, 0), 'an integer of at least 0'),
        'labelled': (
            stage.labelled is True or (stage.labelled is False and stage.is_domain),
            'True, or False for a domain',
        ),
        'max_frames': (stage.max_frames is None or is_count(stage.max_frames), 'positive or None'),
        'router_lr': (
            stage.router_lr is None or (isinstance(stage.router_lr, float) and stage.router_lr > 0),
            'above 0, or None',
        ),
        'data_share': (
            isinstance(stage.data_share, int | float) and 0 < stage.data_share <= 1,
            'above 0 and at most 1',
        ),
    }
    if stage.is_domain:
        sides = stage.test_scale if isinstance(stage.test_scale, list | tuple) else ()
        fits = len(sides) == 2 and all(is_count(side, 32) for side in sides)
        rules['test_scale'] = fits, 'a long and a short side of at least 32 pixels'
    return [
        f'{key} must be {wanted}, not {getattr(stage, key)!r}'
        for key, (holds, wanted) in rules.items()
        if not holds
    ]


def _building_problems(stage: Stage) -> list[str]:
    """Build the pipeline, the optimiser and the schedulers once, to see whether they can be."""
    problems: list[str] = []
    with collect(problems, 'train_pipeline'):
        if not Compose(stage.train_pipeline).transforms:
            raise ValueError('is empty')
    optimizer = None
    with collect(problems, 'optim_wrapper'):
        optimizer = build_optim_wrapper(nn.Linear(1, 1), stage.optim_wrapper or {})
    if optimizer and not _setting_problems(stage):
        with collect(problems, 'param_scheduler'):
            arguments = dict(optimizer=optimizer, epoch_length=stage.epoch_length)
            for config in stage.schedulers():
                PARAM_SCHEDULERS.build(config, default_args=arguments)
    return problems
