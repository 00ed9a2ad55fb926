"""``mmpops train`` and ``mmpops test``."""

import os
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from mmengine import Config, DictAction
from mmengine.dist import is_main_process
from mmengine.runner import Runner

from mmpops.errors import InputError, blame
from mmpops.files import write_bytes
from mmpops.ownership import MARK, is_replaceable
from mmpops.registry import MODELS, RUNNERS

MODELS.import_from_location()  # now, while the command line makes imports quick


class _PlainRunner(Runner):
    def dump_config(self) -> None:
        """MMEngine would replace any file that has the config's name, even the config itself."""
        file = Path(self.work_dir, Path(self.cfg.filename or f'{self.timestamp}.py').name)
        if is_main_process() and file.suffix == '.py' and is_replaceable(file, 'config'):
            write_bytes(file, f'# {MARK}\n{self.cfg.pretty_text}'.encode())


def train(args: Namespace) -> None:
    cfg = _config(args)
    if args.amp:
        setting = {'model.precision': 'mixed'}
        cfg.merge_from_dict(
            setting if 'runner_type' in cfg else {'optim_wrapper.type': 'AmpOptimWrapper'}
        )
    if args.auto_scale_lr:
        cfg.merge_from_dict({'auto_scale_lr.enable': True})
    run_training(cfg, args)


def run_training(cfg: Config, args: Namespace) -> None:
    cfg.resume = args.resume or cfg.get('resume', False)
    cfg.overwrite = args.overwrite
    build_runner(cfg).train()


def test(args: Namespace) -> None:
    cfg = _config(args, 'test')
    cfg.load_from = args.model
    if args.show_dir:
        cfg.merge_from_dict({'testing.show_dir': args.show_dir})
    build_runner(cfg).test()


def load_config(path: str | Path, options: list[str] | None = None) -> Config:
    """A config file with overrides of the form ``key=value``."""
    with blame(path):
        cfg = Config.fromfile(path)
    parser = ArgumentParser()
    parser.add_argument('options', nargs='*', action=DictAction)
    for option in options or []:
        with blame(f'--cfg-options {option}'):
            if '=' not in option:
                raise ValueError('must have the form key=value')
            if 'runner_type' in cfg and option.split('=')[0].split('.')[0] not in cfg:
                raise ValueError(f'{path} has no such setting')
            cfg.merge_from_dict(parser.parse_args([option]).options)
    return cfg


def build_runner(cfg: Config) -> Any:
    if 'model' not in cfg:
        raise InputError(f'{cfg.filename}: has no model')
    with blame(cfg.filename):
        return RUNNERS.build(cfg) if 'runner_type' in cfg else _PlainRunner.from_cfg(cfg)


def _config(args: Namespace, subfolder: str = '') -> Config:
    cfg = load_config(args.config, args.cfg_options)
    default = cfg.get('work_dir') or Path('work_dirs', Path(args.config).stem)
    cfg.work_dir = args.work_dir or str(Path(default, subfolder))
    cfg.launcher = args.launcher
    os.environ.setdefault('LOCAL_RANK', str(args.local_rank))
    return cfg
