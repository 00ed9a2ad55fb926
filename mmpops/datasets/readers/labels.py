"""What the readers of tools' exports fill in, before it is divided into splits."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, TypeVar

from mmpops.datasets.readers.categories import Categories
from mmpops.datasets.readers.notes import Tally
from mmpops.datasets.readers.options import Options
from mmpops.datasets.readers.shapes import Box
from mmpops.datasets.readers.survey import Survey
from mmpops.media.images import image_size
from mmpops.media.video import Video

T = TypeVar('T')


class Mark(NamedTuple):
    """One box. A ``track`` holds within its picture's sequence, and a ``person`` everywhere."""

    box: Box
    label: int
    track: Hashable | None = None
    person: Hashable | None = None


@dataclass(eq=False)
class Picture:
    """A scene in the making.

    Attributes:
        subset: ``train``, ``val`` or ``test``, where the tool says so.
        sequence: The video that it comes from, where the format says so.
        frame: For a frame that has no file, its video and its number from 0.
    """

    folder: Path
    name: str
    subset: str | None = None
    size: tuple[int, int] | None = None
    sequence: str | None = None
    camera: Hashable | None = None
    time: float | None = None
    frame: tuple[Video, int] | None = None
    marks: list[Mark] = field(default_factory=list)

    def measure(self) -> tuple[int, int]:
        """Its size, for formats that give boxes as fractions."""
        if not self.size:
            if not (path := self.folder / self.name).is_file():
                raise ValueError(f'the image {self.name} is missing from {self.folder}')
            self.size = image_size(path)
        return self.size


class ListedQuery(NamedTuple):
    picture: Picture
    row: int
    gallery: list[Picture] | None


@dataclass(eq=False)
class Sheet:
    """The pictures of one annotation file, or of one folder of such files.

    ``has_fixed_rules`` is for the layouts whose made splits must stay comparable with earlier
    results: their lot and their queries are never adjusted to suit a small dataset.
    """

    source: Path
    pictures: list[Picture] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    queries: list[ListedQuery] = field(default_factory=list)
    has_fixed_rules: bool = False

    def each(self, where: str, records: Iterable[T], add: Callable[[T], object]) -> None:
        """Call ``add`` with each record. One that it cannot use becomes a problem."""
        for number, record in enumerate(records):
            try:
                add(record)
            except _RECORD_FAULTS as error:
                cause = f'{error} is missing' if isinstance(error, KeyError) else error
                self.problems.append(f'{where}[{number}]: {cause}')


_RECORD_FAULTS = ArithmeticError, AttributeError, LookupError, OSError, TypeError, ValueError


class Reading:
    """What the reader of one dataset works with."""

    def __init__(self, survey: Survey, options: Options) -> None:
        self.survey, self.options = survey, options
        self.categories, self.tally = Categories(options), Tally()

    def if_visible(self, track: Hashable | None, visibility: float) -> Hashable | None:
        """The track, unless the person is too hidden to be recognised. -1 means unknown."""
        if track is None or not 0 <= visibility < self.options.min_visibility:
            return track
        reason = f'less than {self.options.min_visibility:.0%} visible (--min-visibility)'
        self.tally.count('Gave no identity to', 'box', reason)
        return None


def stated_size(width: str | float | None, height: str | float | None) -> tuple[int, int] | None:
    size = int(float(width or 0)), int(float(height or 0))
    return size if min(size) > 0 else None
