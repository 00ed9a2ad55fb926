"""Pictures by frame number, from a video file or from a folder of its frames."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from mmpops.datasets.readers.labels import Picture, Sheet
from mmpops.errors import InputError
from mmpops.media.video import Video


def numbered(pictures: dict[int, Picture], sheet: Sheet) -> Callable[[int], Picture]:
    """Adds the pictures to the sheet, and gives the one for a frame number."""

    def picture_of(frame: int) -> Picture:
        if frame not in pictures:
            raise ValueError(f'the sequence has no image for frame {frame}')
        return pictures[frame]

    sheet.pictures += pictures.values()
    return picture_of


class Clip:
    """Adds a frame to the sheet when it is first asked for, so only labelled ones are used."""

    def __init__(self, root: Path, name: str, sheet: Sheet, subset: str | None) -> None:
        self._root, self._name, self._sheet, self._subset = root, name, sheet, subset
        self._pictures: dict[int, Picture] = {}
        self.video = Video(root / name)

    def __len__(self) -> int:
        return len(self.video.times)

    @cached_property
    def size(self) -> tuple[int, int]:
        for frame in self.video.read([0]):
            return frame.pixels.shape[1], frame.pixels.shape[0]
        raise InputError(f'{self.video.path}: its first frame is damaged')

    def picture(self, number: int) -> Picture:
        """``number`` counts from 0."""
        if number not in self._pictures:
            if not 0 <= number < len(self):
                raise ValueError(f'the frame is not among the {len(self)} of {self._name}')
            picture = Picture(self._root, f'{self._name}/{number:06}.jpg', self._subset)
            picture.sequence, picture.time = self._name, float(self.video.times[number])
            picture.frame = self.video, number
            self._pictures[number] = picture
            self._sheet.pictures.append(picture)
        return self._pictures[number]
