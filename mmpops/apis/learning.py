"""Adds one domain to a saved model, with no config, no test and no earlier data."""

import copy
import math
import time
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, cast

from mmengine import Config

from mmpops.adaptation.first_boxes import CocoDetector, detect_boxes, draw_boxes
from mmpops.adaptation.labellers import FEWEST_BOXES
from mmpops.adaptation.self_training import nobody_in
from mmpops.apis import recipe
from mmpops.apis.training import build_runner, load_config
from mmpops.apis.unfinished import UNFINISHED, data_fingerprint, resumable
from mmpops.compat import config_folder
from mmpops.datasets import Scene, Split, read_split
from mmpops.datasets.check import problems_for_training
from mmpops.datasets.footage import MAX_FRAMES, sample_footage
from mmpops.datasets.readers import read_training_data
from mmpops.datasets.splitting import evenly
from mmpops.datasets.turning import turned_split
from mmpops.engine.device import place
from mmpops.engine.model_folder import ModelFolder
from mmpops.engine.runner import ContinualRunner
from mmpops.engine.stages import PRETRAINING, fingerprint
from mmpops.errors import InputError, blame, raise_problems, tell
from mmpops.files import check_domain_name, check_writable
from mmpops.inference.safe_config import checked_model_config
from mmpops.models import PoPS
from mmpops.registry import MODELS
from mmpops.scratch import discard, scratch_folder

_PROBES = 16  # frames that show how large people are


def learn(
    model: str | Path,
    data: str | Path,
    name: str,
    *,
    new: bool = False,
    pretrain: str | Path | None = None,
    ignore_labels: bool = False,
    max_frames: int = MAX_FRAMES,
    steps: int | None = None,
    overwrite: bool = False,
    rotate: int | None = None,
    **reading: object,
) -> None:
    """``mmpops learn``. After a kill, the same call goes on. ``reading`` has the data's options."""
    if min(max_frames, 1 if steps is None else steps) < 1:
        raise InputError('max_frames and steps must be positive')
    if pretrain and not new:
        raise InputError('--pretrain trains a new detector, so it needs --new')
    folder = ModelFolder(model)
    cfg, scratch = _config_for(folder, name, new, overwrite), scratch_folder()
    try:
        cfg.work_dir = str(scratch)
        split, videos = read_training_data(data, not ignore_labels, **reading)
        if len(split.appearances) == 1:
            raise InputError(f'{data}: has 1 labelled identity; label more, or add --ignore-labels')
        if not split.appearances:
            split = sample_footage(split, videos, max_frames, scratch / 'frames')
        split = turned_split(_checked(split, needs_boxes=False), rotate or 0)
        given = _checked(read_split(pretrain, 'train'), needs_boxes=True) if pretrain else None
        splits = _plan(cfg, folder, name, steps, split, given)
        _train(cast(ContinualRunner, build_runner(cfg)), folder, splits, overwrite)
    finally:
        discard(scratch)


def _config_for(folder: ModelFolder, name: str, new: bool, overwrite: bool) -> Config:
    cfg = load_config(config_folder() / 'pops_plus/pops-plus_swin-t_learn.py')
    check_domain_name(name)
    if folder.path.is_file():
        raise InputError(f'{folder.path}: is a file, but MODEL, which comes first, is a folder')
    check_writable(folder.path)
    is_vacant = all(entry.name == UNFINISHED for entry in folder.path.glob('*'))
    if new:
        if not is_vacant:
            raise InputError(f'{folder.path}: already exists; leave out --new to add to a model')
        return cfg
    if is_vacant:
        raise InputError(f'{folder.path}: holds no model; add --new to make a model there')
    folder.check_name_is_free(name, overwrite)
    folder.check_can_hold([name])
    folder.check_shards_stand_alone()
    if folder.classes:
        raise InputError(f'{folder.path}: detects classes of its own, so add domains by its config')
    with blame(folder.path):
        cfg.model = checked_model_config(folder.manifest()['model'])
    cfg.load_from = str(folder.path)
    return cfg


