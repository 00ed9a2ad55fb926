"""What ``learn`` does for a one-step model: it plans a stage from the data, and trains it."""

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
from mmpops.apis.unfinished import data_fingerprint, resumable
from mmpops.compat import config_folder
from mmpops.datasets import Scene, Split
from mmpops.datasets.splitting import evenly
from mmpops.devices import place
from mmpops.engine.model_folder import ModelFolder
from mmpops.engine.runner import ContinualRunner
from mmpops.engine.stages import PRETRAINING, fingerprint
from mmpops.errors import blame
from mmpops.inference.safe_config import checked_model_config
from mmpops.models import PoPS
from mmpops.registry import MODELS

_PROBES = 16  # frames that show how large people are


def train_domain(
    model: Path,
    name: str,
    split: Split,
    pretraining: Split | None,
    steps: int | None,
    overwrite: bool,
    work_dir: Path,
) -> None:
    """Where the folder holds no model yet, a PoPS+ base is trained first."""
    folder = ModelFolder(model)
    cfg = load_config(config_folder() / 'pops_plus/pops-plus_swin-t_learn.py')
    cfg.work_dir = str(work_dir)
    if folder.exists():
        with blame(folder.path):
            cfg.model = checked_model_config(folder.manifest()['model'])
        cfg.load_from = str(folder.path)
    splits = _plan(cfg, folder, name, steps, split, pretraining)
    _train(cast(ContinualRunner, build_runner(cfg)), folder, splits, overwrite)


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
