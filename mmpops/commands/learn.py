"""``mmpops learn``."""

import tempfile
from argparse import Namespace

from mmengine import Config

from mmpops.commands.run_config import build_runner, load_config
from mmpops.compat import config_folder
from mmpops.datasets import read_split
from mmpops.datasets.check import find_problems
from mmpops.engine.model_folder import ModelFolder
from mmpops.engine.recipe import choose_settings
from mmpops.engine.safe_config import checked_model_config
from mmpops.errors import InputError, blame, raise_problems
from mmpops.registry import MODELS


def run(args: Namespace) -> None:
    folder = ModelFolder(args.model)
    cfg = _config_for(folder, args)
    split = read_split(args.data, 'train')
    raise_problems(find_problems(split))
    if len(split.appearances) < 2:
        raise InputError(
            f'{args.data}: its training part has {len(split.appearances)} labelled identities, '
            'and learning needs at least 2'
        )

    stage = dict(choose_settings(split), name=args.name, data=args.data)
    if args.steps is not None:
        stage['steps'] = args.steps
    rate = MODELS.get(cfg.model.prompts.type).quick_learning_rate
    cfg.domain_defaults.optim_wrapper.optimizer.lr = rate
    cfg.domain_defaults.train_pipeline[1].scale = stage['test_scale']
    cfg.domains, cfg.pretrain.data = [stage], args.pretrain or args.data
    if args.new:  # the detector must meet people at about the size that they will have later
        boxes = read_split(args.pretrain, 'train') if args.pretrain else split
        if any(len(scene.boxes) for scene in boxes.scenes):
            cfg.pretrain.train_pipeline[1].scale = (choose_settings(boxes)['test_scale'][0],) * 2
    size = '{} x {}'.format(*stage['test_scale'])
    print(f'Learning {len(split.appearances)} identities in {len(split.scenes)} images at {size}.')
    with tempfile.TemporaryDirectory() as cfg.work_dir:
        build_runner(cfg).learn(folder, args.overwrite)
    print(f'Added {args.name} to {args.model}.')


def _config_for(folder: ModelFolder, args: Namespace) -> Config:
    cfg = load_config(config_folder() / 'pops_plus/pops-plus_swin-t_learn.py')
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
