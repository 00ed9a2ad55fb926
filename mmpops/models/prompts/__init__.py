from mmpops.models.prompts.adapters import DomainAdapters
from mmpops.models.prompts.base import Prompter
from mmpops.models.prompts.coda import CodaPrompt
from mmpops.models.prompts.plain import DomainPrompts, SharedPrompts
from mmpops.models.prompts.pools import L2P, DualPrompt

__all__ = [
    'L2P',
    'CodaPrompt',
    'DomainAdapters',
    'DomainPrompts',
    'DualPrompt',
    'Prompter',
    'SharedPrompts',
]
