"""What frozen layers made of a training image, kept for the next time it comes up."""

from collections.abc import Callable, Hashable, Sequence

import torch
from torch import Tensor


class ViewCache:
    """Fills up to ``gib`` of memory, or a tenth of a GPU's, and then keeps what it has."""

    def __init__(self, gib: float) -> None:
        self.limit = gib * 2**30
        self.clear()

    def clear(self) -> None:
        self._values: dict[Hashable, Tensor] = {}
        self._bytes = 0

    @torch.no_grad()
    def get(
        self, views: Sequence[Hashable], kind: Hashable, compute: Callable[[list[int]], Tensor]
    ) -> Tensor:
        """One row a view.

        Args:
            views: A digest of each image's pixels, or ``None``.
            kind: What is computed.
            compute: Makes the rows for those positions of the batch that are not known.
        """
        rows = {i: self._values[v, kind] for i, v in enumerate(views) if (v, kind) in self._values}
        if new := [index for index in range(len(views)) if index not in rows]:
            rows.update(zip(new, compute(new)))
        for index in new:
            if views[index] is not None and self._bytes < self._limit_on(rows[index].device):
                self._values[views[index], kind] = rows[index]
                self._bytes += rows[index].nbytes
        return torch.stack([rows[index] for index in range(len(views))])

    def _limit_on(self, device: torch.device) -> float:
        if device.type != 'cuda':
            return self.limit
        return min(self.limit, torch.cuda.get_device_properties(device).total_memory / 10)
