"""Networks that embed one person's crop."""

from mmpops.models.embedders.embedder import CropBackbone, CropEmbedder
from mmpops.models.embedders.files import load_embedder, save_embedder
from mmpops.models.embedders.learner import IdentityLearner
from mmpops.models.embedders.osnet import OSNet
from mmpops.models.embedders.resnet import CropResNet

__all__ = [
    'CropBackbone',
    'CropEmbedder',
    'CropResNet',
    'IdentityLearner',
    'OSNet',
    'load_embedder',
    'save_embedder',
]
