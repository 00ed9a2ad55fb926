"""Market-1501, and the crop sets that copy its layout, such as DukeMTMC-reID."""

import re
from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import chain
from pathlib import Path

from mmpops.datasets.readers import crops
from mmpops.datasets.readers.crops import Crop, Identities
from mmpops.datasets.readers.files import find
from mmpops.datasets.readers.notes import Tally
from mmpops.datasets.records import Split
from mmpops.datasets.splitting import TRAIN_SHARE
from mmpops.errors import InputError, some

_NAME, _FORM = re.compile(r'(?i)(-1|\d+)_c(\d+)(s\d+)?[_.]'), '0002_c1_....jpg (identity, camera)'
_FOLDERS = dict(
    train=('bounding_box_train', 'train_all', 'train'),
    gallery=('bounding_box_test', 'gallery', 'test'),
    query=('query', 'probe'),
)
_JUNK, _DISTRACTOR = -1, 0


def is_market(root: Path) -> bool:
    if find(root, 'bounding_box_train', 'bounding_box_test'):
        return True
    return any(
        crops.holds_crops(chain(folder.glob('*.*'), folder.glob('[0-9]*/*.*')), _NAME)
        for folder in _folders(root).values()
    )


def read_market(root: Path, part: str, seed: int = 0, exclude_identities: Identities = ()) -> Split:
    folders, tally = _folders(root), Tally()
    if 'query' in folders and 'gallery' not in folders:
        raise InputError(f'{root}: has queries, but no bounding_box_test folder to search')
    if root not in folders.values():
        inner = {path.name for path in root.glob('[!._]*') if path.is_dir()}
        if others := sorted(inner - {path.name for path in folders.values()}):
            tally.remark(f'Did not read the folders {some(others)}.')

    def listed(role: str, tally: Tally) -> list[Crop]:
        names = (
            crops.named_like(root, folders[role], _NAME, _FORM, tally) if role in folders else ()
        )
        return [Crop(name, int(match[1]), int(match[2])) for name, match in names]

    asked = listed('query', tally if part == 'test' else Tally())
    is_split = 'gallery' in folders
    own = listed('gallery' if is_split and part == 'test' else 'train', tally)
    tally.leave_out('junk crop', 'of identity -1', sum(crop.person == _JUNK for crop in own))
    own = [crop for crop in own if crop.person != _JUNK]
    if all(crop.person != _DISTRACTOR for crop in asked):  # or the set numbers its people from 0
        count = sum(crop.person == _DISTRACTOR for crop in own)
        tally.count('Took', 'crop', 'of identity 0 for distractors, who match nobody', count)
        own = [crop._replace(person=None) if crop.person == _DISTRACTOR else crop for crop in own]
    if not is_split:
        tally.remark(f'With no test folder, {TRAIN_SHARE:.0%} of identities train, by seeded lot.')
        training = crops.drawn((crop.person for crop in own), TRAIN_SHARE, seed)
        own = [crop for crop in own if (crop.person in training) == (part == 'train')]
    if part == 'train':
        return crops.training_split(root, own, exclude_identities, tally)
    across = _is_across_cameras(asked or own, own)
    if own and not across:
        tally.remark('Nobody is seen by two cameras, so matches in the same camera count.')
    return crops.search_split(root, asked or _made_queries(own), own, tally, across)


def _folders(root: Path) -> dict[str, Path]:
    """By role. A folder that has none of the usual ones holds the crops itself."""
    found = {role: find(root, *names) for role, names in _FOLDERS.items()}
    role = 'gallery' if root.resolve().name.lower() in _FOLDERS['gallery'] else 'train'
    return {role: path for role, path in found.items() if path and path.is_dir()} or {role: root}


def _is_across_cameras(asked: Sequence[Crop], gallery: Sequence[Crop]) -> bool:
    cameras: dict[Hashable, set[Hashable]] = defaultdict(set)
    for crop in gallery:
        cameras[crop.person].add(crop.camera)
    return any(cameras[crop.person] - {crop.camera} for crop in asked if crop.person is not None)


def _made_queries(gallery: Sequence[Crop]) -> list[Crop]:
    """Each identity's first crop in each camera."""
    first: dict[Hashable, Crop] = {}
    for crop in gallery:
        first.setdefault((crop.person, crop.camera), crop)
    return [crop for crop in first.values() if crop.person is not None]
