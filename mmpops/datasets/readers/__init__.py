"""Recognises a dataset's layout from its contents, and reads it as it was downloaded."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from mmpops.datasets.readers import coco, crowdhuman, folder, mot, prw, sysu
from mmpops.datasets.records import Split
from mmpops.datasets.splitting import make_queries
from mmpops.errors import InputError


class Layout(NamedTuple):
    name: str
    matches: Callable[[Path], bool]
    read: Callable[..., Split]

    @property
    def options(self) -> list[str]:
        return list(inspect.signature(self.read).parameters)[2:]


_ANNOTATED = (
    Layout('MovieNet-PS', sysu.is_movienet, sysu.read_movienet),
    Layout('CUHK-SYSU', sysu.is_cuhk_sysu, sysu.read_cuhk_sysu),
    Layout('PRW', prw.is_prw, prw.read_prw),
    Layout('CrowdHuman', crowdhuman.is_crowdhuman, crowdhuman.read_crowdhuman),
    Layout('COCO', coco.is_coco, coco.read_coco),
    Layout('MOTChallenge', mot.is_mot, mot.read_mot),
    Layout('COCO JSON with identities', coco.is_own_layout, coco.read_own_layout),
)
FOOTAGE = Layout('unlabelled footage', folder.is_footage, folder.read_image_folder)


def find_layout(root: Path) -> tuple[Layout, Path]:
    """The layout of a folder, and its true root: an archive often unpacks one level down."""
    if not root.is_dir():
        raise InputError(f'{root}: {"is not a folder" if root.exists() else "no such folder"}')
    inner = [path for path in root.iterdir() if path.is_dir() and path.name[0] not in '._']
    for candidate in [root, *inner] if len(inner) == 1 else [root]:
        for layout in _ANNOTATED:
            if layout.matches(candidate):
                return layout, candidate
    if FOOTAGE.matches(root):
        return FOOTAGE, root
    raise InputError(f'{root}: holds no images, video or annotations in a known layout')


def read_split(data: str | Path, part: str, **options: Any) -> Split:
    """Read the ``train`` or ``test`` part of a dataset. A part that it lacks has no scenes.

    Args:
        data: A dataset's folder, or one COCO JSON or ``TestG`` file, which is read whole.
        part: ``train`` or ``test``.
        **options: Of the layout's reader.
    """
    path = Path(data).expanduser()
    if path.suffix.lower() in ('.json', '.mat') and not path.is_dir():
        is_json = path.suffix.lower() == '.json'
        if unknown := options.keys() - ({'classes'} if is_json else set()):
            raise InputError(f'{path}: a single file takes no option {", ".join(unknown)}')
        if not is_json:
            return sysu.read_protocol(path)
        split = coco.read_json(path, path.parent, **options)
        split.queries = (split.queries or make_queries(split)) if part == 'test' else []
        return split
    layout, root = find_layout(path)
    if unknown := options.keys() - set(layout.options):
        known = ', '.join(layout.options) or 'none'
        raise InputError(f'{path}: {layout.name} has no option {unknown.pop()} (it has: {known})')
    return layout.read(root, part, **options)
