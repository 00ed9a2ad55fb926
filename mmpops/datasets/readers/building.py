"""Turns the pictures that a reader found into scenes."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

import numpy as np

from mmpops.datasets.frames import FrameStore, StoredFrame
from mmpops.datasets.readers.identities import sequences_by_name
from mmpops.datasets.readers.labels import Mark, Picture, Reading, Sheet
from mmpops.datasets.records import Scene, Split
from mmpops.datasets.splitting import evenly
from mmpops.errors import some
from mmpops.media.video import Video


def _is_tracked(picture: Picture) -> bool:
    return any(mark.person is None and mark.track is not None for mark in picture.marks)


def assign_sequences(reading: Reading, pictures: Sequence[Picture]) -> None:
    """Where there are track ids and the format names no video, tell it from the pictures' names."""
    if not any(map(_is_tracked, pictures)):
        return
    loose = [picture for picture in pictures if picture.sequence is None]
    paths = [reading.survey.relative(picture.folder / picture.name) for picture in loose]
    for picture, sequence in zip(loose, sequences_by_name(paths)):
        picture.sequence = sequence if picture.camera is None else f'{picture.camera} {sequence}'
    tracked = dict.fromkeys(picture.sequence for picture in pictures if _is_tracked(picture))
    if len(tracked) > 1 and not reading.options.shared_ids:
        reading.tally.remark(
            f'Each of {len(tracked)} videos has its own track ids: {some(tracked)}. '
            'If an id means the same person in all of them, add --shared-ids.'
        )


def thin_videos(reading: Reading, pictures: Sequence[Picture]) -> list[Picture]:
    """Without the frames that a long video has beyond the limit."""
    limit = reading.options.video_frames
    videos: dict[Video, dict[int, Picture]] = defaultdict(dict)
    for picture in pictures:
        if picture.frame:
            videos[picture.frame[0]][picture.frame[1]] = picture
    kept = [picture for picture in pictures if not picture.frame]
    for video, frames in videos.items():
        chosen = [frames[number] for number in evenly(sorted(frames), limit)]
        boxes = sum(len(p.marks) for p in frames.values()) - sum(len(p.marks) for p in chosen)
        reason = f'to take at most {limit} frames of a video (--video-frames)'
        reading.tally.leave_out('video frame', 'with no box', len(video.times) - len(frames))
        reading.tally.leave_out('video frame', reason, len(frames) - len(chosen))
        reading.tally.leave_out('box', reason, boxes)
        kept += chosen
    return kept


def build_split(reading: Reading, sheets: Sequence[Sheet], pictures: Sequence[Picture]) -> Split:
    """A split of these pictures, with the problems and queries of the sheets that they are from."""
    index = {picture: number for number, picture in enumerate(pictures)}
    sheets = [s for s in sheets if not s.pictures or any(p in index for p in s.pictures)]
    source = sheets[0].source if len(sheets) == 1 else reading.survey.root
    split = Split(source, [_scene(reading, p) for p in pictures], classes=reading.options.classes)
    if len({scene.folder for scene in split.scenes}) > 1:  # names must not repeat
        for scene in split.scenes:
            scene.name = reading.survey.relative(scene.folder / scene.name)
            scene.folder = reading.survey.root
    for sheet in sheets:
        split.problems += sheet.problems
        for picture, row, listed in sheet.queries:
            if (number := index.get(picture)) is not None:
                scene = split.scenes[number]
                gallery = [index[entry] for entry in listed or () if entry in index]
                searched = None if listed is None else np.array(gallery, int)
                query = split.query_for(scene.people[row], number, scene.boxes[row], searched)
                split.queries.append(query)
    return split


def _scene(reading: Reading, picture: Picture) -> Scene:
    def identity(mark: Mark) -> Hashable | None:
        if mark.person is not None or mark.track is None:
            return mark.person
        return f'{"" if reading.options.shared_ids else picture.sequence}/{mark.track}'

    boxes = np.array([mark.box for mark in picture.marks], np.float64).reshape(-1, 4)
    scene = Scene(picture.name, picture.folder, boxes, list(map(identity, picture.marks)))
    scene.size, scene.time = picture.size, picture.time
    scene.camera = picture.sequence if picture.camera is None else picture.camera
    if reading.options.classes:
        scene.labels = np.array([mark.label for mark in picture.marks], np.int64)
    if picture.frame:
        video, number = picture.frame
        scene.frame = StoredFrame(FrameStore(video, [number]), number)
    return scene


def share_decoding(split: Split) -> None:
    """Let the frames of each video be decoded in one pass, and apart from other splits'."""
    videos = defaultdict(list)
    for scene in split.scenes:
        if scene.frame:
            videos[scene.frame.store.video].append((scene, scene.frame.number))
    for video, frames in videos.items():
        store = FrameStore(video, [number for _, number in frames])
        for scene, number in frames:
            scene.frame = StoredFrame(store, number)
