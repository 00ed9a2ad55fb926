"""The header of a tracker's table, which may name other columns than MOT's."""

import re

from mmpops.datasets.readers.delimited import to_number

_PATTERNS = dict(
    frame='frame(id|idx|index|no|nr|num|number)?',
    track='(track|tracker|obj|object|person|target)?id|track',
    left='x|left|x1|xmin|xtl',
    top='y|top|y1|ymin|ytl',
    width='w|width',
    height='h|height',
    score='conf|confidence|score',
    kind='(class|cls|category|label)(id)?',
    visibility='vis|visibility',
    name='(class|category|label)?name',
    right='right|x2|xmax|xbr',
    bottom='bottom|y2|ymax|ybr',
    middle_x='cx|xc|xcent(er|re)|cent(er|re)x',
    middle_y='cy|yc|ycent(er|re)|cent(er|re)y',
)
_MOT_ORDER = list(_PATTERNS)[:9]
_AXES = ('left', 'width', 'right', 'middle_x'), ('top', 'height', 'bottom', 'middle_y')


class Columns:
    """Where a header puts each value. Of two columns with one meaning, the first counts."""

    def __init__(self, header: list[str]) -> None:
        self._places: dict[str, int] = {}
        for place, title in enumerate(header):
            plain = re.sub(r'^(bbox|bb|box)|[\W_]', '', title.lower().strip('<> '))
            for role, pattern in _PATTERNS.items():
                if re.fullmatch(pattern, plain):
                    self._places.setdefault(role, place)

    @property
    def differ_from_mot(self) -> bool:
        return any(_MOT_ORDER[place : place + 1] != [role] for role, place in self._places.items())

    @property
    def has_box(self) -> bool:
        return all(len(self._places.keys() & set(axis)) > 1 for axis in _AXES)

    def in_mot_order(self, fields: list[str]) -> list[str]:
        if not self.differ_from_mot:
            return fields
        row = {role: fields[at] for role, at in self._places.items() if any(fields[at : at + 1])}
        if 'frame' not in row or 'track' not in self._places:
            raise ValueError('needs a frame, and a column of track ids')
        (left, width), (top, height) = (_extent(row, *axis) for axis in _AXES)
        box = map(str, (left, top, width, height))
        rest = row.get('score', '1'), row.get('name', row.get('kind', '-1'))
        return [row['frame'], row.get('track', '-1'), *box, *rest, row.get('visibility', '-1')]


def _extent(row: dict[str, str], *roles: str) -> tuple[float, float]:
    """Where a box starts along one axis, and its length."""
    start, length, end, middle = (to_number(row[role]) if role in row else None for role in roles)
    if start is not None and end is not None:
        return start, end - start
    if length is not None and start is not None:
        return start, length
    if length is not None and middle is not None:
        return middle - length / 2, length
    raise ValueError(f'has no {roles[0]} or no {roles[1]}')
