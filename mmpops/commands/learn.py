"""``mmpops learn``."""

import copy
import math
import tempfile
import time
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from mmengine import Config

from mmpops.adaptation.labellers import FEWEST_BOXES
from mmpops.commands.run_config import build_runner, load_config
from mmpops.compat import config_folder
from mmpops.datasets import Split, read_split
from mmpops.datasets.check import find_problems
from mmpops.datasets.footage import MAX_FRAMES, read_training_data, sample_footage, without_labels
from mmpops.datasets.splitting import evenly
from mmpops.engine import recipe
from mmpops.engine.device import place
from mmpops.engine.first_boxes import CocoDetector, detect_boxes, draw_boxes
from mmpops.engine.model_folder import ModelFolder
from mmpops.engine.safe_config import checked_model_config
from mmpops.engine.self_training import nobody_in
from mmpops.engine.stages import PRETRAINING
from mmpops.errors import InputError, blame, raise_problems
from mmpops.files import check_domain_name, check_writable
from mmpops.registry import MODELS

_PROBES = 16  # frames that show how large people are


def run(args: Namespace) -> None:
    folder = ModelFolder(args.model)
    cfg = _config_for(folder, args)
    with tempfile.TemporaryDirectory(prefix='mmpops-') as cfg.work_dir:
        split = _read_data(args, Path(cfg.work_dir) / 'frames')
        data = _plan(cfg, folder, split, args)
        build_runner(cfg).learn(folder, data, args.overwrite)
    print(f'Added {args.name} to {args.model}.')


def _config_for(folder: ModelFolder, args: Namespace) -> Config:
    cfg = load_config(config_folder() / 'pops_plus/pops-plus_swin-t_learn.py')
    check_domain_name(args.name)
    check_writable(folder.path)
    if args.new:
        if folder.path.exists() and (folder.path.is_file() or any(folder.path.iterdir())):
            raise InputError(f'{folder.path}: already exists; leave out --new to add to a model')
        return cfg
    if args.pretrain:
        raise InputError('--pretrain trains a new detector, so it needs --new')
    if not folder.path.exists():
        raise InputError(f'{folder.path}: does not exist; add --new to make a model there')
    folder.check_name_is_free(args.name, args.overwrite)
    folder.check_shards_stand_alone()
    with blame(folder.path):
        cfg.model, cfg.load_from = checked_model_config(folder.manifest()['model']), args.model
    return cfg


def _read_data(args: Namespace, frames: Path) -> Split:
    """All of a labelled training split, or a sample of one that has no identities."""
    split, videos = read_training_data(args.data)
    split = without_labels(split) if args.ignore_labels else split
    if len(split.appearances) == 1:
        raise InputError(
            f'{args.data}: has 1 labelled identity; label more, or add --ignore-labels'
        )
    if not split.appearances:
        split = sample_footage(split, videos, args.max_frames or MAX_FRAMES, frames)
    if not split.scenes:
        raise InputError(f'{args.data}: has no images to train on')
    raise_problems(find_problems(split))
    return split


def _read_pretraining(data: str) -> Split:
    split = read_split(data, 'train')
    raise_problems(find_problems(split) if split.num_boxes else [f'{data}: has no boxes'])
    return split


def _plan(cfg: Config, folder: ModelFolder, split: Split, args: Namespace) -> dict[str, Split]:
    """Fill in the config and say how long it will take. Returns each stage's data."""
    given = _read_pretraining(args.pretrain) if args.pretrain else None
    base = place(MODELS.build(copy.deepcopy(cfg.model)).eval())
    drawer, measured, seconds, sharpest = None, split.scenes, 0.0, math.inf
    if not args.new:
        folder.load_base(base)
    if not (split.num_boxes or args.new):
        measured, sharpest = detect_boxes(base, evenly(split.scenes, _PROBES))
    elif not (split.num_boxes or given):
        drawer, start = CocoDetector(), time.monotonic()
        measured = draw_boxes(drawer, evenly(split.scenes, _PROBES))
        seconds = (time.monotonic() - start) * len(split.scenes) / len(measured)

    scale = recipe.choose_scale(measured, sharpest)
    if not args.new:
        base.labeller.zoom = min(base.labeller.zoom, max(1, sharpest / scale[0]))
        labeller = cfg.model.get('labeller', dict(type='mmpops.FootageLabeller'))
        cfg.model.labeller = dict(labeller, zoom=base.labeller.zoom)
    stage = dict(recipe.choose_settings(scale, len(split.scenes)), name=args.name)
    stage.update(steps=args.steps or stage['steps'], labelled=bool(split.appearances))
    cfg.domains = [stage]
    cfg.domain_defaults.optim_wrapper.optimizer.lr = base.prompts.quick_learning_rate
    cfg.domain_defaults.train_pipeline[1].scale = scale
    # The detector must meet people at about the size that they will have later.
    long_side, _ = recipe.choose_scale(given.scenes) if given else scale
    cfg.pretrain.train_pipeline[1].scale = long_side, long_side

    seconds += recipe.expected_seconds(
        cfg, base, len(split.scenes), bool(drawer or split.num_boxes)
    )
    people = f'{len(split.appearances)} identities' if split.appearances else 'without identities'
    print(
        f'Learning {people} from {len(split.scenes)} images at {scale[0]} x {scale[1]}. '
        f'Expect about {math.ceil(seconds / 60)} min.',
        flush=True,
    )
    if drawer:
        split = replace(split, scenes=draw_boxes(drawer, split.scenes))
        if split.num_boxes < FEWEST_BOXES:
            raise nobody_in(split)
    return {PRETRAINING: given or split, args.name: split}
