"""Chooses the categories whose boxes are kept."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from shlex import quote

from mmpops.datasets.readers.notes import counted
from mmpops.datasets.readers.options import Options
from mmpops.errors import InputError, some

_PERSON_NAMES = ('person', 'pedestrian', 'persons', 'people', 'pedestrians')


def _plain(name: object) -> str:
    return str(name).strip().casefold()


class Categories:
    """Is asked about every box, and so can tell what was left out."""

    def __init__(self, options: Options) -> None:
        chosen = options.person_class
        people: Sequence[str | int] | None = [chosen] if isinstance(chosen, str | int) else chosen
        self._given = options.classes or people
        self._are_people = not options.classes
        self._labels = {
            _plain(name): 0 if self._are_people else place
            for place, name in enumerate(self._given or _PERSON_NAMES)
        }
        self._kept, self._others = 0, Counter[str]()

    def label(self, name: str | None, is_person: bool = False) -> int | None:
        """A box's place among the classes to keep, or ``None`` to leave it out.

        Args:
            name: Its category. A box that has none shows a person.
            is_person: The format's own rule, which holds unless the user named a class.
        """
        if (name is None and self._are_people) or (is_person and not self._given):
            label: int | None = 0
        else:
            name = name or 'person'
            label = self._labels.get(_plain(name))
        if label is None:
            self._others[str(name).strip()] += 1
        else:
            self._kept += 1
        return label

    def conclude(self, source: Path) -> list[str]:
        """A note on the boxes that were left out. It is an error if that is all of them."""
        if not self._others:
            return []
        ranked = self._others.most_common()
        others = some(f'{name} ({counted(count, "box")})' for name, count in ranked)
        if self._kept:
            hint = ' --person-class chooses the classes.' if self._are_people else ''
            total = counted(self._others.total(), 'box')
            return [f'Left out {total} of other classes: {others}.{hint}']
        wanted = ' or '.join(map(str, self._given or _PERSON_NAMES[:2]))
        cause = f'among its boxes, no category is named {wanted}'
        if not self._given and all(map(str.isdecimal, self._others)):
            cause = 'its classes have numbers but no names, so any of them may be people'
        hint = f'. Say which are people, as in --person-class {quote(ranked[0][0])}'
        raise InputError(f'{source}: {cause}. It has {others}{hint if self._are_people else ""}')
