"""Files to records. Only the datasets, transforms and loaders import torch."""

from mmpops.datasets.readers import read_split
from mmpops.datasets.records import Query, Scene, Split

__all__ = ['Query', 'Scene', 'Split', 'read_split']
