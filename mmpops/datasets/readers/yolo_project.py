"""What a YOLO dataset says beside its rows: the classes' names and each picture's subset."""

from pathlib import Path, PurePosixPath
from typing import NamedTuple

import yaml

from mmpops.datasets.readers.files import read_lines, read_text
from mmpops.datasets.readers.labels import Reading
from mmpops.datasets.readers.locating import tails
from mmpops.datasets.readers.sniffing import CLASS_LISTS
from mmpops.datasets.readers.subsets import subset_named, subset_of_folder
from mmpops.errors import blame


class Classes(NamedTuple):
    """``pose_values`` is how many numbers give a row's key points."""

    names: dict[int, str]
    pose_values: int = 0


class Project:
    """Reads ``data.yaml``, Darknet's ``obj.names`` and ``train.txt``, and ``classes.txt``."""

    def __init__(self, reading: Reading) -> None:
        self._survey, self._tally = reading.survey, reading.tally
        self._classes: dict[PurePosixPath, Classes] = {}
        self._subsets: dict[PurePosixPath, str] = {}
        names = [PurePosixPath(name) for name in self._survey.names]
        names.sort(key=lambda name: name.stem.lower() not in ('data', 'dataset'))
        for name in names:
            if name.suffix.lower() in ('.yaml', '.yml') and name.parent not in self._classes:
                self._read_yaml(name)
        has_yaml = bool(self._subsets)
        for name in names:
            if name.suffix.lower() == '.names' or name.name.lower() in CLASS_LISTS:
                if (file := self._survey.root / name).is_file():
                    self._survey.used.add(str(name))
                    self._classes.setdefault(
                        name.parent, Classes(dict(enumerate(read_lines(file))))
                    )
            elif name.suffix == '.txt' and not has_yaml and (subset := subset_named(name.stem)):
                self._assign(name.parent, name.name, subset)

    def classes_for(self, label: str) -> Classes:
        """Those of the nearest folder above, or else the only ones that there are."""
        for folder in PurePosixPath(label).parents:
            if folder in self._classes:
                return self._classes[folder]
        return next(iter(self._classes.values())) if len(self._classes) == 1 else Classes({})

    def subset_of(self, picture: str) -> str | None:
        path = PurePosixPath(picture)
        listed = (self._subsets[place] for place in (path, *path.parents) if place in self._subsets)
        return next(listed, None) or subset_of_folder(path.parent)

    def _read_yaml(self, name: PurePosixPath) -> None:
        if not (file := self._survey.root / name).is_file():
            return
        text = read_text(file)
        if 'names' not in text.lower():
            return
        with blame(file):
            content = yaml.safe_load(text)
            pairs = content.items() if isinstance(content, dict) else ()
            settings = {str(key).lower(): value for key, value in pairs}
            if not (names := settings.get('names')) or isinstance(names, str):
                return
            numbered = names.items() if isinstance(names, dict) else enumerate(names)
            points, values = settings.get('kpt_shape') or (0, 0)
            classes = Classes(
                {int(n): str(name) for n, name in numbered}, int(points) * int(values)
            )
        self._classes[name.parent] = classes
        self._survey.used.add(str(name))
        for key, entries in settings.items():
            if (
                (subset := subset_named(key))
                and subset != 'train'
                and entries == settings.get('train')
            ):
                self._tally.remark(
                    f'{name} gives the training images as {key} too, so has no {key}.'
                )
            elif subset and entries:
                for entry in entries if isinstance(entries, list) else [entries]:
                    self._assign(name.parent, f'{settings.get("path") or ""}/{entry}', subset)

    def _assign(self, home: PurePosixPath, entry: str, subset: str) -> None:
        """``entry`` is a folder, a picture or a list of pictures, by its path on any machine."""
        if not (found := self._find(home, entry)):
            return
        subset = subset_of_folder(home) or subset  # an export of one task calls it train
        places = [found]
        if found.suffix.lower() == '.txt' and found.is_file():
            places = list(filter(None, (self._find(home, line) for line in read_lines(found))))
        for place in places:
            key = PurePosixPath(self._survey.relative(place))
            if self._subsets.get(key, 'train') == 'train':
                self._subsets[key] = subset

    def _find(self, home: PurePosixPath, entry: str) -> Path | None:
        """A lone ``images`` is too little to go by, since every subset may have one."""
        choices = list(tails(entry))
        if (
            len(choices) > 1
            and choices[-1].lower() == 'images'
            and subset_named(choices[-2].partition('/')[0])
        ):
            choices.pop()
        paths = (self._survey.root / home / choice for choice in choices)
        return next((path for path in paths if path.exists()), None)
