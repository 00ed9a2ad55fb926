from mmpops.models.backbones.stages import ResNetStages, SwinLastStage
from mmpops.models.backbones.swin import PromptedSwin

__all__ = ['PromptedSwin', 'ResNetStages', 'SwinLastStage']
