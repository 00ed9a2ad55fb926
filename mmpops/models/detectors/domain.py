"""All that a model knows of one domain."""

from collections.abc import Sequence

from torch import nn

from mmpops.files import check_domain_name
from mmpops.models.metrics.whitened import MetricState


class Domain(nn.Module):
    """One shard of a model.

    Args:
        name: Unique in a model.
        scale: Its images are resized to fit this long and short side.
        bank: What the prompter learned.
        signature: What the router learned.
        metric: What the metric learned.
    """

    def __init__(
        self,
        name: str,
        scale: Sequence[int],
        bank: nn.Module,
        signature: nn.ParameterDict,
        metric: MetricState | None,
    ) -> None:
        super().__init__()
        check_domain_name(name)
        self.name, self.scale = name, (int(max(scale)), int(min(scale)))
        self.bank, self.signature, self.metric = bank, signature, metric
