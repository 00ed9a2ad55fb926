"""Adds one domain to a saved model, with no config, no test and no earlier data."""

from dataclasses import replace
from pathlib import Path

from mmpops.datasets import Split, read_split
from mmpops.datasets.check import problems_for_training
from mmpops.datasets.footage import MAX_FRAMES, as_crops, sample_footage
from mmpops.datasets.readers import read_training_data
from mmpops.datasets.turning import turned_split
from mmpops.errors import InputError, raise_problems, tell
from mmpops.files import check_domain_name, check_writable
from mmpops.scratch import discard, scratch_folder
from mmpops.storage.model_files import UNFINISHED
from mmpops.two_step import making
from mmpops.two_step.folder import TwoStepFolder


def learn(
    model: str | Path,
    data: str | Path,
    name: str,
    *,
    new: bool = False,
    one_step: bool = False,
    pretrain: str | Path | None = None,
    ignore_labels: bool = False,
    max_frames: int = MAX_FRAMES,
    steps: int | None = None,
    no_prompts: bool = False,
    overwrite: bool = False,
    rotate: int | None = None,
    **reading: object,
) -> None:
    """``mmpops learn``. ``reading`` has the data's options."""
    if min(max_frames, 1 if steps is None else steps) < 1:
        raise InputError('max_frames and steps must be positive')
    if (pretrain or one_step) and not new:
        raise InputError('--pretrain and --one-step train a new detector, so they need --new')
    folder, trains = TwoStepFolder(model), bool(one_step or pretrain or steps)
    _check_folder(folder, name, new, overwrite, trains)
    trains = trains if new else not folder.is_two_step
    if no_prompts and (steps or trains):
        raise InputError('--no-prompts is for a two-step model, and takes no --steps')
    scratch = scratch_folder()
    try:
        split, videos = read_training_data(data, not ignore_labels, **reading)
        if len(split.appearances) == 1:
            raise InputError(f'{data}: has 1 labelled identity; label more, or add --ignore-labels')
        split = split if trains or videos or rotate else as_crops(split)
        if not (split.appearances or split.boxes_given):
            split = sample_footage(split, videos, max_frames, scratch / 'frames')
        split = turned_split(
            _checked(split, needs_boxes=False, takes_crops=not trains), rotate or 0
        )
        if trains:
            from mmpops.apis.one_step import train_domain

            given = _checked(read_split(pretrain, 'train'), needs_boxes=True) if pretrain else None
            train_domain(folder.path, name, split, given, steps, overwrite, scratch)
        else:
            _fit_domain(folder, name, split, 0 if no_prompts else steps, overwrite)
    finally:
        discard(scratch)


def _check_folder(
    folder: TwoStepFolder, name: str, new: bool, overwrite: bool, trains: bool
) -> None:
    check_domain_name(name)
    if folder.path.is_file():
        raise InputError(f'{folder.path}: is a file, but MODEL, which comes first, is a folder')
    check_writable(folder.path)
    is_vacant = all(entry.name in (UNFINISHED, '.lock') for entry in folder.path.glob('*'))
    if new:
        was_begun = not trains and folder.is_two_step and not folder.manifest()['domains']
        if not (is_vacant or was_begun):
            raise InputError(f'{folder.path}: already exists; leave out --new to add to a model')
        return
    if is_vacant:
        raise InputError(f'{folder.path}: holds no model; add --new to make a model there')
    folder.check_name_is_free(name, overwrite)
    folder.check_can_hold([name])
    folder.check_shards_stand_alone()
    if folder.classes:
        raise InputError(f'{folder.path}: detects classes of its own, so add domains by its config')


def _checked(split: Split, needs_boxes: bool, takes_crops: bool = False) -> Split:
    tell(split.notes)
    raise_problems(problems_for_training(split, needs_boxes, takes_crops=takes_crops))
    return replace(split, notes=[])


def _fit_domain(
    folder: TwoStepFolder, name: str, split: Split, steps: int | None, overwrite: bool
) -> None:
    from mmpops.adaptation.shards import learn_shard

    if not folder.exists():
        print('\n'.join(making.new(folder.path)), flush=True)
    shard = learn_shard(model := folder.open(), split, name, steps)
    folder.save_shard(name, shard, model.fingerprint().base, overwrite)
