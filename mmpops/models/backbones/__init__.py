from mmpops.models.backbones.swin import PromptedSwin

__all__ = ['PromptedSwin']
