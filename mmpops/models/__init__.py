"""Importing this package registers every model part."""

from mmpops.models.backbones import *  # noqa: F403
from mmpops.models.dense_heads import *  # noqa: F403
from mmpops.models.detectors import *  # noqa: F403
from mmpops.models.embedders import *  # noqa: F403
from mmpops.models.layers.norm import ChannelNorm as ChannelNorm
from mmpops.models.losses import *  # noqa: F403
from mmpops.models.metrics import *  # noqa: F403
from mmpops.models.necks import *  # noqa: F403
from mmpops.models.prompts import *  # noqa: F403
from mmpops.models.roi_heads import *  # noqa: F403
from mmpops.models.routers import *  # noqa: F403
