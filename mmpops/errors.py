"""The error for mistakes that the user can put right."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

_NAMES_SHOWN = 5


class InputError(ValueError):
    """Bad data, config or model. The command line prints it without a traceback."""


def printable(text: str) -> str:
    """A file's name with escapes for its control characters and undecodable bytes."""
    return ''.join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def some(names: Iterable[object]) -> str:
    """The first few names, and how many more there are."""
    texts = list(map(str, names))
    more = len(texts) - _NAMES_SHOWN
    return ', '.join(texts[:_NAMES_SHOWN]) + (f' and {more} more' if more > 0 else '')


def tell(notes: Iterable[str]) -> None:
    """Print each note once, on standard error."""
    for note in dict.fromkeys(notes):
        print(printable(note), file=sys.stderr)


def raise_problems(problems: Sequence[str]) -> None:
    """Raise one error that lists all ``problems``, if there are any."""
    if len(problems) == 1:
        raise InputError(problems[0])
    if problems:
        raise InputError('\n- '.join([f'{len(problems)} problems:', *problems]))


@contextmanager
def blame(subject: object) -> Iterator[None]:
    """Report any failure inside as a fault of ``subject``, a file or a config value.

    For calls that hand the user's input to a library, which may raise anything.
    """
    try:
        yield
    except OSError as error:
        raise InputError(f'{subject}: {error.strerror or error}') from error
    except KeyError as error:
        text = str(error.args[0])
        cause = text if ' ' in text else f'{text!r} is missing'
        raise InputError(f'{subject}: {cause}') from error
    except Exception as error:
        raise InputError(f'{subject}: {error}') from error


@contextmanager
def noting(problems: list[str]) -> Iterator[None]:
    """Add an ``InputError`` from inside to ``problems``, and go on."""
    try:
        yield
    except InputError as error:
        problems.append(str(error))


@contextmanager
def collect(problems: list[str], subject: object) -> Iterator[None]:
    """Like :func:`blame`, but add the failure to ``problems`` and carry on."""
    with noting(problems), blame(subject):
        yield
