"""``mmpops learn``."""

import copy
import math
import tempfile
import time
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from mmengine import Config

from mmpops.commands.run_config import build_runner, load_config
from mmpops.compat import config_folder
from mmpops.datasets import Scene, Split, read_split
from mmpops.datasets.check import find_problems
from mmpops.datasets.footage import MAX_FRAMES, read_training_data, sample_footage, without_labels
from mmpops.datasets.splitting import evenly
from mmpops.engine import recipe
from mmpops.engine.coco_detector import CocoDetector
from mmpops.engine.device import place
from mmpops.engine.model_folder import ModelFolder
from mmpops.engine.safe_config import checked_model_config
from mmpops.engine.self_training import FEWEST_BOXES, nobody_in
from mmpops.engine.stages import PRETRAINING
from mmpops.engine.testing import Tester
from mmpops.errors import InputError, blame, raise_problems
from mmpops.files import check_writable
from mmpops.media.images import read_image
from mmpops.models.detectors.domain import check_domain_name
from mmpops.progress_bar import with_progress
from mmpops.registry import MODELS

_PROBES, _PROBE_SCALE = 16, (960, 960)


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


def _plan(cfg: Config, folder: ModelFolder, split: Split, args: Namespace) -> dict[str, Split]:
    """Fill in the config and say how long it will take. Returns each stage's data."""
    given = read_split(args.pretrain, 'train') if args.pretrain else None
    if given:
        raise_problems(
            find_problems(given) if _has_boxes(given) else [f'{args.pretrain}: has no boxes']
        )
    base = place(MODELS.build(copy.deepcopy(cfg.model)).eval())
    drawer, measured, seconds = None, split.scenes, 0.0
    if not args.new:
        folder.load_base(base)
        measured = measured if _has_boxes(split) else _detected(base, evenly(measured, _PROBES))
    elif not (given or _has_boxes(split)):
        drawer, start = CocoDetector(), time.monotonic()
        measured = _drawn(drawer, evenly(measured, _PROBES))
        seconds = (time.monotonic() - start) * len(split.scenes) / len(measured)

    scale = recipe.choose_scale(measured)
    stage = dict(recipe.choose_settings(scale, len(split.scenes)), name=args.name)
    stage.update(steps=args.steps or stage['steps'], labelled=bool(split.appearances))
    cfg.domains = [stage]
    cfg.domain_defaults.optim_wrapper.optimizer.lr = base.prompts.quick_learning_rate
    cfg.domain_defaults.train_pipeline[1].scale = scale
    # The detector must meet people at about the size that they will have later.
    cfg.pretrain.train_pipeline[1].scale = (recipe.choose_scale(given.scenes) if given else scale)[
        :1
    ] * 2
    seconds += _expected_seconds(
        cfg, base, len(split.scenes), args.new, bool(drawer) or _has_boxes(split)
    )
    people = f'{len(split.appearances)} identities' if split.appearances else 'without identities'
    print(
        f'Learning {people} from {len(split.scenes)} images at {scale[0]} x {scale[1]}. '
        f'Expect about {math.ceil(seconds / 60)} min.',
        flush=True,
    )
    if drawer:
        split = replace(split, scenes=_drawn(drawer, split.scenes))
        if (count := sum(len(scene.boxes) for scene in split.scenes)) < FEWEST_BOXES:
            raise nobody_in(split, count)
    return {PRETRAINING: given or split, args.name: split}


def _expected_seconds(cfg: Config, base: Any, num_images: int, new: bool, has_boxes: bool) -> float:
    (stage,) = cfg.domains
    rounds = 0 if stage['labelled'] else base.labeller.num_rounds
    passes = 1 + rounds * (1 if has_boxes else base.labeller.zoom**2)
    tested, trained = passes * num_images, stage['steps'] * stage['batch_size']
    seconds = recipe.expected_seconds(base, stage['test_scale'], tested, trained)
    if new:
        crop, pretrain = cfg.pretrain.train_pipeline[2].crop_size, cfg.pretrain
        seconds += recipe.expected_seconds(base, crop, 0, pretrain.steps * pretrain.batch_size // 2)
    return seconds


def _has_boxes(split: Split) -> bool:
    return any(len(scene.boxes) for scene in split.scenes)


def _detected(base: Any, scenes: Sequence[Scene]) -> list[Scene]:
    found = Tester(base).detect(scenes, None, _PROBE_SCALE)
    sure = [own['boxes'][own['scores'] >= base.labeller.confident_score] for own in found]
    return list(map(_with_boxes, scenes, sure))


def _drawn(drawer: CocoDetector, scenes: Sequence[Scene]) -> list[Scene]:
    return [
        _with_boxes(s, drawer(read_image(s.path))) for s in with_progress(scenes, 'Drawing boxes')
    ]


def _with_boxes(scene: Scene, boxes: Any) -> Scene:
    return replace(scene, boxes=boxes, people=[None] * len(boxes))
