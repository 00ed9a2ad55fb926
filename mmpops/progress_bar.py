"""Progress on standard error, shown only on a terminal."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TypeVar

from rich.console import Console
from rich.progress import Progress

T = TypeVar('T')


@contextmanager
def progress_bar(label: str, total: float) -> Iterator[Callable[[float], None]]:
    """Yields a function that advances the bar."""
    console = Console(stderr=True)
    silent = not console.is_terminal or os.environ.get('RANK', '0') != '0'
    with Progress(console=console, transient=True, disable=silent) as bar:
        yield partial(bar.advance, bar.add_task(label, total=total))


def with_progress(items: Iterable[T], label: str, total: int | None = None) -> Iterator[T]:
    with progress_bar(label, len(items) if total is None else total) as advance:  # type: ignore[arg-type]
        for item in items:
            yield item
            advance(1)
