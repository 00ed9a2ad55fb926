"""How a PoPS+ domain compares people."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mmpops.models.metrics import colour
from mmpops.registry import MODELS
from mmpops.runtime.spaces import UNFITTED

_PEOPLE_TO_CALIBRATE = 2000


class MetricState(nn.Module):
    """What a domain keeps of the metric. Its map is all zeros until it is fitted."""

    mean: Tensor
    projection: Tensor
    strangers: Tensor

    def __init__(self, channels: int, out_channels: int) -> None:
        super().__init__()
        self.register_buffer('mean', torch.zeros(channels))
        self.register_buffer('projection', torch.zeros(channels, out_channels))
        self.register_buffer('strangers', torch.tensor(UNFITTED))


@MODELS.register_module()
class WhitenedMetric(nn.Module):
    """Joins the network's embedding and the person's colours, and fits both to a domain.

    For each of the two cues, a domain keeps a linear map that damps the directions in which one
    person varies there: pose, light, background and the detector's aim. It is computed in closed
    form after training, and so are the mean and spread of the similarity between strangers.

    Args:
        channels: Of the network's embedding.
        out_channels: Kept of each cue.
        colour_weight: The colours' share of a similarity.
        shrinkage: For the network and for the colours. Directions in which a person varies by
            less than this share of the total are hardly damped.
    """

    def __init__(
        self,
        channels: int,
        out_channels: int = 192,
        colour_weight: float = 0.6,
        shrinkage: Sequence[float] = (0.01, 0.003),
    ) -> None:
        super().__init__()
        if not 0 <= colour_weight <= 1:
            raise ValueError(f'colour_weight must be from 0 to 1, not {colour_weight}')
        self.cues, self.out_channels = [channels, colour.CHANNELS], out_channels
        self.shares, self.shrinkage = (1 - colour_weight, colour_weight), shrinkage

    def new_state(self) -> MetricState:
        return MetricState(sum(self.cues), self.out_channels)

    def describe(self, embeddings: Tensor, image: Tensor, boxes: Tensor) -> Tensor:
        """Both cues, (n, C), for the boxes (n, 4) of one image and their network embeddings."""
        return torch.cat([embeddings, colour.colour_stripes(image, boxes)], 1)

    def forward(self, descriptions: Tensor, state: MetricState) -> Tensor:
        """Descriptions (n, C) to unit embeddings (n, 2 x out_channels)."""
        cues = zip(
            (descriptions - state.mean).split(self.cues, 1), state.projection.split(self.cues)
        )
        return self._joined([cue @ projection for cue, projection in cues])

    def unfitted(self, descriptions: Tensor) -> Tensor:
        """Unit embeddings that need no identities: both cues, centred on these descriptions."""
        return self._joined((descriptions - descriptions.mean(0)).split(self.cues, 1))

    def _joined(self, cues: Sequence[Tensor]) -> Tensor:
        return torch.cat([share**0.5 * F.normalize(x) for share, x in zip(self.shares, cues)], 1)

    def fit(self, descriptions: Tensor, identities: Tensor, state: MetricState) -> None:
        """Fill ``state`` from descriptions (N, C) and their identities (N,)."""
        identities = identities.unique(return_inverse=True)[1]
        state.mean.copy_(descriptions.mean(0))
        cues = (descriptions - state.mean).split(self.cues, 1)
        for cue, projection, shrinkage in zip(
            cues, state.projection.split(self.cues), self.shrinkage
        ):
            whitening = _whitening(cue.double(), identities, self.out_channels, shrinkage)
            projection[:, : whitening.shape[1]] = whitening

        step = -(-len(identities) // _PEOPLE_TO_CALIBRATE)
        sample, people = self(descriptions[::step], state), identities[::step]
        strangers = (sample @ sample.T)[people[:, None] != people]
        if len(strangers) > 1:
            state.strangers.copy_(torch.stack([strangers.mean(), strangers.std()]))


def _whitening(centred: Tensor, identities: Tensor, width: int, shrinkage: float) -> Tensor:
    """(C, width): onto the main directions of ``centred`` (N, C), whitened within identities."""
    main = torch.linalg.eigh(centred.T @ centred)[1][:, -width:]
    points = centred @ main
    counts = identities.bincount()
    centres = points.new_zeros(len(counts), main.shape[1]).index_add(0, identities, points)
    deviations = points - (centres / counts[:, None])[identities]
    variances, directions = torch.linalg.eigh(deviations.T @ deviations)
    shares = variances.clamp(min=0) / variances.sum().clamp(min=1e-12)
    return main @ directions / (shares + shrinkage).sqrt()
