"""Work-arounds that make the last OpenMMLab releases run on today's PyTorch, with no compiler.

Each is applied when the module that needs it is imported. No installed file is edited.
"""

import importlib.machinery
import importlib.util
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from types import ModuleType
from typing import Any


def install() -> None:
    """Patch the modules that are loaded now, and the others when they load."""
    sys.meta_path.insert(0, _PatchOnImport())
    sys.meta_path.append(_OperatorFallback())  # last, so that a compiled mmcv wins
    for name, patch in _PATCHES.items():
        if name in sys.modules:
            patch(sys.modules[name])


def config_folder(package: str = 'mmpops') -> Path:
    """Where a package keeps its configs: in its wheel's ``.mim``, or beside it in a checkout."""
    spec = importlib.util.find_spec(package)
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError(f'{package} is not installed')
    root = Path(spec.origin).parent
    return root / '.mim/configs' if (root / '.mim').is_dir() else root.parent / 'configs'


def _read_configs(module: Any) -> None:
    resolve = module.Config._get_cfg_path

    def get_cfg_path(path: str, filename: str) -> tuple[str, str | None]:
        """``mmdet::`` needs ``pkg_resources``, now gone, and ``mmpops::`` is unknown upstream."""
        package, _, relative = path.partition('::')
        if package in ('mmpops', 'mmdet', 'mmpretrain'):
            return str(config_folder(package) / relative), package
        return resolve(path, filename)

    def open_config(file: Any, mode: str = 'r', encoding: str | None = None) -> Any:
        """Windows tools write a byte order mark. Python accepts it, but MMEngine does not."""
        return open(file, mode, encoding='utf-8-sig' if mode == 'r' else encoding)

    module.Config._get_cfg_path, module.open = staticmethod(get_cfg_path), open_config


def allowing_log_history() -> AbstractContextManager:
    """MMEngine's checkpoints hold its log history, which torch's safe loader refuses."""
    import numpy as np
    import torch
    from mmengine.logging import HistoryBuffer

    if not hasattr(torch.serialization, 'get_unsafe_globals_in_checkpoint'):
        return nullcontext()  # this torch predates safe loading by default

    def history_statistic(owner: type, name: str) -> Callable:
        # The history pickles its statistics as getattr calls. Allow those four and no other.
        if owner is not HistoryBuffer or name not in ('min', 'max', 'mean', 'current'):
            raise TypeError(f'a checkpoint may not read {name!r}')
        return getattr(owner, name)

    rebuilders = {'_reconstruct': np.zeros(0).__reduce__()[0], 'scalar': np.int8().__reduce__()[0]}
    allowed: list[Any] = [HistoryBuffer, (history_statistic, 'builtins.getattr')]
    allowed += [np.ndarray, np.dtype, *(type(np.dtype(code)) for code in 'dfeqli?')]
    for name, rebuild in rebuilders.items():
        allowed += [(rebuild, f'numpy.{core}.multiarray.{name}') for core in ('core', '_core')]
    known = torch.serialization.get_safe_globals()  # which the context would take away at its end
    return torch.serialization.safe_globals([entry for entry in allowed if entry not in known])


def _load_log_history(module: Any) -> None:
    """Only while MMEngine loads a checkpoint, so that the process keeps its own setting."""
    load = module.CheckpointLoader.load_checkpoint.__func__

    def load_checkpoint(*args: Any, **kwargs: Any) -> Any:
        with allowing_log_history():
            return load(*args, **kwargs)

    module.CheckpointLoader.load_checkpoint = classmethod(load_checkpoint)


def _skip_multimodal_models(module: Any) -> None:
    """mmpretrain's multimodal models fail to import beside a current ``transformers``."""
    module.WITH_MULTIMODAL = False


def _pool_contiguous_maps(module: Any) -> None:
    """mmcv's compiled RoI kernels misread a channels-last map, and our modules make those."""
    name = module.__name__.rpartition('.')[2]
    pool = getattr(module, name)
    setattr(module, name, lambda x, *args: pool(x.contiguous(), *args))


def _roi_align_from_torchvision(module: Any) -> None:
    """mmcv-lite has no RoIAlign kernel."""
    if not isinstance(module.ext_module, _Operators):
        _pool_contiguous_maps(module)
        return
    from torchvision.ops import roi_align

    def average(x: Any, rois: Any, size: Any, scale: float = 1.0, samples: int = 0,
                mode: str = 'avg', aligned: bool = True) -> Any:  # fmt: skip
        if mode != 'avg':
            raise NotImplementedError('RoIAlign with max pooling needs a compiled mmcv')
        return roi_align(x.float(), rois.float(), size, scale, samples, aligned).to(x.dtype)

    module.roi_align = average


def _focal_loss_from_torchvision(module: Any) -> None:
    """mmcv-lite has no focal loss kernel, which mmdet calls on CUDA."""
    if not isinstance(module.ext_module, _Operators):
        return
    from torch.nn.functional import one_hot
    from torchvision.ops import sigmoid_focal_loss

    def focal(logits: Any, labels: Any, gamma: float = 2.0, alpha: float = 0.25,
              weight: Any = None, reduction: str = 'mean') -> Any:  # fmt: skip
        targets = one_hot(labels, logits.shape[1] + 1)[:, :-1].to(logits)
        loss = sigmoid_focal_loss(logits, targets, alpha, gamma)
        if weight is not None:
            loss = loss * weight[labels, None]
        return {'none': loss, 'sum': loss.sum(), 'mean': loss.sum() / len(loss)}[reduction]

    module.sigmoid_focal_loss = focal


_PATCHES: dict[str, Callable[[Any], None]] = {
    'mmengine.config.config': _read_configs,
    'mmengine.runner.checkpoint': _load_log_history,
    'mmpretrain.utils.dependency': _skip_multimodal_models,
    'mmcv.ops.roi_align': _roi_align_from_torchvision,
    'mmcv.ops.roi_pool': _pool_contiguous_maps,
    'mmcv.ops.deform_roi_pool': _pool_contiguous_maps,
    'mmcv.ops.focal_loss': _focal_loss_from_torchvision,
}


class _Operators(ModuleType):
    """Stands in for ``mmcv._ext``, without which ``import mmdet.models`` fails."""

    @staticmethod
    def nms(boxes: Any, scores: Any, iou_threshold: float, offset: int) -> Any:
        from torchvision.ops import nms

        boxes = boxes.float() + boxes.new_tensor([0, 0, offset, offset])
        return nms(boxes, scores.float(), iou_threshold)

    def __getattr__(self, name: str) -> Callable:
        if name.startswith('__'):
            raise AttributeError(name)

        def missing(*args: Any, **kwargs: Any) -> None:
            raise NotImplementedError(f'the operator {name} needs a compiled mmcv, not mmcv-lite')

        return missing


class _OperatorFallback:
    """Finds and loads :class:`_Operators`."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> Any:
        loader: Any = self
        return importlib.machinery.ModuleSpec(name, loader) if name == 'mmcv._ext' else None

    def create_module(self, spec: Any) -> ModuleType:
        return _Operators(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        pass


class _PatchOnImport:
    """Runs a module's patch straight after its body."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> Any:
        spec: Any = name in _PATCHES and importlib.machinery.PathFinder.find_spec(name, path)
        if not spec:
            return None
        run_body = spec.loader.exec_module

        def exec_module(module: ModuleType) -> None:
            run_body(module)
            _PATCHES[name](module)

        spec.loader.exec_module = exec_module
        return spec
