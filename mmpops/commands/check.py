"""``mmpops check``. It does not import torch."""

from argparse import Namespace
from pathlib import Path

from mmpops.data_flags import reader_options
from mmpops.datasets import Split
from mmpops.datasets.check import find_problems
from mmpops.datasets.readers import read_dataset
from mmpops.errors import InputError, printable, raise_problems
from mmpops.evaluation.report import markdown_table
from mmpops.media.listing import is_video
from mmpops.media.video import Video


def run(args: Namespace) -> None:
    data = Path(args.data).expanduser()
    if is_video(data):
        print(f'One video, of {Video(data).times[-1] / 60:.1f} minutes. No problems found.')
        return
    dataset = read_dataset(data, **reader_options(args))
    print(f'Layout: {dataset.layout}')
    splits, problems = {}, []
    for part in dataset.parts:
        try:
            splits[part] = dataset.split(part)
        except InputError as error:
            problems.append(str(error))
        else:
            problems += find_problems(splits[part], keep_frames=False)
    _print_counts(splits, dataset.whole)
    if videos := list(dataset.videos):
        print(f'Videos: {len(videos)}, with {_seconds(videos, problems) / 60:.1f} minutes')
    for note in dict.fromkeys(note for split in splits.values() for note in split.notes):
        print(printable(note))
    if not problems and not videos:
        problems += _emptiness(data, splits)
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


def _emptiness(data: Path, splits: dict[str, Split]) -> list[str]:
    if not any(split.scenes for split in splits.values()):
        return [f'{data}: lists no images']
    return [
        f'{split.source}: the {part} split has no boxes'
        for part, split in splits.items()
        if split.scenes and split.all_boxes_known and not split.num_boxes
    ]


def _print_counts(splits: dict[str, Split], whole: Split | None) -> None:
    rows = [[part, *_counts(split), len(split.queries)] for part, split in splits.items()]
    if whole:
        rows.append(['all', *_counts(whole), sum(len(split.queries) for split in splits.values())])
    header = ['Split', 'Images', 'Boxes', 'Labelled', 'Identities', 'Queries']
    print(markdown_table(header, [list(map(str, row)) for row in rows]))


def _counts(split: Split) -> tuple[int, ...]:
    people = [person for scene in split.scenes for person in scene.people]
    labelled = len(people) - people.count(None)
    return len(split.scenes), len(people), labelled, len(split.appearances)
