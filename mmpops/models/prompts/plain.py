"""Prompts that are the same for every image of a domain."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor, nn

from mmpops.models.backbones.swin import Tunings
from mmpops.models.prompts.base import Prompter
from mmpops.registry import MODELS


@MODELS.register_module()
class DomainPrompts(Prompter[nn.ParameterList]):
    """Each domain has prompts of its own, as in PoPS and S-Prompts."""

    def new_bank(self) -> nn.ParameterList:
        return self.random_prompts()

    def forward(
        self, scenes: Tensor | None, banks: Sequence[nn.ParameterList], domain: int
    ) -> Tunings:
        return self.as_tunings(banks[domain])


@MODELS.register_module()
class SharedPrompts(Prompter[nn.Module]):
    """One set of prompts, which every domain trains."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.prompts = self.random_prompts()

    def forward(self, *unused: object) -> Tunings:
        return self.as_tunings(self.prompts)
