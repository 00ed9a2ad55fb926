"""Importing this package registers every model part."""

from mmpops.models.backbones.stages import ResNetStages, SwinLastStage
from mmpops.models.backbones.swin import PromptedSwin
from mmpops.models.dense_heads.rpn_head import FastRPNHead
from mmpops.models.detectors.base import ContinualDetector
from mmpops.models.detectors.daps import DAPS
from mmpops.models.detectors.domain import Domain
from mmpops.models.detectors.pops import PoPS
from mmpops.models.detectors.preprocessor import ScenePreprocessor
from mmpops.models.detectors.seqnet import SeqNet
from mmpops.models.embedders import *  # noqa: F403
from mmpops.models.layers.norm import ChannelNorm
from mmpops.models.losses.oim import OIMLoss
from mmpops.models.metrics.whitened import WhitenedMetric
from mmpops.models.necks.simple_fpn import SimpleFPN
from mmpops.models.prompts.adapters import DomainAdapters
from mmpops.models.prompts.base import Prompter
from mmpops.models.prompts.coda import CodaPrompt
from mmpops.models.prompts.plain import DomainPrompts, SharedPrompts
from mmpops.models.prompts.pools import L2P, DualPrompt
from mmpops.models.roi_heads.norm_aware_head import NormAwareHead
from mmpops.models.roi_heads.person_search_roi_head import PersonSearchRoIHead
from mmpops.models.roi_heads.reid_heads import PooledReIDHead, SwinStageReIDHead
from mmpops.models.roi_heads.roi_extractor import FastRoIExtractor
from mmpops.models.roi_heads.seqnet_roi_head import SeqNetRoIHead
from mmpops.models.routers.attribute_matcher import AttributeMatcher
from mmpops.models.routers.base import Router
from mmpops.models.routers.gaussian import GaussianRouter
from mmpops.models.routers.kmeans import KMeansRouter
from mmpops.models.routers.scene_encoder import SceneEncoder, StyleEncoder
