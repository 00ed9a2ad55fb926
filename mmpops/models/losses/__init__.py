from mmpops.models.losses.oim import OIMLoss

__all__ = ['OIMLoss']
