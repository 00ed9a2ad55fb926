"""What a search finds."""

import math
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from functools import reduce
from numbers import Integral, Real

from mmpops.errors import InputError
from mmpops.files import Record
from mmpops.runtime.verdicts import Verdict


@dataclass
class Match:
    """A person in an image, or one appearance of a person in a video.

    Attributes:
        source: The file's absolute path.
        state: ``present``, or else that file is ``missing`` or ``replaced`` by another.
        box: Corners, in the picture as a viewer shows it.
        similarity: Strangers score about 0, and nobody more than 1.
        probability: That this is the person.
        verdict: ``likely``, ``possible`` or ``unlikely``.
        match: Whether it is likely or, given a threshold, whether the similarity reaches it.
        score: The detector's confidence.
        domain: Whose shard was used, or ``''`` for none.
        frame, time: Of the appearance's best sighting. ``None`` in an image.
        start, end: The times of its first and last sighting, in seconds.
        crop: A small JPEG of the person.
    """

    source: str
    state: str
    box: list[float]
    similarity: float
    probability: float
    verdict: Verdict
    match: bool
    score: float
    domain: str
    frame: int | None
    time: float | None
    start: float | None
    end: float | None
    crop: bytes = field(repr=False)

    def to_json(self) -> Record:
        return {k: v for k, v in asdict(self).items() if k != 'crop' and v is not None}

    @property
    def chance(self) -> str:
        """The verdict and its probability as text, rounded down."""
        return f'{self.verdict}, {math.floor(100 * self.probability + 1e-9)}%'

    @property
    def figure(self) -> str:
        """The similarity as text. It is rounded down, so that a near miss does not look a match."""
        return f'{math.floor(100 * self.similarity + 1e-9) / 100:.2f}'

    @property
    def span(self) -> str:
        """The appearance's times as text, or nothing for an image."""
        if self.start is None or self.end is None:
            return ''
        return ' to '.join(dict.fromkeys(map(clock, (self.start, self.end))))


def check_ranking(top: object, threshold: object) -> None:
    if not (isinstance(top, Integral) and int(top) > 0):
        raise InputError(f'top must be a positive integer, not {top!r}')
    if not (threshold is None or (isinstance(threshold, Real) and -1 <= float(threshold) <= 1)):
        raise InputError(
            f'the threshold is a similarity from -1 to 1, such as 0.55, not {threshold!r}'
        )


def to_seconds(moment: float | str) -> float:
    """``83.5``, ``1:23.5`` or ``0:01:23.5``."""
    try:
        return reduce(lambda total, part: 60 * total + float(part), str(moment).split(':', 2), 0.0)
    except ValueError:
        raise InputError(f'{moment!r} is not a time such as 83.5 or 1:23.5') from None


def box_text(box: Iterable[float]) -> str:
    """Corners as ``--box`` takes them."""
    return '{:.0f} {:.0f} {:.0f} {:.0f}'.format(*box)


def clock(seconds: float) -> str:
    """``1:02:03.4``, or ``2:03.4`` below an hour."""
    minutes, tenths = divmod(round(10 * seconds), 600)
    start = '{}:{:02}'.format(*divmod(minutes, 60)) if minutes >= 60 else minutes
    return f'{start}:{tenths / 10:04.1f}'
