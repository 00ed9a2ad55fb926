"""Searching real footage: the inferencer, and an index that is built once and asked often."""

from importlib import import_module
from typing import Any

_HOMES = dict(PersonIndex='index', PersonSearchInferencer='inferencer', Question='questions')
__all__ = ['PersonIndex', 'PersonSearchInferencer', 'Question']


def __getattr__(name: str) -> Any:
    """Import on use, so that listing or deleting sources needs no torch."""
    if name not in _HOMES:
        raise AttributeError(f'{__name__} has no attribute {name}')
    return getattr(import_module(f'{__name__}.{_HOMES[name]}'), name)
