"""A sample of unlabelled images and video, in runs of frames in which people can be tracked."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from mmpops.datasets.records import Scene, Split, corners
from mmpops.datasets.splitting import evenly, sequences
from mmpops.datasets.turning import size_of
from mmpops.errors import InputError, collect, noting, raise_problems
from mmpops.media.framing import is_narrow
from mmpops.media.images import image_size, page_notes, rescaled, to_jpeg
from mmpops.media.listing import suffix_of
from mmpops.media.video import Video

MAX_FRAMES = 600
FRAMES_A_SECOND = 8
_MAY_HAVE_PAGES = '.png', '.tif', '.tiff', '.webp'
_RUN_LENGTH = 10
_LONGEST_SIDE = 1920


def open_videos(paths: Sequence[Path]) -> tuple[list[Video], list[str]]:
    """The videos that can be read, and why each of the others cannot."""
    videos, problems = [], list[str]()
    for path in paths:
        with noting(problems):
            videos.append(Video(path))
    return videos, problems


def notes_on(scenes: Sequence[Scene], videos: Sequence[Video]) -> list[str]:
    """What of these files is not read."""
    labelled = dict.fromkeys(scene.frame.store.video for scene in scenes if scene.frame)
    notes = [f'{video.path}: {note}' for video in (*labelled, *videos) for note in video.notes]
    for scene in (scene for scene in scenes if suffix_of(scene.name) in _MAY_HAVE_PAGES):
        with suppress(InputError):  # which the check of the images reports
            notes += [] if scene.frame else [f'{scene.path}: {n}' for n in page_notes(scene.path)]
    return notes


def sample_footage(
    images: Split, videos: Sequence[Path], max_frames: int | None, folder: Path
) -> Split:
    """At most ``max_frames``, in evenly spread runs. Frames of video are saved in ``folder``.

    Scenes come in the order of time. Two share a ``camera`` only if none between them is left out.
    An unreadable file without boxes is left out with a note, unless no file can be read.
    """
    stills = [[images.scenes[i] for i in order] for order in sequences(images.scenes)]
    films, unreadable = open_videos(videos)
    frames = [film.sample(FRAMES_A_SECOND) for film in films]
    kept = _choose([*map(len, stills), *map(len, frames)], max_frames)

    scenes = []
    for number, (sequence, places) in enumerate(zip(stills, kept)):
        scenes += [replace(sequence[p], camera=(number, run)) for p, run in _with_runs(places)]
    if not images.num_boxes:
        with ThreadPoolExecutor() as pool:
            faults = list(pool.map(_why_unreadable, scenes))
        scenes = [scene for scene, fault in zip(scenes, faults) if not fault]
        unreadable += filter(None, faults)
    notes = [*images.notes, *notes_on(scenes, films)]
    folder.mkdir(parents=True, exist_ok=True)
    for number, (film, numbers) in enumerate(zip(films, frames), len(stills)):
        run_of = {numbers[place]: run for place, run in _with_runs(kept[number])}
        for frame in film.read(list(run_of)):
            name, pixels = f'video{number}-frame{frame.number}.jpg', frame.pixels
            pixels = rescaled(pixels, min(1, _LONGEST_SIDE / max(pixels.shape)))
            (folder / name).write_bytes(to_jpeg(pixels, 95))
            camera = number, run_of[frame.number]
            scenes.append(Scene(name, folder, camera=camera, time=frame.time))
    raise_problems([] if scenes else unreadable)
    notes += [f'Unreadable: {fault}' for fault in unreadable]
    return replace(images, scenes=scenes, notes=notes)


def as_crops(images: Split) -> Split:
    """Pictures without boxes as one person each, if they are small and upright as a rule."""

    def size_if_narrow(scene: Scene) -> tuple[int, int] | None:
        with collect([], scene.path):
            return size if is_narrow(*(size := size_of(scene))) else None
        return None

    sample = [] if images.num_boxes else evenly(images.scenes, _RUN_LENGTH)
    if 2 * sum(bool(size_if_narrow(scene)) for scene in sample) <= len(sample):
        return images
    crops = [
        replace(scene, boxes=corners([0, 0, *size]), people=[None], size=size)
        for scene in images.scenes
        if (size := size_if_narrow(scene))
    ]
    note = f'Took {len(crops)} of {len(images.scenes)} pictures as crops of one person.'
    return replace(images, scenes=crops, boxes_given=True, notes=[*images.notes, note])


def _why_unreadable(scene: Scene) -> str | None:
    problems: list[str] = []
    with collect(problems, scene.path):
        image_size(scene.path)
    return next(iter(problems), None)


def _choose(lengths: Sequence[int], limit: int | None) -> list[list[int]]:
    """The places to keep in each of some sequences."""
    if limit is None or sum(lengths) <= limit:
        return [list(range(length)) for length in lengths]
    places = [(owner, place) for owner, length in enumerate(lengths) for place in range(length)]
    run = min(_RUN_LENGTH, limit)
    kept: list[list[int]] = [[] for _ in lengths]
    for start in evenly(range(0, len(places) - run + 1, run), limit // run):
        for owner, place in places[start : start + run]:
            kept[owner].append(place)
    return kept


def _with_runs(places: Sequence[int]) -> Iterator[tuple[int, int]]:
    """Each place, and a number that it shares with the places next to it."""
    return ((place, place - position) for position, place in enumerate(places))
