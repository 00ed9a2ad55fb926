"""What ``mmpops check`` prints."""

from pathlib import Path

from mmpops.datasets.check import find_problems
from mmpops.datasets.footage import notes_on, open_videos
from mmpops.datasets.readers import Dataset
from mmpops.datasets.records import Split
from mmpops.errors import InputError, printable, raise_problems
from mmpops.tables import markdown_table


def print_report(dataset: Dataset, data: Path) -> None:
    """Counts and notes. All problems are then raised at once."""
    print(f'Layout: {dataset.layout}')
    splits, problems = {}, []
    for part in dataset.parts:
        try:
            splits[part] = dataset.split(part)
        except InputError as error:
            problems.append(str(error))
        else:
            problems += find_problems(splits[part], keep_frames=False)
    scenes = [scene for split in splits.values() for scene in split.scenes]
    if scenes or not dataset.videos:
        _print_counts(splits, dataset.whole)
    videos, unreadable = open_videos(dataset.videos)
    if videos:
        print(f'Videos: {len(videos)}, with {sum(v.duration for v in videos) / 60:.1f} minutes')
    in_part = notes_on(scenes, videos)
    for note in dict.fromkeys([*(n for split in splits.values() for n in split.notes), *in_part]):
        print(printable(note))
    problems += unreadable
    if not problems and not videos:
        problems += _emptiness(data, splits)
    raise_problems(list(dict.fromkeys(problems)))
    if in_part:
        print('It can be used, but the files above are read only in part.')
    elif any(len(scene.boxes) for scene in scenes):
        print('No problems found.')
    else:
        print('All footage opens. It has no boxes, so it serves for learning without labels only.')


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
