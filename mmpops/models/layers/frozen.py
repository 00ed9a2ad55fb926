"""Values that depend on frozen weights alone are computed once."""

from collections.abc import Callable, Hashable, Sequence
from typing import TypeVar

import torch
from torch import Tensor, nn
from torch.utils.weak import WeakIdKeyDictionary

T = TypeVar('T')

is_compiling = getattr(torch.compiler, 'is_compiling', lambda: False)
_values = WeakIdKeyDictionary()


def while_frozen(compute: Callable[[], T], weights: Sequence[Tensor], key: Hashable) -> T:
    """``compute()``, remembered for as long as ``weights`` are frozen parameters and unchanged.

    Args:
        compute: Reads only ``weights``. Its result must not be changed in place.
        weights: The value lives as long as the first of them.
        key: Tells apart the values that are computed from the same weights.
    """
    if is_compiling():
        return compute()
    if any(w.requires_grad or not isinstance(w, nn.Parameter) for w in weights):
        forget(weights[0])
        return compute()
    stamp = [(w.data_ptr(), w._version) for w in weights]
    known: dict[Hashable, tuple[list, T]] = _values.setdefault(weights[0], {})
    if key not in known or known[key][0] != stamp:
        with torch.inference_mode(False):  # training may use the value later
            known[key] = stamp, compute()
    return known[key][1]


def forget(weight: Tensor) -> None:
    """For a weight that trains. A fused optimiser changes it without counting a version."""
    if not is_compiling():
        _values.pop(weight, None)
