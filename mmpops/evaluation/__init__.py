"""The search and detection protocols. Nothing here imports torch."""

from mmpops.evaluation.results import Results
from mmpops.evaluation.scoring import score

__all__ = ['Results', 'score']
