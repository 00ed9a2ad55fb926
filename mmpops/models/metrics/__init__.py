from mmpops.models.metrics.whitened import WhitenedMetric

__all__ = ['WhitenedMetric']
