"""Continual person search for MMDetection.

Importing this package loads neither torch nor MMEngine. It only arranges for the OpenMMLab
stack to work when it is imported, so put ``import mmpops`` before ``import mmdet.models``.
"""

from mmpops import compat

__version__ = '0.2.0'

compat.install()
