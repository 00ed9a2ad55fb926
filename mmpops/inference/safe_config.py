"""Model configs that are safe to build from someone else's file."""

import re
from typing import TypeVar, cast

from mmdet import registry as mmdet_registry
from mmengine import ConfigDict, DefaultScope
from mmengine import registry as mmengine_registry

from mmpops.models import ContinualDetector
from mmpops.registry import MODELS, load_plugins

T = TypeVar('T')
_READS_ELSEWHERE = re.compile(r'language_model|tokenizer.*|(.*_)?(file|checkpoint_path)')
_OPERATORS = {'nms': ('nms', 'soft_nms'), 'roi_layer': ('RoIAlign',)}


def portable(config: T) -> T:
    """A config as plain JSON values, without the keys that load weights from elsewhere."""
    if isinstance(config, dict):
        kept = (key for key in config if key not in ('init_cfg', 'pretrained'))
        return cast(T, {key: portable(config[key]) for key in kept})
    if isinstance(config, list | tuple):
        return cast(T, [portable(item) for item in config])
    return config


def checked_config(config: dict) -> dict:
    """The portable config, if it names registered types only.

    MMEngine would import any dotted ``type``, and mmcv passes the type of an NMS to ``eval``.
    """
    config, registered = portable(config), _registered_types()

    def check(value: object, key: str) -> None:
        if isinstance(value, dict):
            if 'type' in value and value['type'] not in _OPERATORS.get(key, registered):
                raise ValueError(
                    f'{key} has the type {value["type"]!r}, which is not registered. If a package '
                    'of yours has it, import that first, or add --import MODULE'
                )
            if value.get('_scope_', 'mmdet') not in ('mmdet', 'mmpops'):
                raise ValueError(f'{key} has the unknown scope {value["_scope_"]!r}')
            for inner_key, inner in value.items():
                if inner and _READS_ELSEWHERE.fullmatch(inner_key):
                    raise ValueError(f'{key} has a {inner_key}, which would be read from elsewhere')
                check(inner, inner_key)
        elif isinstance(value, list):
            for item in value:
                check(item, key)

    check(config, 'model')
    return config


def checked_model_config(config: dict) -> dict:
    config = checked_config(config)
    if not issubclass(MODELS.get(config['type']) or object, ContinualDetector):
        raise ValueError(f'the model is a {config["type"]}, not a person search model')
    return config


def _registered_types() -> set[str]:
    """With and without the scope of their registry."""
    load_plugins()
    MODELS.import_from_location()
    root, names = mmengine_registry.MODELS, set()
    for registry in (root, *root.children.values(), mmdet_registry.TASK_UTILS):
        names |= {prefix + n for n in registry.module_dict for prefix in ('', f'{registry.scope}.')}
    return names


def build_checked(config: dict) -> ContinualDetector:
    with DefaultScope.overwrite_default_scope('mmpops'):
        return MODELS.build(ConfigDict(checked_model_config(config)))
