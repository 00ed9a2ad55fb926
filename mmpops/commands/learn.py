"""``mmpops learn``."""

import copy
import math
import time
from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from mmengine import Config

from mmpops.adaptation.labellers import FEWEST_BOXES
from mmpops.commands.run_config import build_runner, load_config
from mmpops.compat import config_folder
from mmpops.data_flags import reader_options
from mmpops.datasets import Scene, Split, read_split
from mmpops.datasets.check import problems_for_training
from mmpops.datasets.footage import MAX_FRAMES, sample_footage
from mmpops.datasets.readers import read_training_data
from mmpops.datasets.splitting import evenly
from mmpops.datasets.turning import turned_split
from mmpops.engine import recipe
from mmpops.engine.device import place
from mmpops.engine.first_boxes import CocoDetector, detect_boxes, draw_boxes
from mmpops.engine.model_folder import ModelFolder
from mmpops.engine.safe_config import checked_model_config
from mmpops.engine.self_training import nobody_in
from mmpops.engine.stages import PRETRAINING
from mmpops.engine.unfinished import UNFINISHED
from mmpops.errors import InputError, blame, raise_problems, tell
from mmpops.files import check_domain_name, check_writable
from mmpops.registry import MODELS
from mmpops.scratch import discard, scratch_folder

_PROBES = 16  # frames that show how large people are


def run(args: Namespace) -> None:
    folder = ModelFolder(args.model)
    cfg = _config_for(folder, args)
    scratch = scratch_folder()
    try:
        cfg.work_dir = str(scratch)
        split = _read_data(args, scratch / 'frames')
        data = _plan(cfg, folder, split, args)
        build_runner(cfg).learn(folder, data, args.overwrite)
    finally:
        discard(scratch)
    print(f'Added {args.name} to {args.model}.')


def _config_for(folder: ModelFolder, args: Namespace) -> Config:
    cfg = load_config(config_folder() / 'pops_plus/pops-plus_swin-t_learn.py')
    check_domain_name(args.name)
    if folder.path.is_file():
        raise InputError(f'{folder.path}: is a file, but MODEL, which comes first, is a folder')
    check_writable(folder.path)
    is_vacant = all(entry.name == UNFINISHED for entry in folder.path.glob('*'))
    if args.new:
        if not is_vacant:
            raise InputError(f'{folder.path}: already exists; leave out --new to add to a model')
        return cfg
    if args.pretrain:
        raise InputError('--pretrain trains a new detector, so it needs --new')
    if is_vacant:
        raise InputError(f'{folder.path}: holds no model; add --new to make a model there')
    folder.check_name_is_free(args.name, args.overwrite)
    folder.check_can_hold([args.name])
    folder.check_shards_stand_alone()
    if folder.classes:
        raise InputError(f'{folder.path}: detects classes of its own, so add domains by its config')
    with blame(folder.path):
        cfg.model, cfg.load_from = checked_model_config(folder.manifest()['model']), args.model
    return cfg


def _read_data(args: Namespace, frames: Path) -> Split:
    """All of a labelled training split, or a sample of one that has no identities."""
    split, videos = read_training_data(args.data, not args.ignore_labels, **reader_options(args))
    if len(split.appearances) == 1:
        raise InputError(
            f'{args.data}: has 1 labelled identity; label more, or add --ignore-labels'
        )
    if not split.appearances:
        split = sample_footage(split, videos, args.max_frames or MAX_FRAMES, frames)
    tell(split.notes)
    raise_problems(problems_for_training(split, needs_boxes=False))
    return replace(turned_split(split, args.rotate or 0), notes=[])


def _read_pretraining(data: str) -> Split:
    split = read_split(data, 'train')
    raise_problems(problems_for_training(split, needs_boxes=True))
    return split


def _plan(cfg: Config, folder: ModelFolder, split: Split, args: Namespace) -> dict[str, Split]:
    """Fill in the config and say how long it will take. Returns each stage's data."""
    given = _read_pretraining(args.pretrain) if args.pretrain else None
    base = place(MODELS.build(copy.deepcopy(cfg.model)).eval())
    with blame(folder.path):
        base.check_can_learn(bool(split.appearances), with_source=False)
    if not args.new:
        folder.load_base(base)
    survey = _survey(split, None if args.new else base, needs_boxes=args.new and not given)

    scale = recipe.choose_scale(survey.scenes, survey.sharpest)
    if survey.sharpest < math.inf:
        zoom = min(base.labeller.zoom, max(1, survey.sharpest / scale[0]))
        cfg.model.labeller['zoom'] = base.labeller.zoom = zoom
    stage = dict(recipe.choose_settings(scale, len(split.scenes)), name=args.name)
    stage.update(steps=args.steps or stage['steps'], labelled=bool(split.appearances))
    recipe.fill_in(cfg, stage, base, recipe.choose_scale(given.scenes) if given else scale)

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
    return {PRETRAINING: given or split, args.name: split}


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


def _survey(split: Split, trained_base: Any, needs_boxes: bool) -> _Survey:
    if split.num_boxes or not (trained_base or needs_boxes):
        return _Survey(split.scenes)
    probes = evenly(split.scenes, _PROBES)
    if trained_base:
        return _Survey(*detect_boxes(trained_base, probes))
    drawer, start = CocoDetector(), time.monotonic()
    drawn = draw_boxes(drawer, probes)
    seconds = (time.monotonic() - start) * len(split.scenes) / len(probes)
    return _Survey(drawn, drawer=drawer, seconds=seconds)
