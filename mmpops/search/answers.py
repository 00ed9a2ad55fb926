"""The answers of a search as text, as a picture and as a web page."""

import base64
import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jinja2 import Environment, PackageLoader

from mmpops.errors import InputError, printable
from mmpops.media.images import decode_image, encoded, read_image
from mmpops.media.video import Video
from mmpops.search.matches import Match, box_text
from mmpops.search.questions import Subject
from mmpops.tables import markdown_table
from mmpops.visualization.matches import AMBER, BLUE, GREEN, GREY, Panel, draw_numbered, draw_panels

MAX_PANELS = 500
_COLOURS = dict(likely=GREEN, possible=AMBER, unlikely=GREY)


class Answer(NamedTuple):
    """A query's name, each of its pictures of the person, and what was found."""

    name: str
    subjects: Sequence[Subject]
    matches: Sequence[Match]

    @property
    def headline(self) -> str:
        counts = Counter(match.verdict for match in self.matches)
        if not counts:
            return 'No results.'
        if counts['likely'] or counts['possible']:
            return f'Results: {counts["likely"]} likely, {counts["possible"]} possible.'
        return 'Nobody stands out. These are the nearest people.'


def as_text(answer: Answer, threshold: float | None) -> str:
    """Given a threshold, a further column says who reaches it."""
    shown = ('a crop' if own.box is None else f'box {box_text(own.box)}' for own in answer.subjects)
    lines = [f'{printable(answer.name)}, {" and ".join(shown)}', answer.headline]
    header = ['Source', 'Time', 'Box', 'Similarity', 'Same person', 'Match']
    rows = [
        [_file_of(m), m.span, box_text(m.box), m.figure, m.chance, 'yes' if m.match else 'no']
        for m in answer.matches
    ]
    header, *rows = (row[:-1] if threshold is None else row for row in (header, *rows))
    return '\n'.join(lines + [markdown_table(header, rows)] * bool(rows))


def _file_of(match: Match) -> str:
    state = '' if match.state == 'present' else f' ({match.state})'
    return printable(match.source.removeprefix(os.getcwd() + os.sep)) + state


def as_png(answers: Sequence[Answer]) -> bytes:
    """Each query, followed by its matches."""
    return encoded(draw_panels([p for answer in answers for p in _panels(answer)]), 'PNG')


def choices_as_png(pixels: np.ndarray, boxes: np.ndarray) -> bytes:
    """A scene with its people (n, 4) numbered from 1."""
    return encoded(draw_numbered(pixels, boxes), 'PNG')


def as_html(answers: Sequence[Answer]) -> bytes:
    """One page that holds its pictures, runs no script and loads nothing."""
    environment = Environment(loader=PackageLoader('mmpops.search', '.'), autoescape=True)
    environment.filters.update(
        printable=printable,
        jpeg=lambda content: f'data:image/jpeg;base64,{base64.b64encode(content).decode()}',
        drawn=lambda panel: encoded(panel.image(), 'JPEG'),
        file_name=lambda path: Path(path).name,
        short=_names_of([m.source for answer in answers for m in answer.matches]).get,
    )
    sections = [(answer, _panels(answer)) for answer in answers]
    page = environment.get_template('answers.html').render(sections=sections)
    return page.encode()


def _panels(answer: Answer) -> list[Panel]:
    """A match is shown in its scene, or by its crop once the footage is gone or changed."""

    def panel(rank: int, pixels: np.ndarray, box: np.ndarray | None) -> Panel:
        match = answer.matches[rank]
        name = printable(Path(match.source).name)
        caption = f'{rank + 1}.  {match.chance}  {match.span}  {name}'
        return Panel.of(pixels, box, caption, _COLOURS[match.verdict])

    ranks = defaultdict(list)
    for rank, match in enumerate(answer.matches):
        if match.state == 'present':
            ranks[match.source].append(rank)
    panels = [panel(rank, decode_image(m.crop), None) for rank, m in enumerate(answer.matches)]
    for own in ranks.values():
        with suppress(InputError, OSError):
            for frame, pixels in _scenes([answer.matches[rank] for rank in own]):
                for rank in (rank for rank in own if answer.matches[rank].frame == frame):
                    panels[rank] = panel(rank, pixels, np.array(answer.matches[rank].box))
    return [*(Panel.of(own.pixels, own.box, 'Query', BLUE) for own in answer.subjects), *panels]


def _scenes(matches: list[Match]) -> Iterator[tuple[int | None, np.ndarray]]:
    """The frames of matches in one file."""
    path, frames = Path(matches[0].source), [m.frame for m in matches if m.frame is not None]
    if frames:
        yield from ((frame.number, frame.pixels) for frame in Video(path).read(frames))
    else:
        yield None, read_image(path)


def _names_of(paths: list[str]) -> dict[str, str]:
    """Each path without the folders that all share. A page may be passed on to others."""
    shared = os.path.commonpath([os.path.dirname(path) for path in paths] or [os.sep])
    return {path: os.path.relpath(path, shared) for path in paths}
