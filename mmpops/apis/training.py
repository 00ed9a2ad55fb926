"""Trains and tests configs: those of mmpops, and any other of mmdet's."""

import copy
from argparse import ArgumentParser
from collections.abc import Mapping, Sequence
from pathlib import Path

from mmengine import Config, DictAction
from mmengine.dist import is_main_process
from mmengine.runner import Runner
from torch import nn

from mmpops.errors import InputError, blame
from mmpops.files import write_bytes
from mmpops.inference.processes import LAUNCHERS
from mmpops.ownership import MARK, is_replaceable
from mmpops.registry import RUNNERS, load_plugins

Options = Mapping[str, object] | Sequence[str] | None


def train(
    config: str | Path | Config,
    *,
    work_dir: str | Path | None = None,
    resume: bool = False,
    overwrite: bool = False,
    amp: bool = False,
    auto_scale_lr: bool = False,
    cfg_options: Options = None,
    launcher: str = 'none',
) -> nn.Module:
    """``mmpops train``. Returns the trained model."""
    if resume and overwrite:
        raise InputError('a run can be resumed or overwritten, not both')
    cfg = _placed(load_config(config, cfg_options), work_dir, launcher)
    cfg.resume, cfg.overwrite = resume or cfg.get('resume', False), overwrite
    if amp and 'runner_type' in cfg:
        cfg.merge_from_dict({'model.precision': 'mixed'})
    elif amp:
        cfg.merge_from_dict({'optim_wrapper.type': 'AmpOptimWrapper'})
    if auto_scale_lr:
        cfg.merge_from_dict({'auto_scale_lr.enable': True})
    return build_runner(cfg).train()


def test(
    config: str | Path | Config,
    model: str | Path,
    *,
    work_dir: str | Path | None = None,
    show_dir: str | Path | None = None,
    cfg_options: Options = None,
    launcher: str = 'none',
) -> dict:
    """``mmpops test``. Returns what it writes to ``results.json``."""
    cfg = _placed(load_config(config, cfg_options), work_dir, launcher, 'test')
    cfg.load_from = str(model)
    if show_dir:
        cfg.merge_from_dict({'testing.show_dir': str(show_dir)})
    return build_runner(cfg).test()


def load_config(config: str | Path | Config, options: Options = None) -> Config:
    """A copy of a config, with overrides: a mapping, or texts of the form ``key=value``."""
    with blame(config):
        cfg = copy.deepcopy(config) if isinstance(config, Config) else Config.fromfile(config)
    options = [options] if isinstance(options, str) else options
    for key, value in (options if isinstance(options, Mapping) else _parsed(options or ())).items():
        with blame(f'--cfg-options {key}'):
            if 'runner_type' in cfg and key.split('.')[0] not in cfg:
                raise ValueError(f'{cfg.filename} has no such setting')
            cfg.merge_from_dict({key: value})
    return cfg


def build_runner(cfg: Config) -> Runner:
    if 'model' not in cfg:
        raise InputError(f'{cfg.filename}: has no model')
    load_plugins()
    with blame(cfg.filename):
        return RUNNERS.build(cfg) if 'runner_type' in cfg else _PlainRunner.from_cfg(cfg)  # type: ignore[arg-type]


class _PlainRunner(Runner):
    def dump_config(self) -> None:
        """MMEngine would replace any file that has the config's name, even the config itself."""
        file = Path(self.work_dir, Path(self.cfg.filename or f'{self.timestamp}.py').name)
        if is_main_process() and file.suffix == '.py' and is_replaceable(file, 'config'):
            write_bytes(file, f'# {MARK}\n{self.cfg.pretty_text}'.encode())


def _parsed(texts: Sequence[str]) -> dict[str, object]:
    parser = ArgumentParser()
    parser.add_argument('options', nargs='*', action=DictAction)
    if faulty := [text for text in texts if '=' not in text]:
        raise InputError(f'--cfg-options {faulty[0]}: must have the form key=value')
    with blame('--cfg-options'):
        return parser.parse_args(['--', *texts]).options if texts else {}


def _placed(cfg: Config, work_dir: str | Path | None, launcher: str, subfolder: str = '') -> Config:
    if launcher not in LAUNCHERS:
        raise InputError(f'launcher must be one of {", ".join(LAUNCHERS)}, not {launcher!r}')
    default = cfg.get('work_dir') or Path('work_dirs', Path(cfg.filename or 'run').stem)
    cfg.work_dir, cfg.launcher = str(work_dir or Path(default, subfolder)), launcher
    return cfg
