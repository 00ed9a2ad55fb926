from mmpops.models.roi_heads.person_search_roi_head import PersonSearchRoIHead
from mmpops.models.roi_heads.reid_heads import PooledReIDHead, SwinStageReIDHead
from mmpops.models.roi_heads.roi_extractor import FastRoIExtractor

__all__ = ['FastRoIExtractor', 'PersonSearchRoIHead', 'PooledReIDHead', 'SwinStageReIDHead']
