"""Runs a model over the files that an index lacks."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import torch

from mmpops.engine.testing import BATCH_SIZE
from mmpops.errors import InputError
from mmpops.media.framing import is_narrow
from mmpops.media.images import cut_out, page_notes, read_image, rescaled, to_jpeg
from mmpops.media.turning import turned, turned_boxes
from mmpops.media.video import Video
from mmpops.models.detectors.dispatch import route_together
from mmpops.search.footage import Source
from mmpops.search.inferencer import PersonSearchInferencer
from mmpops.search.planning import Job
from mmpops.search.store import Picture
from mmpops.search.summary import Summary

_FRAMES_TO_ROUTE = 8
_CROP_PIXELS, _CROP_QUALITY = 128, 80


class Seen(NamedTuple):
    """A picture, whether it ``is_narrow``, and how many times smaller the model saw it."""

    picture: Picture
    is_narrow: bool
    shrunk: float


class Update(NamedTuple):
    """Pictures to store, or why a file cannot be read. ``share`` of the file is done with it."""

    source: Source
    seen: Sequence[Seen] = ()
    complete: bool = True
    share: float = 1.0
    notes: Sequence[str] = ()
    problem: str | None = None

    @property
    def pictures(self) -> list[Picture]:
        return [own.picture for own in self.seen]

    def count_in(self, summary: Summary) -> None:
        summary.files += self.complete
        summary.notes += [f'{self.source.path}: {note}' for note in self.notes]
        for picture, narrow, shrunk in self.seen:
            summary.pictures += 1
            summary.people += len(picture.boxes)
            summary.unfamiliar += picture.unfamiliar
            summary.narrow += narrow
            summary.shrunk = max(summary.shrunk, shrunk)


class Indexer:
    """Holds one batch of pictures at a time, however long the footage is."""

    def __init__(self, inferencer: PersonSearchInferencer) -> None:
        self.inferencer, self.model = inferencer, inferencer.model

    def run(self, jobs: Sequence[Job]) -> Iterator[list[Update]]:
        videos = [job for job in jobs if job.source.is_video]
        images: dict[str, list[Source]] = {}
        for source in (job.source for job in jobs if not job.source.is_video):
            images.setdefault(str(source.settings), []).append(source)
        for alike in images.values():
            yield from map(self._images, _batches(alike))
        for job in videos:
            try:
                yield from ([update] for update in self._video(*job))
            except InputError as error:
                yield [Update(job.source, problem=str(error))]

    def _images(self, sources: list[Source]) -> list[Update]:
        """Of sources with the same settings."""
        with ThreadPoolExecutor() as pool:
            reads = [pool.submit(_read, source.path) for source in sources]
        pixels = [read.result()[0] for read in reads if not read.exception()]
        settings = sources[0].settings
        seen = iter(self._look(pixels, settings.get('rotate', 0), dict(domain=settings['domain'])))
        return [
            Update(source, problem=str(error))
            if (error := read.exception())
            else Update(source, [next(seen)], notes=read.result()[1])
            for source, read in zip(sources, reads)
        ]

    def _video(self, source: Source, done: int, last_frame: int) -> Iterator[Update]:
        video, settings = Video(source.path), source.settings
        numbers, rotate = video.sample(settings['rate']), settings.get('rotate', 0)
        meta = dict(domain=settings['domain'])
        if self.model.router and not (settings['domain'] or settings['route_frames']):
            meta = self._route(video, rotate)
        resumed = done
        for frames in _batches(video.read_sample(settings['rate'], last_frame)):
            seen = [
                own._replace(picture=own.picture._replace(frame=frame.number, time=frame.time))
                for own, frame in zip(self._look([f.pixels for f in frames], rotate, meta), frames)
            ]
            yield Update(source, seen, False, (resumed + len(frames)) / len(numbers))
            done, resumed, last_frame = done + len(frames), 0, frames[-1].number
        notes = video.notes
        # The last packets of a recording often hold no whole frame.
        if (lost := len(numbers) - done) > (last_frame < numbers[-1]):
            notes = [*notes, f'is damaged: {lost} of {len(numbers)} sampled frames do not decode']
        yield Update(source, share=lost / len(numbers), notes=notes)

    def _route(self, video: Video, rotate: int) -> dict[str, Any]:
        frames = video.read_sample(_FRAMES_TO_ROUTE / (video.times[-1] + 1))
        images = (self.inferencer.to_tensor(turned(frame.pixels, rotate)) for frame in frames)
        scenes = [self.model.describe([image]) for image in images]
        return route_together(self.model, torch.cat(scenes)) if scenes else {}

    def _look(self, pictures: list[np.ndarray], rotate: int, meta: dict[str, Any]) -> list[Seen]:
        upright = [turned(pixels, rotate) for pixels in pictures]
        samples = self.inferencer.forward(upright, **meta)
        return [_seen(pixels, sample, rotate) for pixels, sample in zip(upright, samples)]


def _read(path: str) -> tuple[np.ndarray, list[str]]:
    return read_image(path), page_notes(path)


def _seen(upright: np.ndarray, sample: Any, rotate: int) -> Seen:
    people, size = sample.pred_instances.numpy(), upright.shape[1::-1]
    heights = (people.bboxes[:, 3] - people.bboxes[:, 1]) * sample.scale_factor[1]
    crops = (cut_out(upright, box) for box in people.bboxes)
    small = (rescaled(crop, min(1, _CROP_PIXELS / max(crop.shape))) for crop in crops)
    picture = Picture(
        frame=None,
        time=None,
        bank=sample.domain,
        unfamiliar=bool(sample.get('unfamiliar')),
        height=float(np.median(heights)) if len(heights) else None,
        boxes=turned_boxes(people.bboxes, size, -rotate),
        scores=people.scores,
        embeddings=people.embeddings,
        crops=[to_jpeg(crop, _CROP_QUALITY) for crop in small],
    )
    return Seen(picture, is_narrow(*size), 1 / sample.scale_factor[1])


def _batches(items: Iterable) -> Iterator[list]:
    remaining = iter(items)
    while batch := list(islice(remaining, BATCH_SIZE)):
        yield batch
