"""A model folder's safetensors files, each with a header and a checksum."""

import hashlib
import json
from pathlib import Path

import numpy as np
from safetensors import safe_open
from safetensors.numpy import load, save

from mmpops.errors import blame
from mmpops.files import Record, check_regular, write_bytes

FORMAT_VERSION = 2
DAMAGED = 'is damaged. Restore it from a copy, or learn it again'


def check_version(version: int) -> None:
    if version > FORMAT_VERSION:
        raise ValueError(
            f'has format version {version}, newer than {FORMAT_VERSION}; upgrade mmpops'
        )


def write_tensors(file: Path, tensors: dict[str, np.ndarray], **header: object) -> None:
    header['format_version'] = FORMAT_VERSION
    header['checksum'] = _checksum(header, save(tensors))
    # One metadata key, because safetensors writes several in a random order.
    write_bytes(file, save(tensors, dict(mmpops=json.dumps(header))))


def read_header(file: Path, base: str) -> Record:
    with blame(file):
        check_regular(file)
        with safe_open(file, 'np') as reader:
            header = json.loads((reader.metadata() or {})['mmpops'])
        check_version(header['format_version'])
        if header['base'] != base:
            raise ValueError('belongs to another base than the manifest names')
        return header


def read_sound(file: Path, base: str) -> bytes:
    """A file's bytes, if they are as they were written."""
    header = read_header(file, base)
    with blame(file):
        content = file.read_bytes()
        if header['format_version'] == 1:
            is_sound = not _has_blank_signature(content)
        else:
            is_sound = header.pop('checksum') == _checksum(header, content)
        if not is_sound:
            raise ValueError(DAMAGED)
    return content


def read_tensors(file: Path, base: str) -> dict[str, np.ndarray]:
    return load(read_sound(file, base))


def _checksum(header: Record, content: bytes) -> str:
    """Of our header and of the tensors' bytes, which follow safetensors' own header."""
    digest = hashlib.sha256(json.dumps(header).encode())
    digest.update(memoryview(content)[_data_start(content) :])
    return digest.hexdigest()


def _has_blank_signature(content: bytes) -> bool:
    """Version 1 has no checksum. But a router's signature ends a shard, and is never all zeros."""
    return not any(content[-64:]) and b'"signature.' in content[: _data_start(content)]


def _data_start(content: bytes) -> int:
    return 8 + int.from_bytes(content[:8], 'little')
