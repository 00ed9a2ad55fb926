"""Searching real footage: the inferencer, and an index that is built once and asked often."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mmpops.inference.inferencer import PersonSearchInferencer
    from mmpops.search.index import PersonIndex
    from mmpops.search.questions import Question

_HOMES = dict(
    PersonIndex='search.index',
    PersonSearchInferencer='inference.inferencer',
    Question='search.questions',
)
__all__ = ['PersonIndex', 'PersonSearchInferencer', 'Question']


def __getattr__(name: str) -> type:
    """Import on use. Only the inferencer, which is an MMEngine class, brings in torch."""
    if name not in _HOMES:
        raise AttributeError(f'{__name__} has no attribute {name}')
    return getattr(import_module(f'mmpops.{_HOMES[name]}'), name)
