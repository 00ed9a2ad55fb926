"""``mmpops check``. It does not import torch."""

from argparse import Namespace
from pathlib import Path

from mmpops.data_flags import reader_options
from mmpops.datasets import Split, read_split
from mmpops.datasets.check import find_problems
from mmpops.datasets.footage import videos_in
from mmpops.datasets.readers import find_layout
from mmpops.errors import InputError, raise_problems
from mmpops.evaluation.report import markdown_table
from mmpops.media.listing import is_video
from mmpops.media.video import Video


def run(args: Namespace) -> None:
    data = Path(args.data).expanduser()
    if is_video(data):
        print(f'One video, of {Video(data).times[-1] / 60:.1f} minutes. No problems found.')
        return
    layout = 'one annotation file' if data.is_file() else find_layout(data)[0].name
    print(f'Layout: {layout}')
    rows, problems = [], []
    for part in ('test',) if data.is_file() else ('train', 'test'):
        try:
            split = read_split(data, part, **reader_options(args))
        except InputError as error:
            problems.append(str(error))
        else:
            rows.append([part, *map(str, _counts(split))])
            problems += find_problems(split)
    print(markdown_table(['Split', 'Images', 'Boxes', 'Labelled', 'Identities', 'Queries'], rows))
    if videos := videos_in(data):
        print(f'Videos: {len(videos)}, with {_seconds(videos, problems) / 60:.1f} minutes')
    if not problems and not videos and all(row[1] == '0' for row in rows):
        problems.append(f'{data}: lists no images')
    raise_problems(list(dict.fromkeys(problems)))
    print('No problems found.')


def _seconds(videos: list[Path], problems: list[str]) -> float:
    seconds = 0.0
    for path in videos:
        try:
            seconds += Video(path).times[-1]
        except InputError as error:
            problems.append(str(error))
    return seconds


def _counts(split: Split) -> tuple[int, ...]:
    people = [person for scene in split.scenes for person in scene.people]
    labelled = len(people) - people.count(None)
    return len(split.scenes), len(people), labelled, len(split.appearances), len(split.queries)
