from mmpops.models.prompts.base import Prompter
from mmpops.models.prompts.plain import DomainPrompts, SharedPrompts

__all__ = ['DomainPrompts', 'Prompter', 'SharedPrompts']
