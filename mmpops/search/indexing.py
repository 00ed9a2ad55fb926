"""Runs a model over the files that an index lacks."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from functools import partial
from typing import NamedTuple

import numpy as np

from mmpops.errors import InputError
from mmpops.media.framing import is_narrow
from mmpops.media.images import cut_out, page_notes, read_image, rescaled, to_jpeg
from mmpops.media.turning import turned, turned_boxes
from mmpops.media.video import Video
from mmpops.runtime.driver import batches, read_ahead
from mmpops.runtime.model import Found, Route, SearchModel, find_in_crops
from mmpops.search.footage import Source
from mmpops.search.planning import Job
from mmpops.search.scenery import Scenery
from mmpops.search.store import Picture
from mmpops.search.summary import Summary

_FRAMES_TO_SURVEY = 8
_CROP_PIXELS, _CROP_QUALITY = 128, 80


class Seen(NamedTuple):
    """A picture, and what the user should hear of it.

    Attributes:
        shrunk: How many times smaller the model saw it.
        still: How many detections were left out as scenery.
    """

    picture: Picture
    is_narrow: bool
    shrunk: float
    is_crop: bool = False
    still: int = 0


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
        summary.recognised += self.complete * self.source.copies
        summary.notes += [f'{self.source.path}: {note}' for note in self.notes]
        for picture, narrow, shrunk, is_crop, still in self.seen:
            summary.pictures += 1
            summary.people += len(picture.boxes)
            summary.crops += is_crop
            summary.still += still
            if not is_crop:
                summary.unfamiliar += picture.unfamiliar
                summary.narrow += narrow
                summary.shrunk = max(summary.shrunk, shrunk)


class Indexer:
    """Holds two batches of pictures at most, however long the footage is."""

    def __init__(self, model: SearchModel) -> None:
        self.model = model

    def run(self, jobs: Sequence[Job]) -> Iterator[list[Update]]:
        images = (job.source for job in jobs if not job.source.is_video)
        yield from (self._images(*batch) for batch in read_ahead(_read, batches(images)))
        for job in (job for job in jobs if job.source.is_video):
            try:
                yield from ([update] for update in self._video(*job))
            except InputError as error:
                yield [Update(job.source, problem=str(error))]

    def _images(self, sources: list[Source], reads: list[Future]) -> list[Update]:
        sound = [source for source, read in zip(sources, reads) if not read.exception()]
        pixels = [read.result()[0] for read in reads if not read.exception()]
        seen = iter(self._look_at_images(pixels, sound))
        return [
            Update(source, problem=str(error))
            if (error := read.exception())
            else Update(source, [next(seen)], notes=read.result()[1])
            for source, read in zip(sources, reads)
        ]

    def _video(self, source: Source, done: int, last_frame: int) -> Iterator[Update]:
        video, rate = Video(source.path), source.settings['rate']
        numbers, (route, scenery), resumed = video.sample(rate), self._survey(video, source), done
        for frames in batches(video.read_sample(rate, last_frame)):
            upright, seen = [turned(frame.pixels, source.rotate) for frame in frames], []
            found = self.model.find(upright, [route] * len(frames))
            for frame, pixels, detected in zip(frames, upright, found):
                own = _seen(pixels, scenery.without(pixels, detected), source.rotate)
                picture = own.picture._replace(frame=frame.number, time=frame.time)
                seen.append(
                    own._replace(picture=picture, still=len(detected.boxes) - len(picture.boxes))
                )
            yield Update(source, seen, False, (resumed + len(frames)) / len(numbers))
            done, resumed, last_frame = done + len(frames), 0, frames[-1].number
        notes = video.notes
        # The last packets of a recording often hold no whole frame.
        if (lost := len(numbers) - done) > (last_frame < numbers[-1]):
            notes = [*notes, f'is damaged: {lost} of {len(numbers)} sampled frames do not decode']
        yield Update(source, share=lost / len(numbers), notes=notes)

    def _survey(self, video: Video, source: Source) -> tuple[Route | None, Scenery]:
        """From frames all over the video. Without a route, the choice is left to each frame."""
        frames = list(video.read_sample(_FRAMES_TO_SURVEY / (video.times[-1] + 1)))
        upright = [turned(frame.pixels, source.rotate) for frame in frames]
        scenery = Scenery(upright, frames[-1].time - frames[0].time if frames else 0)
        if source.settings['domain'] or source.settings['route_frames']:
            return _pinned(source), scenery
        return self.model.route_camera(upright), scenery

    def _look_at_images(self, pictures: list[np.ndarray], sources: list[Source]) -> list[Seen]:
        upright = [turned(pixels, source.rotate) for pixels, source in zip(pictures, sources)]
        are_crops, seen = [is_narrow(*pixels.shape[1::-1]) for pixels in upright], {}
        for is_crop, find in (False, self.model.find), (True, partial(find_in_crops, self.model)):
            numbers = [number for number, own in enumerate(are_crops) if own == is_crop]
            found = find([upright[n] for n in numbers], [_pinned(sources[n]) for n in numbers])
            for n, people in zip(numbers, found):
                seen[n] = _seen(upright[n], people, sources[n].rotate)._replace(is_crop=is_crop)
        return [seen[number] for number in range(len(pictures))]


def _pinned(source: Source) -> Route | None:
    return Route(domain) if (domain := source.settings['domain']) else None


def _read(source: Source) -> tuple[np.ndarray, list[str]]:
    return read_image(source.path), page_notes(source.path)


def _seen(upright: np.ndarray, people: Found, rotate: int) -> Seen:
    size = upright.shape[1::-1]
    heights = (people.boxes[:, 3] - people.boxes[:, 1]) * people.zoom
    crops = (cut_out(upright, box) for box in people.boxes)
    small = (rescaled(crop, min(1, _CROP_PIXELS / max(crop.shape))) for crop in crops)
    picture = Picture(
        frame=None,
        time=None,
        bank=people.route.domain,
        unfamiliar=people.route.unfamiliar,
        height=float(np.median(heights)) if len(heights) else None,
        boxes=turned_boxes(people.boxes, size, -rotate),
        scores=people.scores,
        embeddings=people.embeddings,
        crops=[to_jpeg(crop, _CROP_QUALITY) for crop in small],
    )
    return Seen(picture, is_narrow(*size), 1 / people.zoom)
