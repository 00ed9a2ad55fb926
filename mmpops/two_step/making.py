"""Makes a two-step model from what a user names: a file, a folder or a model on the hub."""

import inspect
from pathlib import Path
from typing import cast

import numpy as np

from mmpops.errors import InputError, blame
from mmpops.files import Record
from mmpops.two_step import trial
from mmpops.two_step.folder import TwoStepFolder
from mmpops.two_step.model import TwoStepModel
from mmpops.two_step.networks import Detector, Embedder, Network, kind_named
from mmpops.two_step.openvino_network import INPUTS, SUFFIXES
from mmpops.two_step.tiles import SMALLEST

DETECTOR, EMBEDDER = 'facebook/detr-resnet-50', 'google/siglip2-base-patch16-224'
_CHECKPOINTS = '.safetensors', '.pth', '.pt', '.tar'
_SIDES, _MOST_WIDTH = range(32, 4097), 5000


def new(
    model: str | Path,
    detector: str | Path = DETECTOR,
    embedder: str | Path = EMBEDDER,
    **settings: object,
) -> list[str]:
    """``mmpops new``. Returns what was assumed about each network.

    ``settings`` are the command's other flags, such as ``embedder_input='bgr-255'``.
    """
    folder = TwoStepFolder(model)
    folder.check_is_vacant()
    folder.create(assemble(detector, embedder, **settings), name_of(detector), name_of(embedder))
    return folder.summary()


def assemble(
    detector: str | Path = DETECTOR, embedder: str | Path = EMBEDDER, **settings: object
) -> TwoStepModel:
    """A model in memory, with the ``settings`` of :func:`new`."""
    smallest, unchecked = settings.pop('smallest', SMALLEST), settings.pop('unchecked', False)
    if not (isinstance(smallest, int) and smallest >= 16):
        raise InputError(f'--smallest must be at least 16 pixels, not {smallest}')
    by_role: dict[str, Record] = dict(detector={}, embedder={})
    for key, value in settings.items():
        role = 'embedder' if key.startswith('embedder_') else 'detector'
        by_role[role][key.removeprefix(f'{role}_')] = value
    finder = open_detector(detector, **by_role['detector'])
    with blame(detector):
        finder(np.zeros((48, 64, 3), np.uint8), finder.window)
        if not unchecked:
            trial.check_detector(finder)
    describer = open_embedder(embedder, **by_role['embedder'])
    with blame(embedder):
        if (width := len((usual := trial.usual_for(describer)).mean)) > _MOST_WIDTH:
            raise ValueError(f'gives over {_MOST_WIDTH} values a person, so it is no embedder')
        if not unchecked:
            trial.check_embedder(describer)
    return TwoStepModel(lambda: finder, lambda: describer, width, smallest, usual=usual)


def open_detector(source: str | Path, **settings: object) -> Detector:
    suffix = Path(source).suffix.lower()
    if suffix in _CHECKPOINTS:
        raise InputError(
            f'{source}: is a checkpoint. Export it to ONNX or, if it is one of mmdet, give its '
            'config as --detector and this file as --detector-checkpoint'
        )
    kinds = dict.fromkeys(SUFFIXES, 'FileDetector') | {'.py': 'MMDetDetector'}
    return cast(Detector, _opened(kinds.get(suffix, 'HubDetector'), 'detector', source, settings))


def open_embedder(source: str | Path, **settings: object) -> Embedder:
    path, kind = Path(source).expanduser(), 'HubEmbedder'
    if path.suffix.lower() in SUFFIXES:
        kind = 'FileEmbedder'
    elif path.is_file() or path.suffix.lower() in _CHECKPOINTS or any(path.glob('embedder.*')):
        kind = 'TrainedEmbedder'
    return cast(Embedder, _opened(kind, 'embedder', source, settings))


def name_of(source: str | Path) -> str:
    """Without the folders of a path, since a model may be passed on."""
    return path.resolve().name if (path := Path(source).expanduser()).exists() else str(source)


def _opened(kind: str, role: str, source: str | Path, settings: Record) -> Network:
    build, path = kind_named(kind), Path(source).expanduser()
    with blame(source):
        if unknown := settings.keys() - list(inspect.signature(build).parameters)[2:]:
            raise ValueError(f'this kind of {role} has no setting {min(unknown)!r}')
        if settings.get('input', INPUTS[0]) not in INPUTS:
            raise ValueError(f'the input must be one of {", ".join(INPUTS)}')
        if not 0 < settings.get('min_score', 0.5) < 1:
            raise ValueError('the least score must be between 0 and 1')
        if (size := settings.get('size')) and not (len(size) == 2 and set(size) <= set(_SIDES)):
            raise ValueError(f'the size must be a height and a width from 32 to 4096, not {size}')
        return build(path if path.exists() else source, None, **settings)
