"""Decides which files an index lacks, and which of its files have moved, changed or gone."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from mmpops.errors import InputError, noting
from mmpops.files import Record
from mmpops.media.listing import (
    MEDIA_SUFFIXES,
    check_not_url,
    ignored_notes,
    is_video,
    listing_of,
)
from mmpops.media.video import Video
from mmpops.progress_bar import progress_bar
from mmpops.search.footage import Footage, Place, Source
from mmpops.search.store import Store
from mmpops.search.summary import Summary

IMAGE_SETTINGS: Record = dict(domain=None)
VIDEO_SETTINGS: Record = dict(domain=None, rate=1.0, route_frames=None)


class Job(NamedTuple):
    """A file to index. A video of which ``done`` pictures are stored goes on after a frame."""

    source: Source
    done: int = 0
    last_frame: int = -1


def list_inputs(inputs: Sequence[str | Path], summary: Summary) -> list[Place]:
    """Each file once, however many links lead to it."""
    files = []
    for entry in map(os.path.expanduser, inputs):
        check_not_url(entry)
        if not os.path.exists(entry):
            raise InputError(f'{entry}: does not exist')
        if not os.path.isdir(entry):
            files.append(Path(entry))
            continue
        listing = listing_of(Path(entry))
        names = listing.with_suffix(MEDIA_SUFFIXES)
        files += [Path(entry, name) for name in names]
        summary.ignored += listing.ignored()
        summary.problems += listing.problems
        if not names:
            summary.problems.append(f'{entry}: holds no images or videos of a known type')
    if not files:
        raise InputError('\n'.join(summary.problems + ignored_notes(summary.ignored)))
    places = {}
    for file in files:
        with noting(summary.problems):
            place = Place.of(file)
            places[place.path] = place
    return list(places.values())


def plan(store: Store, places: list[Place], asked: Record, summary: Summary) -> list[Job]:
    """Content is indexed if it is new or unfinished, or if a setting in ``asked`` differs."""
    contents: dict[str, list[Place]] = {}
    with progress_bar('Reading', sum(place.size for place in places)) as advance:
        for place in places:
            with noting(summary.problems):
                contents.setdefault(store.footage.digest_at(place), []).append(place)
            advance(place.size)
    with store.transaction(write=True):
        _follow_growth(store.footage, contents)
        jobs = [_job(store, *content, asked, summary) for content in contents.items()]
    return [job for job in jobs if job]


def drop_earlier_versions(store: Store, source: Source, number: int) -> int:
    """Delete what lay at a source's paths before, if it has all the bytes or people of that.

    Returns how many sources were deleted.
    """
    footage, repeated = store.footage, []
    for old in set(footage.once_at(place.path for place in source.places)) - {number}:
        if footage.whereabouts(old)[1] != 'present':
            with suppress(InputError):
                is_start = source.is_video and footage.began_as(source.places[0], old)
                repeated += [old] * (is_start or store.repeats(number, old))
    footage.delete(repeated)
    return len(repeated)


def note_gone(store: Store, inputs: Sequence[str | Path], summary: Summary) -> None:
    with store.transaction():
        numbers = {number for entry in inputs for number in store.footage.listed_under(entry)}
        found = [store.footage.whereabouts(number) for number in sorted(numbers)]
    summary.missing = [paths[0] for paths, state in found if state == 'missing']
    summary.replaced = sorted({paths[0] for paths, state in found if state == 'replaced'})


def _follow_growth(footage: Footage, contents: dict[str, list[Place]]) -> None:
    """A recording that has both grown and moved is sought at its new path from now on."""
    videos = ((digest, places) for digest, places in contents.items() if _is_video(places))
    if new := [places for digest, places in videos if not footage.with_content(digest, places[0])]:
        recordings = footage.recordings()
        gone = [own for own in recordings if footage.whereabouts(own.number)[1] != 'present']
        for places in new:
            with suppress(InputError):  # indexing the file will tell
                for number in footage.beginnings_of(places[0], gone):
                    footage.add_places(number, places)


def _is_video(places: list[Place]) -> bool:
    """Where the suffixes of copies differ. FFmpeg reads a picture too, but not the other way."""
    return any(is_video(place.listed) for place in places)


def _job(
    store: Store, digest: str, places: list[Place], asked: Record, summary: Summary
) -> Job | None:
    footage = store.footage
    number = _stored(store, digest, places)
    known = [number] if number else footage.once_at(place.path for place in places)
    _, before, complete = footage.described(known[0]) if known else (None, {}, False)
    was_video = number and 'rate' in before
    defaults = VIDEO_SETTINGS if was_video or _is_video(places) else IMAGE_SETTINGS
    settings = {key: asked.get(key, before.get(key, value)) for key, value in defaults.items()}
    if rotate := asked.get('rotate', before.get('rotate')):
        settings['rotate'] = rotate
    source = Source(digest, places, settings)
    if number and not _is_read_as_before(store, number, source):
        footage.delete([number])
        number = None
    if not number:
        return Job(source._replace(copies=len(places) - 1))
    new_paths = footage.found_at(number, source)
    summary.recognised += new_paths
    if settings != before:
        return Job(source)
    if not complete:
        return Job(source, *store.progress_of(number))
    summary.unchanged += len(places) - new_paths
    return None


def _stored(store: Store, digest: str, places: list[Place]) -> int | None:
    """The source with this content. Version 1 may have stored it twice, and one is then deleted."""
    found = (number for place in places for number in store.footage.with_content(digest, place))
    numbers = list(dict.fromkeys(found))
    store.footage.delete(numbers[1:])
    return numbers[0] if numbers else None


def _is_read_as_before(store: Store, number: int, source: Source) -> bool:
    """Version 1 lost frames of some videos. That shows in the last frame that it stored."""
    digest, settings, complete = store.footage.described(number)
    if digest is None and 'rate' in settings:
        with suppress(InputError):
            sample, last = Video(source.path).sample(settings['rate']), store.progress_of(number)[1]
            return last in (sample[-1:] if complete else sample)
    return True
