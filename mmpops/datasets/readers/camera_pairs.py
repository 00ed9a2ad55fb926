"""CUHK03, VIPeR and PRID2011: crop sets in which camera A's people are sought in camera B."""

import re
from pathlib import Path

from mmpops.datasets.readers import crops
from mmpops.datasets.readers.crops import Crop, Identities
from mmpops.datasets.readers.files import find, need
from mmpops.datasets.readers.notes import Tally
from mmpops.datasets.records import Split

_CUHK03_NAME = re.compile(r'(\d{4})_0(\d)\.')
_VIPER_NAME = re.compile(r'(\d{3})_\d{1,3}\.')
_PRID_NAME = re.compile(r'(?i)person_(\d+)\.')
_CUHK03_SHOTS = 5  # of camera A, which are numbered first
_PRID_SHARED = 200  # higher numbers mean different people in the two cameras


def is_cuhk03(root: Path) -> bool:
    return _has(root, _CUHK03_NAME, 'train') and _has(root, _CUHK03_NAME, 'val')


def is_viper(root: Path) -> bool:
    return _has(root, _VIPER_NAME, 'cam_a')


def is_prid(root: Path) -> bool:
    return _has(find(root, 'single_shot') or root, _PRID_NAME, 'cam_a')


def _has(root: Path, pattern: re.Pattern[str], name: str) -> bool:
    folder = find(root, name)
    return folder is not None and crops.holds_crops(folder.glob('*.*'), pattern)


def read_cuhk03(root: Path, part: str, exclude_identities: Identities = ()) -> Split:
    """``train`` and ``val`` number their identities separately."""
    folder, tally, found = need(root, 'train' if part == 'train' else 'val'), Tally(), []
    for name, match in crops.named_like(root, folder, _CUHK03_NAME, '0002_05.jpg', tally):
        person = int(match[1]) if part == 'train' else f'val {match[1]}'
        found.append(Crop(name, person, 'a' if int(match[2]) < _CUHK03_SHOTS else 'b'))
    if part == 'train':
        return crops.training_split(root, found, exclude_identities, tally)
    return _a_against_b(root, found, tally)


def read_viper(root: Path, part: str, seed: int = 0, exclude_identities: Identities = ()) -> Split:
    tally = Tally()
    found = _both_cameras(root, root, _VIPER_NAME, '002_45.bmp', tally)
    return _halved(root, found, part, seed, exclude_identities, tally)


def read_prid(root: Path, part: str, seed: int = 0, exclude_identities: Identities = ()) -> Split:
    """Those whom only camera B saw are distractors, and those of camera A alone are not used."""
    folder, tally, found = find(root, 'single_shot') or root, Tally(), []
    for crop in _both_cameras(root, folder, _PRID_NAME, 'person_0002.png', tally):
        if crop.person in range(_PRID_SHARED + 1):
            found.append(crop)
        elif crop.camera == 'b':
            found.append(crop._replace(person=None))
        else:
            tally.leave_out('crop', 'of people whom only camera A saw')
    return _halved(root, found, part, seed, exclude_identities, tally)


def _both_cameras(
    root: Path, folder: Path, pattern: re.Pattern[str], form: str, tally: Tally
) -> list[Crop]:
    return [
        Crop(name, int(match[1]), camera)
        for camera in 'ab'
        for name, match in crops.named_like(
            root, need(folder, f'cam_{camera}'), pattern, form, tally
        )
    ]


def _halved(
    root: Path, found: list[Crop], part: str, seed: int, excluded: Identities, tally: Tally
) -> Split:
    tally.remark(f'Half the identities train, by lot with seed {seed}. Papers average ten lots.')
    training = crops.drawn((crop.person for crop in found), 0.5, seed)
    own = [crop for crop in found if (crop.person in training) == (part == 'train')]
    if part == 'train':
        return crops.training_split(root, own, excluded, tally)
    return _a_against_b(root, own, tally)


def _a_against_b(root: Path, found: list[Crop], tally: Tally) -> Split:
    asked, gallery = ([crop for crop in found if crop.camera == camera] for camera in 'ab')
    return crops.search_split(root, asked, gallery, tally)
