"""A tool's export as training, validation and test splits."""

import os
from collections.abc import Sequence
from dataclasses import replace

from mmpops.datasets.readers.building import (
    assign_sequences,
    build_split,
    share_decoding,
    thin_videos,
)
from mmpops.datasets.readers.labels import Picture, Reading, Sheet
from mmpops.datasets.readers.leftovers import notes_on_unread
from mmpops.datasets.readers.notes import counted
from mmpops.datasets.records import Split
from mmpops.datasets.splitting import cut, make_queries
from mmpops.errors import InputError, some

_FEWEST_IDENTITIES = 2  # to tell apart


def _path(picture: Picture) -> str:
    return os.path.normpath(os.path.join(picture.folder, picture.name))


class Export:
    """Keeps the tool's own subsets. One that holds nothing out is cut by the project's rule.

    Attributes:
        whole: All of its scenes.
        parts: The names of its splits. There is a ``val`` only if it is not the one tested on.
    """

    def __init__(self, reading: Reading, sheets: Sequence[Sheet]) -> None:
        self._reading, self._sheets = reading, sheets
        source = sheets[0].source if len(sheets) == 1 else reading.survey.root
        notes = reading.categories.conclude(source)
        pictures = thin_videos(reading, [picture for s in sheets for picture in s.pictures])
        if not reading.survey.only:
            pictures = self._without_leaks(pictures)
        assign_sequences(reading, pictures)
        self.whole = build_split(reading, sheets, pictures)
        self._parts = {} if reading.survey.only else self._own_parts(pictures)
        self._has_fixed_rules = not self._parts and any(s.has_fixed_rules for s in sheets)
        self.parts = list(self._parts or ('train', 'test'))
        self._remark_on_identities()
        unread = notes_on_unread(reading.survey, {_path(p) for p in pictures}, pictures)
        self.whole.notes = notes + reading.tally.notes() + unread

    def split(self, part: str) -> Split:
        seed = self._reading.options.seed
        if self._reading.survey.only:
            split = replace(self.whole)
        elif self._parts:
            split = build_split(self._reading, self._sheets, self._parts[part])
        else:
            split = cut(self.whole, part, seed, 0 if self._has_fixed_rules else _FEWEST_IDENTITIES)
        split.scenes = [replace(scene) for scene in split.scenes]
        split.notes, split.problems = list(self.whole.notes), list(split.problems)
        if part == 'train':
            split.queries = []
        elif not split.queries:
            self._add_queries(split, part)
        share_decoding(split)
        return split

    def _add_queries(self, split: Split, part: str) -> None:
        seed = self._reading.options.seed
        split.queries = make_queries(split, seed)
        if not split.queries and not self._has_fixed_rules:
            split.queries = make_queries(split, seed, near_seconds=0)
            if split.queries:
                split.notes.append(
                    f'Nobody in the {part} split is seen for over a second, so queries are '
                    'matched in frames closer than that, and scores will be too high.'
                )
        if self.whole.num_boxes and not (self.whole.appearances or self.whole.classes):
            split.notes.append(
                'No box has an identity, so there is no query to test searching with.'
            )
        if split.appearances and not split.queries:
            split.notes.append(
                f'The {part} split has no queries: nobody is seen again after they have moved '
                'and a second has passed.'
            )

    def _without_leaks(self, pictures: list[Picture]) -> list[Picture]:
        held_out = {_path(picture) for picture in pictures if picture.subset in ('val', 'test')}
        kept = [p for p in pictures if p.subset in ('val', 'test') or _path(p) not in held_out]
        reason = 'of the training subset that the validation or test subset has too'
        self._reading.tally.leave_out('image', reason, len(pictures) - len(kept))
        return kept

    def _own_parts(self, pictures: list[Picture]) -> dict[str, list[Picture]]:
        """Empty if the tool held nothing out."""
        tally, wanted = self._reading.tally, self._reading.options.test_on
        val, test = ([p for p in pictures if p.subset == name] for name in ('val', 'test'))
        if wanted and not (val if wanted == 'val' else test):
            raise InputError(f'{self.whole.source}: has no {wanted} subset to test on')
        if not val and not test:
            return {}
        parts = dict(train=[p for p in pictures if p.subset not in ('val', 'test')])
        if val and (wanted == 'val' or not (wanted or any(picture.marks for picture in test))):
            tally.remark('The validation subset is the test split.')
            tally.leave_out('image', 'of the test subset', len(test))
            return parts | dict(test=val)
        if val:
            tally.remark('The validation subset never trains. --test-on val tests on it.')
        return parts | (dict(val=val) if val else {}) | dict(test=test)

    def _remark_on_identities(self) -> None:
        whole, tally = self.whole, self._reading.tally
        if not whole.num_boxes:
            files = some(sorted(self._reading.survey.used))
            tally.remark(f'The annotations hold no boxes: {files}.')
        named = ((s.name, [p for p in s.people if p is not None]) for s in whole.scenes)
        if doubled := [name for name, people in named if len(set(people)) < len(people)]:
            tally.remark(
                f'Two boxes have the same identity in {counted(len(doubled), "image")}: '
                f'{some(doubled)}.'
            )
        if whole.appearances and not self._parts and not self._reading.survey.only:
            tally.remark(
                'There is no test subset, so the last 30% of each camera is the test split. '
                'A person on both sides keeps their identity on one side only.'
            )
