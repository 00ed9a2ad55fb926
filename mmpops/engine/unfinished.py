"""Lets an interrupted ``learn`` go on, from checkpoints inside the model folder."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from mmpops.engine.progress import Progress
from mmpops.engine.stages import Stage, fingerprint
from mmpops.errors import InputError
from mmpops.files import locked

UNFINISHED = '.learning'


def data_fingerprint(stages: Sequence[Stage]) -> str:
    """Of the labels and the images' sizes in bytes. Frames of any video have the same names."""
    scenes = (scene for stage in stages for split in stage.train_splits for scene in split.scenes)
    return fingerprint([(s.path.stat().st_size, s.boxes.tolist(), s.people) for s in scenes])


@contextmanager
def resumable(model: Path, name: str, job: str) -> Iterator[Progress]:
    """The progress of an interrupted job with this fingerprint, or else none yet.

    It is deleted once the job has succeeded or has been refused.
    """
    folder, ended = model / UNFINISHED / name, False
    with locked(folder, 'another process is learning that domain'):
        progress = Progress(folder)
        if progress.settings.get('the job') != job:
            progress.clear()
            progress.settings['the job'] = job
            progress.write()
        try:
            yield progress
            ended = True
        except InputError:
            ended = True
            raise
        finally:
            if ended:
                _delete(folder)


def _delete(folder: Path) -> None:
    """With the two folders above it, if they are then empty."""
    shutil.rmtree(folder, ignore_errors=True)
    with suppress(OSError):
        folder.parent.rmdir()
        folder.parent.parent.rmdir()
