"""Online instance matching."""

import torch
from torch import Tensor, nn

from mmpops.models.losses.memory import from_all_processes, mean_over_processes, move_rows
from mmpops.registry import MODELS


@MODELS.register_module()
class OIMLoss(nn.Module):
    """A focal softmax over one remembered embedding an identity and a queue of strangers.

    Args:
        channels: Of an embedding.
        num_identities, queue_size: The memory's rows. ``ContinualRunner`` sets both for each
            domain, through :meth:`start_domain`.
        scale: Multiplies the cosines.
        momentum: The weight of the old row in an update.
        gamma: The focal exponent. 0 gives plain OIM.
        keep_past: Earlier domains' memories stay as fixed negatives.
        loss_weight: Multiplies the loss.
    """

    memory: Tensor
    past: Tensor
    queued: Tensor

    def __init__(
        self,
        channels: int,
        num_identities: int = 0,
        queue_size: int = 0,
        scale: float = 30.0,
        momentum: float = 0.5,
        gamma: float = 2.0,
        keep_past: bool = True,
        loss_weight: float = 1.0,
    ) -> None:
        super().__init__()
        self.channels, self.num_identities = channels, num_identities
        self.scale, self.momentum, self.gamma = scale, momentum, gamma
        self.keep_past, self.loss_weight = keep_past, loss_weight
        self.register_buffer('memory', torch.zeros(num_identities + queue_size, channels))
        self.register_buffer('past', torch.zeros(0, channels))
        self.register_buffer('queued', torch.tensor(0))

    def start_domain(self, num_identities: int, queue_size: int) -> None:
        """Retire the current memory and begin an empty one."""
        if self.keep_past:
            self.past = torch.cat([self.past, self.memory])
        self.num_identities = num_identities
        self.memory = self.memory.new_zeros(num_identities + queue_size, self.channels)
        self.queued.zero_()

    def forward(self, embeddings: Tensor, identities: Tensor) -> Tensor:
        """The mean loss over the labelled people of all processes. Then updates the memory.

        Args:
            embeddings: (R, C), of unit length.
            identities: (R,), from 0. Negative for unlabelled people, who give no loss.
        """
        labelled = identities >= 0
        with torch.autocast(embeddings.device.type, enabled=False):
            known = embeddings[labelled].float()
            logits = self.scale * torch.cat([known @ self.memory.T, known @ self.past.T], 1)
            log_p = logits.log_softmax(1).take_along_dim(identities[labelled, None], 1)
            losses = -((1 - log_p.exp()) ** self.gamma * log_p)[:, 0]
        self._remember(*from_all_processes(embeddings, identities))
        return self.loss_weight * mean_over_processes(losses)

    def _remember(self, embeddings: Tensor, identities: Tensor) -> None:
        memory = self.memory.clone()  # the backward pass needs the old values
        table, queue = memory[: self.num_identities], memory[self.num_identities :]
        labelled = identities >= 0
        move_rows(table, identities[labelled], embeddings[labelled], self.momentum)
        if len(queue):
            strangers = embeddings[~labelled]
            slots = (self.queued + torch.arange(len(strangers), device=queue.device)) % len(queue)
            queue[slots[-len(queue) :]] = strangers[-len(queue) :]
            self.queued += len(strangers)
        self.memory = memory
