"""What a search finds."""

import math
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import Any

MATCH_THRESHOLD = 0.55


@dataclass
class Match:
    """A person in an image, or one appearance of a person in a video.

    Attributes:
        source: The file's absolute path.
        box: Corners, in the picture as a viewer shows it.
        similarity: Strangers score about 0, and nobody more than 1.
        match: Whether that reaches the threshold.
        score: The detector's confidence.
        domain: The bank that the picture went through.
        frame, time: Of the appearance's best sighting. ``None`` in an image.
        start, end: The times of its first and last sighting, in seconds.
        crop: A small JPEG of the person.
        version: The file's size and time of change when it was indexed.
    """

    source: str
    box: list[float]
    similarity: float
    match: bool
    score: float
    domain: str
    frame: int | None
    time: float | None
    start: float | None
    end: float | None
    crop: bytes = field(repr=False)
    version: tuple[int, int] = field(repr=False)

    def to_json(self) -> dict[str, Any]:
        hidden = 'crop', 'version'
        return {k: v for k, v in asdict(self).items() if k not in hidden and v is not None}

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


def box_text(box: Iterable[float]) -> str:
    """Corners as ``--box`` takes them."""
    return '{:.0f} {:.0f} {:.0f} {:.0f}'.format(*box)


def clock(seconds: float) -> str:
    """``1:02:03.4``, or ``2:03.4`` below an hour."""
    minutes, tenths = divmod(round(10 * seconds), 600)
    start = '{}:{:02}'.format(*divmod(minutes, 60)) if minutes >= 60 else minutes
    return f'{start}:{tenths / 10:04.1f}'
