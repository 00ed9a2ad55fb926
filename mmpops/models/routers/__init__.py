from mmpops.models.routers.attribute_matcher import AttributeMatcher
from mmpops.models.routers.base import Router
from mmpops.models.routers.scene_encoder import SceneEncoder

__all__ = ['AttributeMatcher', 'Router', 'SceneEncoder']
