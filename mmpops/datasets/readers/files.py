"""Finding and opening the files of a dataset."""

import codecs
import json
import os
from pathlib import Path
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from mmpops.errors import InputError, blame
from mmpops.files import Record

MAX_ANNOTATION_BYTES = 2**31
_HEAD_BYTES = 2**14
_BULK = ('segmentation', 'imageData')  # masks and embedded pictures


def find(folder: Path, *choices: str) -> Path | None:
    """The first of these relative paths that is a file or a folder, in any letter case."""
    for choice in choices:
        path = folder
        for part in Path(choice).parts:
            if not (path / part).exists() and path.is_dir():
                part = next((n for n in os.listdir(path) if n.lower() == part.lower()), part)
            path = path / part
        if path.is_file() or path.is_dir():
            return path
    return None


def need(folder: Path, *choices: str) -> Path:
    """Like :func:`find`, but an absent file is an error."""
    if found := find(folder, *choices):
        return found
    raise InputError(f'{folder}: has no {" or ".join(choices)}')


def read_bytes(path: Path) -> bytes:
    with blame(path):
        if path.stat().st_size > MAX_ANNOTATION_BYTES:
            raise ValueError('an annotation file may not be larger than 2 GiB')
        if not path.is_file():
            raise ValueError('is not a regular file')
        return path.read_bytes()


def encoding_of(content: bytes) -> str:
    """Windows PowerShell saves a program's output as UTF-16."""
    is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return 'utf-16' if is_wide else 'utf-8-sig'


def read_text(path: Path) -> str:
    content = read_bytes(path)
    try:
        return content.decode(encoding_of(content))
    except UnicodeDecodeError:
        raise InputError(f'{path}: is not UTF-8 text; save it as UTF-8') from None


def read_head(path: Path) -> str:
    """The start of a file that may not be text."""
    with path.open('rb') as file:
        content = file.read(_HEAD_BYTES)
    return content.decode(encoding_of(content), errors='replace')


def read_lines(path: Path) -> list[str]:
    """Those that are not blank, stripped."""
    return [line.strip() for line in read_text(path).splitlines() if line.strip()]


def read_json(path: Path) -> object:
    """The keys of its objects are in lower case."""

    def record(pairs: list[tuple[str, object]]) -> Record:
        return {key.lower(): value for key, value in pairs if key not in _BULK}

    content = read_bytes(path)
    with blame(path):
        return json.loads(content, object_pairs_hook=record)


def read_xml(path: Path) -> Element:
    """Tags and attribute names are in lower case. Entities are refused, so none is expanded."""

    def start(tag: str, attributes: dict[str, str]) -> None:
        tree.start(tag.lower(), {name.lower(): value for name, value in attributes.items()})

    def refuse(*_: object) -> None:
        raise ValueError('declares XML entities, which annotations never need')

    content, tree, parser = read_bytes(path), TreeBuilder(), expat.ParserCreate()
    parser.StartElementHandler, parser.EntityDeclHandler = start, refuse
    parser.EndElementHandler = lambda tag: tree.end(tag.lower())
    parser.CharacterDataHandler = tree.data
    with blame(path):
        parser.Parse(content.lstrip(), True)
        return tree.close()
