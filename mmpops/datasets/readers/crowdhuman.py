"""CrowdHuman: full-body boxes, unclipped, with no identities."""

import json
from pathlib import Path

from mmpops.datasets.readers.files import find, read_text
from mmpops.datasets.readers.notes import Tally
from mmpops.datasets.records import Scene, Split, corners
from mmpops.errors import collect


def is_crowdhuman(root: Path) -> bool:
    return bool(find(root, 'annotation_train.odgt', 'annotation_val.odgt'))


def read_crowdhuman(root: Path, part: str) -> Split:
    name = 'train' if part == 'train' else 'val'
    if not (file := find(root, f'annotation_{name}.odgt')):
        return Split(root, [])
    places = f'{name}/Images', f'CrowdHuman_{name}/Images', f'CrowdHuman_{name}', 'Images'
    folder = find(root, *places) or root / 'Images'
    split, tally = Split(file, []), Tally()
    for number, line in enumerate(read_text(file).splitlines(), 1):
        if not line.strip():
            continue
        with collect(split.problems, f'{file}: line {number}'):
            record = json.loads(line)
            boxes = [
                box['fbox']
                for box in record['gtboxes']
                if box['tag'] == 'person' and box.get('extra', {}).get('ignore') != 1
            ]
            ignored = len(record['gtboxes']) - len(boxes)
            tally.leave_out('box', 'marked as a mask or to be ignored', ignored)
            tally.leave_out('image', 'with no person', not boxes)
            if boxes:
                scene = Scene(f'{record["ID"]}.jpg', folder, corners(boxes), [None] * len(boxes))
                split.scenes.append(scene)
    split.notes = tally.notes()
    return split
