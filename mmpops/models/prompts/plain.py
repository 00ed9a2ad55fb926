"""Prompts that are the same for every image of a domain."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor, nn

from mmpops.models.backbones.swin import Tunings
from mmpops.models.prompts.base import Prompter
from mmpops.registry import MODELS


@MODELS.register_module()
class DomainPrompts(Prompter):
    """Each domain has prompts of its own, as in PoPS and S-Prompts."""

    def new_bank(self) -> nn.Module:
        return self.random_prompts()

    def forward(self, scenes: Tensor | None, banks: Sequence[Any], domain: int) -> Tunings:
        return self.as_tunings(banks[domain])


@MODELS.register_module()
class SharedPrompts(Prompter):
    """One set of prompts, which every domain trains."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.prompts = self.random_prompts()

    def forward(self, *unused: Any) -> Tunings:
        return self.as_tunings(self.prompts)
