from mmpops.models.roi_heads.norm_aware_head import NormAwareHead
from mmpops.models.roi_heads.person_search_roi_head import PersonSearchRoIHead
from mmpops.models.roi_heads.reid_heads import PooledReIDHead, SwinStageReIDHead
from mmpops.models.roi_heads.roi_extractor import FastRoIExtractor
from mmpops.models.roi_heads.seqnet_roi_head import SeqNetRoIHead

__all__ = [
    'FastRoIExtractor',
    'NormAwareHead',
    'PersonSearchRoIHead',
    'PooledReIDHead',
    'SeqNetRoIHead',
    'SwinStageReIDHead',
]
