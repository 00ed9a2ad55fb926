from mmpops.models.detectors.domain import Domain
from mmpops.models.detectors.pops import PoPS
from mmpops.models.detectors.preprocessor import ScenePreprocessor

__all__ = ['Domain', 'PoPS', 'ScenePreprocessor']
