"""A sample of unlabelled images and video, in runs of frames in which people can be tracked."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np

from mmpops.datasets.readers import FOOTAGE, find_layout, read_split
from mmpops.datasets.records import Scene, Split
from mmpops.datasets.splitting import evenly, sequences
from mmpops.errors import InputError, collect, raise_problems
from mmpops.media.images import image_size, rescaled, to_jpeg
from mmpops.media.listing import VIDEO_SUFFIXES, check_not_url, is_video, list_files
from mmpops.media.video import Video

MAX_FRAMES = 600
FRAMES_A_SECOND = 8
_RUN_LENGTH = 10
_LONGEST_SIDE = 1920


def read_training_data(data: str | Path, **options: object) -> tuple[Split, list[Path]]:
    """The training images of a dataset, a folder or a video file, and its videos."""
    check_not_url(data)
    path = Path(data).expanduser()
    if is_video(path) and path.is_file():
        return Split(path, [], all_boxes_known=False), [path]
    return read_split(path, 'train', **options), videos_in(path)


def videos_in(data: Path) -> list[Path]:
    """The videos of a bare folder. An annotated dataset has none."""
    is_bare = data.is_dir() and find_layout(data)[0] is FOOTAGE
    return [data / name for name in list_files(data, VIDEO_SUFFIXES)] if is_bare else []


def without_labels(split: Split) -> Split:
    scenes = [replace(scene, boxes=np.zeros((0, 4)), people=[]) for scene in split.scenes]
    return Split(split.source, scenes, all_boxes_known=False, notes=split.notes)


def open_videos(paths: Sequence[Path]) -> tuple[list[Video], list[str]]:
    """The videos that can be read, and why each of the others cannot."""
    videos, problems = [], []
    for path in paths:
        try:
            videos.append(Video(path))
        except InputError as error:
            problems.append(str(error))
    return videos, problems


def notes_on(videos: Sequence[Video]) -> list[str]:
    return [f'{video.path}: {note}' for video in videos for note in video.notes]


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
    notes = [*images.notes, *notes_on(films), *(f'Unreadable: {fault}' for fault in unreadable)]
    return replace(images, scenes=scenes, notes=notes)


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
