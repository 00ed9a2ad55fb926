"""The losses that teach an embedder to tell identities apart."""

import torch
from mmengine.model import BaseModel
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize, one_hot, softplus

from mmpops.devices import compute_dtype
from mmpops.files import Record
from mmpops.models.embedders.embedder import CropEmbedder
from mmpops.registry import MODELS

_PRECISIONS = ('auto', 'mixed', 'fp32', 'bf16')
_RADIUS = 16  # of the sphere on which triplets are measured; it sharpens their soft margin


@MODELS.register_module()
class IdentityLearner(BaseModel):
    """A softmax over cosines with a margin (Wang et al.'s CosFace), and a triplet loss.

    Args:
        embedder: A :class:`CropEmbedder`, or its config.
        num_identities: In the training data. The runner supplies it.
        scale: Turns a cosine into a logit.
        margin: Is taken off the cosine of the right identity.
        triplet_weight: Of the triplet loss.
        precision: ``fp32``, ``bf16``, or ``auto`` for bf16 where the device has it.
    """

    def __init__(
        self,
        embedder: CropEmbedder | Record,
        num_identities: int,
        scale: float = 32.0,
        margin: float = 0.2,
        triplet_weight: float = 1.0,
        precision: str = 'auto',
    ) -> None:
        super().__init__()
        if precision not in _PRECISIONS:
            raise ValueError(f'precision must be auto, fp32 or bf16, not {precision!r}')
        self.embedder: CropEmbedder = (
            embedder if isinstance(embedder, CropEmbedder) else MODELS.build(embedder)
        )
        self.centres = nn.Parameter(
            0.02 * torch.randn(num_identities, self.embedder.embedding_width)
        )
        self.scale, self.margin, self.triplet_weight = scale, margin, triplet_weight
        self.precision = precision

    def forward(self, inputs: Tensor, identities: Tensor, mode: str = 'loss') -> dict[str, Tensor]:  # type: ignore[override]
        """The losses of uint8 BGR crops (N, 3, H, W) whose ``identities`` (N,) count from 0."""
        dtype = compute_dtype(self.precision, self.embedder.device)
        # Gradients in fp16 would need loss scaling.
        features = self.embedder.features(inputs, torch.float32 if dtype == torch.half else dtype)
        embeddings = normalize(self.embedder.neck(features))
        cosines = embeddings @ normalize(self.centres).T
        margins = self.margin * one_hot(identities, len(self.centres))
        loss = cross_entropy(self.scale * (cosines - margins), identities)
        if not loss.isfinite():
            raise FloatingPointError('the loss is not finite')
        return dict(
            loss_identity=loss,
            loss_triplet=self.triplet_weight * hard_triplet_loss(_RADIUS * embeddings, identities),
            accuracy=(cosines.argmax(1) == identities).float().mean(),
        )


def hard_triplet_loss(features: Tensor, identities: Tensor) -> Tensor:
    """Hermans et al.'s batch-hard loss with a soft margin, for features (N, C).

    It is the mean of softplus(distance to the farthest match - distance to the nearest stranger).
    A crop with no stranger in the batch adds 0.
    """
    distances, same = torch.cdist(features, features), identities[:, None] == identities
    farthest = distances.masked_fill(~same, 0).amax(1)
    nearest = distances.masked_fill(same, torch.inf).amin(1)
    return softplus(farthest - nearest).mean()
