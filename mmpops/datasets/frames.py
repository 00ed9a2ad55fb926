"""The labelled frames of a video, which become picture files only when someone asks for one."""

from collections.abc import Sequence
from pathlib import Path
from threading import Lock
from typing import NamedTuple

from mmpops.errors import InputError, blame
from mmpops.media.images import to_jpeg
from mmpops.media.video import Video
from mmpops.scratch import scratch_folder

_decoding = Lock()  # not in the objects, which must be able to be copied


class FrameStore:
    """Some frames of one video. They are decoded together, in one pass."""

    def __init__(self, video: Video, numbers: Sequence[int]) -> None:
        self.video, self._numbers = video, numbers
        self._sizes: dict[int, tuple[int, int]] | None = None
        self._folder: Path | None = None

    def size(self, number: int, keep: bool) -> tuple[int, int]:
        """Width and height. With ``keep``, the pictures are saved on the way."""
        with _decoding:
            if self._sizes is None or (keep and not self._folder):
                folder = scratch_folder() if keep else None
                self._sizes, self._folder = self._decode(folder), folder
        if number not in self._sizes:
            raise InputError(f'{self.video.path}: is damaged at frame {number}, counted from 0')
        return self._sizes[number]

    def path(self, number: int) -> Path:
        self.size(number, keep=True)
        return Path(self._folder or '', f'{number}.jpg')

    def _decode(self, folder: Path | None) -> dict[int, tuple[int, int]]:
        sizes = {}
        for frame in self.video.read(self._numbers):
            sizes[frame.number] = frame.pixels.shape[1], frame.pixels.shape[0]
            if folder:
                with blame(folder):
                    (folder / f'{frame.number}.jpg').write_bytes(to_jpeg(frame.pixels, 95))
        return sizes


class StoredFrame(NamedTuple):
    store: FrameStore
    number: int
