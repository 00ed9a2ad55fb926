"""DAPS's contrastive loss."""

import torch
from torch import Tensor
from torch.nn import functional as F

from mmpops.models.losses.memory import (
    Resizable,
    from_all_processes,
    mean_over_processes,
    move_rows,
)


class HybridMemory(Resizable):
    """A softmax over classes, each scored by its mean cosine to the rows that belong to it.

    A row is a source identity, a pseudo box or a hard case. A person's label is their row. The
    label -1, for the source's unlabelled people, gives no loss and moves the last row.

    Args:
        temperature: Divides the cosines.
        momentum: The weight of the old row in an update.

    Attributes:
        rows: (M, C), of unit length.
        classes: (M,) numbered from 0 with no gap.
    """

    rows: Tensor
    classes: Tensor

    def __init__(self, temperature: float = 0.05, momentum: float = 0.2) -> None:
        super().__init__()
        self.temperature, self.momentum = temperature, momentum
        self.register_buffer('rows', torch.zeros(0, 0))
        self.register_buffer('classes', torch.zeros(0, dtype=torch.long))

    def fill(self, rows: Tensor, classes: Tensor) -> None:
        """Replace the memory. ``classes`` may be any integers."""
        self.rows = F.normalize(rows.to(self.rows))
        self.classes = classes.to(self.classes).unique(return_inverse=True)[1]

    def forward(self, embeddings: Tensor, labels: Tensor) -> Tensor:
        loss = self.loss(embeddings, labels)
        self.remember(embeddings, labels)
        return loss

    def loss(self, embeddings: Tensor, labels: Tensor) -> Tensor:
        """The mean over the labelled people of all processes, for embeddings (R, C)."""
        labelled = labels >= 0
        sizes = self.classes.bincount()
        sums = self.rows.new_zeros(len(sizes), self.rows.shape[1])
        centroids = sums.index_add_(0, self.classes, self.rows) / sizes[:, None]
        with torch.autocast(embeddings.device.type, enabled=False):
            logits = embeddings[labelled].float() @ centroids.T / self.temperature
            losses = F.cross_entropy(logits, self.classes[labels[labelled]], reduction='none')
        return mean_over_processes(losses)

    def remember(self, embeddings: Tensor, labels: Tensor) -> None:
        """Each person moves their own row, not their class's centroid."""
        embeddings, labels = from_all_processes(embeddings, labels)
        move_rows(self.rows, labels, embeddings, self.momentum)
