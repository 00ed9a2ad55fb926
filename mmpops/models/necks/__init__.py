from mmpops.models.necks.simple_fpn import SimpleFPN

__all__ = ['SimpleFPN']
