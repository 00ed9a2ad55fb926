"""The losses that teach an embedder to tell identities apart."""

import torch
from mmengine.model import BaseModel
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, softplus

from mmpops.files import Record
from mmpops.models.embedders.embedder import CropEmbedder
from mmpops.models.layers.precision import compute_dtype
from mmpops.registry import MODELS

_PRECISIONS = ('auto', 'mixed', 'fp32', 'bf16')


@MODELS.register_module()
class IdentityLearner(BaseModel):
    """Luo et al.'s baseline: a triplet loss before the embedder's neck, and a softmax after it.

    Args:
        embedder: A :class:`CropEmbedder`, or its config.
        num_identities: In the training data. The runner supplies it.
        label_smoothing: Of the softmax loss.
        triplet_weight: Of the triplet loss.
        precision: ``fp32``, ``bf16``, or ``auto`` for bf16 where the device has it.
    """

    def __init__(
        self,
        embedder: CropEmbedder | Record,
        num_identities: int,
        label_smoothing: float = 0.1,
        triplet_weight: float = 1.0,
        precision: str = 'auto',
    ) -> None:
        super().__init__()
        if precision not in _PRECISIONS:
            raise ValueError(f'precision must be auto, fp32 or bf16, not {precision!r}')
        self.embedder: CropEmbedder = (
            embedder if isinstance(embedder, CropEmbedder) else MODELS.build(embedder)
        )
        self.classifier = nn.Linear(self.embedder.embedding_width, num_identities, bias=False)
        nn.init.normal_(self.classifier.weight, std=0.001)
        self.label_smoothing, self.triplet_weight = label_smoothing, triplet_weight
        self.precision = precision

    def forward(self, inputs: Tensor, identities: Tensor, mode: str = 'loss') -> dict[str, Tensor]:  # type: ignore[override]
        """The losses of uint8 BGR crops (N, 3, H, W) whose ``identities`` (N,) count from 0."""
        dtype = compute_dtype(self.precision, self.embedder.device)
        # Gradients in fp16 would need loss scaling.
        features = self.embedder.features(inputs, torch.float32 if dtype == torch.half else dtype)
        logits = self.classifier(self.embedder.neck(features))
        loss = cross_entropy(logits, identities, label_smoothing=self.label_smoothing)
        if not loss.isfinite():
            raise FloatingPointError('the loss is not finite')
        return dict(
            loss_identity=loss,
            loss_triplet=self.triplet_weight * hard_triplet_loss(features, identities),
            accuracy=(logits.argmax(1) == identities).float().mean(),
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
