from mmpops.models.detectors.base import ContinualDetector
from mmpops.models.detectors.daps import DAPS
from mmpops.models.detectors.domain import Domain
from mmpops.models.detectors.pops import PoPS
from mmpops.models.detectors.preprocessor import ScenePreprocessor
from mmpops.models.detectors.seqnet import SeqNet

__all__ = ['DAPS', 'ContinualDetector', 'Domain', 'PoPS', 'ScenePreprocessor', 'SeqNet']
