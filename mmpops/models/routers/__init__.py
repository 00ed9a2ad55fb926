from mmpops.models.routers.attribute_matcher import AttributeMatcher
from mmpops.models.routers.base import Router
from mmpops.models.routers.gaussian import GaussianRouter
from mmpops.models.routers.kmeans import KMeansRouter
from mmpops.models.routers.scene_encoder import SceneEncoder, StyleEncoder

__all__ = [
    'AttributeMatcher',
    'GaussianRouter',
    'KMeansRouter',
    'Router',
    'SceneEncoder',
    'StyleEncoder',
]
