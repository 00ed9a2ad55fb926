"""How to read a labelling tool's export."""

from collections.abc import Sequence
from dataclasses import dataclass

from mmpops.errors import InputError


@dataclass(frozen=True)
class Options:
    """The keywords of ``read_split`` for every layout that a labelling tool or tracker writes.

    Attributes:
        seed: Of the made split and queries.
        classes: For plain detection, the categories to keep in place of people.
        person_class: The name or number of the class of people, or several.
        first_frame: The number that the annotations give to the first frame.
        min_visibility: A tracked person who is less visible keeps a box, but has no identity.
        shared_ids: A track id means the same person in every video.
        test_on: ``val`` or ``test``: the tool's subset to test on.
        label_files: Read only the annotation files that match this pattern or lie in this folder.
        video_frames: The most frames to take from one video.
    """

    seed: int = 0
    classes: Sequence[str] | None = None
    person_class: str | int | Sequence[str | int] | None = None
    first_frame: int | None = None
    min_visibility: float = 0.25
    shared_ids: bool = False
    test_on: str | None = None
    label_files: str | None = None
    video_frames: int = 2000

    def __post_init__(self) -> None:
        if self.first_frame not in (None, 0, 1):
            raise InputError(f'first_frame must be 0 or 1, not {self.first_frame!r}')
        if self.test_on not in (None, 'val', 'test'):
            raise InputError(f'test_on must be val or test, not {self.test_on!r}')
        if not isinstance(self.video_frames, int) or self.video_frames < 1:
            raise InputError(f'video_frames must be 1 or more, not {self.video_frames!r}')
        if not isinstance(self.min_visibility, int | float) or not 0 <= self.min_visibility <= 1:
            raise InputError(f'min_visibility must be from 0 to 1, not {self.min_visibility!r}')
