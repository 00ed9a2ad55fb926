"""Model configs that are safe to build from someone else's file."""

from typing import Any

from mmdet import registry as mmdet_registry
from mmengine import ConfigDict, DefaultScope
from mmengine import registry as mmengine_registry

from mmpops.registry import MODELS

_OPERATORS = {'nms': ('nms', 'soft_nms'), 'roi_layer': ('RoIAlign',)}


def portable(config: Any) -> Any:
    """A config as plain JSON values, without the keys that load weights from elsewhere."""
    if isinstance(config, dict):
        return {k: portable(v) for k, v in config.items() if k not in ('init_cfg', 'pretrained')}
    if isinstance(config, list | tuple):
        return [portable(item) for item in config]
    return config


def checked_model_config(config: dict) -> dict:
    """The portable config, if it names registered types only.

    MMEngine would import any dotted ``type``, and mmcv passes the type of an NMS to ``eval``.
    """
    MODELS.import_from_location()
    registered = {f'{prefix}{name}' for name in MODELS.module_dict for prefix in ('', 'mmpops.')}
    for registry in (mmdet_registry.MODELS, mmdet_registry.TASK_UTILS):
        registered |= {f'{prefix}{n}' for n in registry.module_dict for prefix in ('', 'mmdet.')}
    registered |= set(mmengine_registry.MODELS.module_dict)

    def check(value: Any, key: str) -> None:
        if isinstance(value, dict):
            if 'type' in value and value['type'] not in _OPERATORS.get(key, registered):
                raise ValueError(f'{key} has the type {value["type"]!r}, which is not registered')
            if value.get('_scope_', 'mmdet') not in ('mmdet', 'mmpops'):
                raise ValueError(f'{key} has the unknown scope {value["_scope_"]!r}')
            for inner_key, inner in value.items():
                check(inner, inner_key)
        elif isinstance(value, list):
            for item in value:
                check(item, key)

    config = portable(config)
    check(config, 'model')
    if config['type'].removeprefix('mmpops.') not in ('PoPS', 'SeqNet', 'DAPS'):
        raise ValueError(f'the model is a {config["type"]}, not a person search model')
    return config


def build_checked(config: dict, overrides: dict) -> Any:
    with DefaultScope.overwrite_default_scope('mmpops'):
        return MODELS.build(ConfigDict(checked_model_config(config) | overrides))
