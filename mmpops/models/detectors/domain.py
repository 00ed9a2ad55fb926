"""All that a model knows of one domain."""

import re
from collections.abc import Sequence

from torch import nn

from mmpops.errors import InputError


def check_domain_name(name: object) -> None:
    """A name becomes a file name, so it must be a plain one."""
    if not isinstance(name, str) or not re.fullmatch(r'\w[\w.-]{0,63}', name):
        raise InputError(
            f'{name!r} cannot name a domain: use up to 64 letters, digits, "_", "-" and ".", '
            'starting with a letter or digit'
        )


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
        signature: nn.Module,
        metric: nn.Module,
    ) -> None:
        super().__init__()
        check_domain_name(name)
        self.name, self.scale = name, (int(max(scale)), int(min(scale)))
        self.bank, self.signature, self.metric = bank, signature, metric
