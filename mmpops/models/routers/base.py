"""How an image's domain is chosen: the second half of a continual method."""

from collections.abc import Sequence

from torch import Tensor, nn


class Router(nn.Module):
    """Scores scenes against domains.

    All that a router knows of a domain is that domain's *signature*, which goes into its shard.
    A signature is trained by :meth:`loss`, or computed by :meth:`fit`.

    Args:
        channels: Of a scene's feature.
        num_blocks: Of the backbone.
    """

    fits_statistics = False
    """Whether the signature comes from :meth:`fit`, not from :meth:`loss`."""

    def __init__(self, channels: int, num_blocks: int = 1) -> None:
        super().__init__()
        self.channels, self.num_blocks = channels, num_blocks

    def new_signature(self) -> nn.ParameterDict:
        raise NotImplementedError

    def forward(self, scenes: Tensor, signatures: Sequence[nn.ParameterDict]) -> Tensor:
        """Scenes (B, C) to scores (B, domains). The highest wins."""
        raise NotImplementedError

    def loss(self, scenes: Tensor, signature: nn.ParameterDict) -> dict[str, Tensor]:
        """Losses for a training batch (B, C) of the signature's domain."""
        raise NotImplementedError

    def fit(self, scenes: Tensor, signature: nn.ParameterDict) -> None:
        """Fill the signature from all training scenes (N, C) of its domain."""
        raise NotImplementedError

    def is_unfamiliar(self, scene: Tensor, signature: nn.ParameterDict) -> bool:
        """Whether a scene (C,) is unlike the domain that it was routed to."""
        return False
