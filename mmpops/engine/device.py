"""Chooses where a model runs."""

from typing import TypeVar

import torch

Model = TypeVar('Model', bound=torch.nn.Module)


def place(model: Model, device: str | None = None) -> Model:
    """Move a model to a device, by default the GPU if there is one."""
    return model.to(device or ('cuda' if torch.cuda.is_available() else 'cpu'))