def _checked(split: Split, needs_boxes: bool) -> Split:
    tell(split.notes)
    raise_problems(problems_for_training(split, needs_boxes))
    return replace(split, notes=[])


def _train(
    runner: ContinualRunner, folder: ModelFolder, data: dict[str, Split], overwrite: bool
) -> None:
    """A new model's base is pre-trained first, and kept with the checkpoints until the end."""
    *pretraining, stage = stages = runner.prepare('train', given=data)
    model = runner.detector
    if not pretraining:
        folder.load_base(model)
    job = fingerprint([model.base_id, runner.fingerprints(stages), data_fingerprint(stages)])
    with resumable(folder.path, stage.name, job) as progress:
        runner.call_hook('before_run')
        if (kept := ModelFolder(progress.folder.parent / 'model')).exists():
            kept.load_base(model)
        elif pretraining:
            model.init_weights()
            runner.learn_base(pretraining[0], progress)
            kept.save_base(model, runner.cfg.model)
        runner.learn_domain(stage, progress)
        if pretraining:
            folder.save_base(model, runner.cfg.model)
        folder.save_domain(model, stage.name, overwrite)
        runner.call_hook('after_run')


def _plan(
    cfg: Config,
    folder: ModelFolder,
    name: str,
    steps: int | None,
    split: Split,
    given: Split | None,
) -> dict[str, Split]:
    """Fill in the config and say how long it will take. Returns each stage's data."""
    base = place(MODELS.build(copy.deepcopy(cfg.model)).eval())
    with blame(folder.path):
        base.check_can_learn(bool(split.appearances), with_source=False)
    if cfg.load_from:
        folder.load_base(base)
    survey = _survey(split, base, bool(cfg.load_from), needs_boxes=not given)

    scale = recipe.choose_scale(survey.scenes, survey.sharpest)
    if survey.sharpest < math.inf:
        zoom = min(base.labeller.zoom, max(1, survey.sharpest / scale[0]))
        cfg.model.labeller['zoom'] = base.labeller.zoom = zoom
    stage = dict(recipe.choose_settings(scale, len(split.scenes)), name=name)
    stage.update(steps=steps or stage['steps'], labelled=bool(split.appearances))
    first_scale = recipe.choose_scale(given.scenes) if given else scale
    recipe.fill_in(cfg, stage, base.prompts.quick_learning_rate, first_scale)

    has_boxes = bool(survey.drawer or split.num_boxes)
    seconds = survey.seconds + recipe.expected_seconds(cfg, base, len(split.scenes), has_boxes)
    people = f'{len(split.appearances)} identities' if split.appearances else 'without identities'
    print(
        f'Learning {people} from {len(split.scenes)} images at {scale[0]} x {scale[1]}. '
        f'Expect about {math.ceil(seconds / 60)} min.',
        flush=True,
    )
    if survey.drawer:
        split = replace(split, scenes=draw_boxes(survey.drawer, split.scenes))
        if split.num_boxes < FEWEST_BOXES:
            raise nobody_in(split)
    return {PRETRAINING: given or split, name: split}


class _Survey(NamedTuple):
    """A first look at the data.

    Attributes:
        scenes: Their boxes show how large people are.
        sharpest: The long side above which the base breaks people into parts.
        drawer, seconds: The detector that must draw all boxes, and how long it will take.
    """

    scenes: list[Scene]
    sharpest: float = math.inf
    drawer: CocoDetector | None = None
    seconds: float = 0.0


def _survey(split: Split, base: PoPS, is_trained: bool, needs_boxes: bool) -> _Survey:
    if split.num_boxes or not (is_trained or needs_boxes):
        return _Survey(split.scenes)
    probes = evenly(split.scenes, _PROBES)
    if is_trained:
        return _Survey(*detect_boxes(base, probes))
    drawer, start = CocoDetector(base.device), time.monotonic()
    drawn = draw_boxes(drawer, probes)
    seconds = (time.monotonic() - start) * len(split.scenes) / len(probes)
    return _Survey(drawn, drawer=drawer, seconds=seconds)
