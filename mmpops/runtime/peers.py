"""The processes that share a job."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import TypeVar

from mmpops.errors import InputError

T = TypeVar('T')


class Peers:
    """One process alone. A subclass for several sets ``rank``, ``size`` and :meth:`gather`."""

    rank, size = 0, 1

    def gather(self, share: T) -> list[T]:
        """The share of every process, in the order of their ranks."""
        return [share]

    def from_first(self, compute: Callable[[], T]) -> T:
        """The first process computes. All get its result, or its complaint about the input."""
        outcome: list[T | InputError] = []
        try:
            outcome += [compute()] if self.rank == 0 else []
        except InputError as error:
            outcome.append(error)
        (result,) = self.gather(outcome)[0]
        if isinstance(result, InputError):
            raise result
        return result

    @contextmanager
    def holding(self, open_context: Callable[[], AbstractContextManager]) -> Iterator[None]:
        """The first process holds a context, such as a lock, for all."""
        with ExitStack() as stack:
            self.from_first(lambda: bool(stack.enter_context(open_context())))
            yield
