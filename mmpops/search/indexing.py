"""Runs a model over the files that an index lacks."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from mmpops.engine.testing import BATCH_SIZE
from mmpops.errors import InputError, blame
from mmpops.media.images import cut_out, read_image, rescaled, to_jpeg
from mmpops.media.listing import MEDIA_SUFFIXES, is_video, list_files
from mmpops.media.video import Video
from mmpops.models.detectors.dispatch import route_together
from mmpops.search.inferencer import PersonSearchInferencer
from mmpops.search.store import Picture, Source, Store, version_of

IMAGE_SETTINGS: dict[str, Any] = dict(domain=None)
VIDEO_SETTINGS: dict[str, Any] = dict(domain=None, rate=1.0, route_frames=None)
_FRAMES_TO_ROUTE = 8
_CROP_PIXELS, _CROP_QUALITY = 128, 80


class Job(NamedTuple):
    """A file to index. A video goes on after ``last_frame``."""

    source: Source
    last_frame: int = -1


class Update(NamedTuple):
    """Pictures to store, or why a file cannot be read. ``share`` of the file is done with it."""

    source: Source
    pictures: Sequence[Picture] = ()
    complete: bool = True
    share: float = 1.0
    problem: str | None = None


@dataclass
class Summary:
    """What one call added.

    ``problems`` names each unreadable file and the cause. ``ignored`` counts other files by suffix.
    """

    files: int = 0
    pictures: int = 0
    people: int = 0
    unfamiliar: int = 0
    unchanged: int = 0
    problems: list[str] = field(default_factory=list)
    ignored: Counter[str] = field(default_factory=Counter)

    def count(self, update: Update) -> None:
        self.files += update.complete
        self.pictures += len(update.pictures)
        self.people += sum(len(picture.boxes) for picture in update.pictures)
        self.unfamiliar += sum(picture.unfamiliar for picture in update.pictures)


def list_inputs(inputs: Iterable[str | Path], summary: Summary) -> dict[str, str]:
    """For the true path of each file, the absolute path under which it was found."""
    files = []
    for entry in map(os.path.expanduser, inputs):
        if not os.path.exists(entry):
            raise InputError(f'{entry}: does not exist')
        own = [Path(entry)]
        if os.path.isdir(entry):
            found = [Path(entry, name) for name in list_files(Path(entry), None, summary.problems)]
            own = [path for path in found if path.suffix.lower() in MEDIA_SUFFIXES]
            summary.ignored.update(path.suffix.lower() for path in set(found) - set(own))
        if not own:
            raise InputError(f'{entry}: holds no images or videos of a known type')
        files += own
    return {os.path.realpath(file): os.path.abspath(file) for file in files}


def plan(store: Store, files: dict[str, str], asked: dict[str, Any], summary: Summary) -> list[Job]:
    """A file is indexed anew if it has changed, or if a setting in ``asked`` differs."""
    jobs = []
    for file, listed in files.items():
        try:
            with blame(file):
                version = version_of(file)
        except InputError as error:
            summary.problems.append(str(error))
            continue
        stored, complete, last_frame = store.progress_of(file) or (None, False, None)
        settings = (
            stored.settings if stored else VIDEO_SETTINGS if is_video(listed) else IMAGE_SETTINGS
        )
        settings = {key: asked.get(key, value) for key, value in settings.items()}
        source = Source(file, *version, settings, listed)
        same = stored == source._replace(listed='')
        if same and complete:
            summary.unchanged += 1
        else:
            jobs.append(Job(source, last_frame if same and last_frame is not None else -1))
    return jobs


class Indexer:
    """Holds one batch of pictures at a time, however long the footage is."""

    def __init__(self, inferencer: PersonSearchInferencer) -> None:
        self.inferencer, self.model = inferencer, inferencer.model

    def run(self, jobs: Sequence[Job]) -> Iterator[list[Update]]:
        images = [job.source for job in jobs if not is_video(job.source.listed)]
        for domain in dict.fromkeys(source.settings['domain'] for source in images):
            for batch in _batches(s for s in images if s.settings['domain'] == domain):
                yield self._images(batch, domain)
        for job in (job for job in jobs if is_video(job.source.listed)):
            try:
                yield from ([update] for update in self._video(*job))
            except InputError as error:
                yield [Update(job.source, problem=str(error))]

    def _images(self, sources: list[Source], domain: str | None) -> list[Update]:
        with ThreadPoolExecutor() as pool:
            reads = [pool.submit(read_image, source.path) for source in sources]
        pixels = [read.result() for read in reads if not read.exception()]
        pictures = iter(self._pictures(pixels, dict(domain=domain)))
        return [
            Update(source, problem=str(error))
            if (error := read.exception())
            else Update(source, [next(pictures)])
            for source, read in zip(sources, reads)
        ]

    def _video(self, source: Source, last_frame: int) -> Iterator[Update]:
        video, settings = Video(source.path), source.settings
        numbers = video.sample(settings['rate'])
        meta = dict(domain=settings['domain'])
        if self.model.router and not (settings['domain'] or settings['route_frames']):
            meta = self._route(video)
        left = numbers[numbers > last_frame]
        done = len(numbers) - len(left)
        resumed = done / len(numbers)
        for frames in _batches(video.read(left)):
            found = self._pictures([frame.pixels for frame in frames], meta)
            pictures = [p._replace(frame=f.number, time=f.time) for p, f in zip(found, frames)]
            yield Update(source, pictures, False, resumed + len(frames) / len(numbers))
            done, resumed = done + len(frames), 0
        if done < len(numbers):
            raise InputError(f'{source.path}: is damaged: indexed {done} of {len(numbers)} frames')
        yield Update(source, share=0)

    def _route(self, video: Video) -> dict[str, Any]:
        frames = video.read(video.sample(_FRAMES_TO_ROUTE / (video.times[-1] + 1)))
        scenes = [self.model.describe([self.inferencer.to_tensor(f.pixels)]) for f in frames]
        return route_together(self.model, torch.cat(scenes)) if scenes else {}

    def _pictures(self, pixels: list[np.ndarray], meta: dict[str, Any]) -> list[Picture]:
        return list(map(_picture, pixels, self.inferencer.forward(pixels, **meta)))


def _picture(pixels: np.ndarray, sample: Any) -> Picture:
    people = sample.pred_instances.numpy()
    heights = (people.bboxes[:, 3] - people.bboxes[:, 1]) * sample.scale_factor[1]
    crops = (cut_out(pixels, box) for box in people.bboxes)
    small = (rescaled(crop, min(1, _CROP_PIXELS / max(crop.shape))) for crop in crops)
    return Picture(
        frame=None,
        time=None,
        bank=sample.domain,
        unfamiliar=bool(sample.get('unfamiliar')),
        height=float(np.median(heights)) if len(heights) else None,
        boxes=people.bboxes,
        scores=people.scores,
        embeddings=people.embeddings,
        crops=[to_jpeg(crop, _CROP_QUALITY) for crop in small],
    )


def _batches(items: Iterable) -> Iterator[list]:
    remaining = iter(items)
    while batch := list(islice(remaining, BATCH_SIZE)):
        yield batch
