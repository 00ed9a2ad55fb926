"""Lets an interrupted ``learn`` go on, from checkpoints inside the model folder."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from mmpops.engine.progress import Progress
from mmpops.engine.stages import Stage, fingerprint
from mmpops.errors import InputError
from mmpops.files import locked, remove_if_empty
from mmpops.storage.model_files import UNFINISHED


def data_fingerprint(stages: Sequence[Stage]) -> str:
    """Of the labels, the images' sizes in bytes and their turn. All videos' frames share names."""
    scenes = [scene for stage in stages for split in stage.data.train for scene in split.scenes]
    turns = sorted({scene.rotation for scene in scenes} - {0})
    images = [(s.path.stat().st_size, s.boxes.tolist(), s.people) for s in scenes]
    return fingerprint([*images, *turns])


@contextmanager
def resumable(model: Path, name: str, job: str) -> Iterator[Progress]:
    """The progress of an interrupted job with this fingerprint, or else none yet.

    It is deleted once the job has succeeded or has been refused.
    """
    folder, ended = model / UNFINISHED / name, False
    folder.mkdir(0o700, parents=True, exist_ok=True)  # it holds people's embeddings
    with locked(folder, 'another process is learning that domain'):
        progress = Progress(folder)
        if progress.settings.get('the job') != job:
            progress.clear()
            progress.finish('the job', job)
        try:
            yield progress
            ended = True
        except InputError:
            ended = True
            raise
        finally:
            if ended:
                shutil.rmtree(folder, ignore_errors=True)
                remove_if_empty(folder.parent, model)
