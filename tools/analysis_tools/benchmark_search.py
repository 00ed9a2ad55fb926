"""Time a look-up among many people, made by perturbing real embeddings, and whole commands."""

import resource
import statistics
import subprocess
import sys
import tempfile
import time
from argparse import ArgumentParser
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from memory import peak_gib

from mmpops.datasets import read_split
from mmpops.media.images import read_image
from mmpops.runtime import Route
from mmpops.search import PersonIndex
from mmpops.search.footage import Place, Source
from mmpops.search.gallery import Probe
from mmpops.search.store import Picture
from mmpops.storage.model_files import ModelFiles

PEOPLE_A_PICTURE, PICTURES_A_VIDEO, QUERIES = 5, 1000, 20


def perturbed(real: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    noise = random.standard_normal((count, real.shape[1]), np.float32) * 0.5 / real.shape[1] ** 0.5
    rows = real[random.integers(len(real), size=count)] + noise
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def fill(index: PersonIndex, real: dict[str, np.ndarray], count: int, queries: list[dict]) -> dict:
    """Add videos of made-up people. Returns each bank's float32 cosines (N, queries)."""
    random, cosines = np.random.default_rng(0), {bank: [] for bank in real}  # type: ignore[var-annotated]
    boxes, scores = np.ones((PEOPLE_A_PICTURE, 4)), np.ones(PEOPLE_A_PICTURE)
    crops = [bytes(2500)] * PEOPLE_A_PICTURE  # the size of a real one
    for video in range(max(len(real), count // (PEOPLE_A_PICTURE * PICTURES_A_VIDEO))):
        bank = list(real)[video % len(real)]
        rows = perturbed(real[bank], PEOPLE_A_PICTURE * PICTURES_A_VIDEO, random)
        cosines[bank].append(rows @ np.stack([query[bank] for query in queries], 1))
        pictures = [  # a minute apart, so that each person is an appearance of their own
            Picture(number, 60.0 * number, bank, False, 99, boxes, scores, own, crops)
            for number, own in enumerate(np.split(rows, PICTURES_A_VIDEO))
        ]
        place = Place(f'/{video}.mp4', '', 0, 0, 0)
        index.store.add(Source(str(video), [place], {}), pictures, True)
    return {bank: np.concatenate(parts) for bank, parts in cosines.items()}


def seconds_of(call: Callable[[], Any]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def command_seconds(*arguments: Any) -> str:
    command = [sys.executable, '-m', 'mmpops', *map(str, arguments)]
    call = partial(subprocess.run, command, check=True, capture_output=True)
    return f'{statistics.median(seconds_of(call) for _ in range(3)):.2f} s'


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument('model')
    parser.add_argument('root', type=Path, help='holds a dataset for each domain, or is one')
    parser.add_argument('--people', type=int, default=1_000_000)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        index, real = PersonIndex(folder, args.model), {}
        for bank in index.model.domains or ['']:
            split = read_split(args.root / bank, 'test')
            images = [scene.path for scene in split.scenes[:40]]
            found = index.model.find(list(map(read_image, images)), [Route(bank)] * len(images))
            real[bank] = np.concatenate([own.embeddings for own in found])
        index.add(images)
        query = split.queries[0]
        search = 'search', folder, split.scenes[query.scene].path, '--box', *query.box
        print(f'mmpops --help: {command_seconds("--help")}')
        print(f'mmpops search, {len(images)} images under one bank: {command_seconds(*search)}')
        index.forget(images)

        queries = [{bank: own[n % len(own)] for bank, own in real.items()} for n in range(QUERIES)]
        cosines = fill(index, real, args.people, queries)
        print(f'{sum(map(len, cosines.values()))} people under {len(real)} banks')
        print(f'mmpops search: {command_seconds(*search)}')
        peak = peak_gib(resource.getrusage(resource.RUSAGE_CHILDREN))
        print(f'Its peak memory: {peak:.2f} GiB')
        first = seconds_of(partial(index.look_up, [Probe(queries[0])]))
        print(f'First look-up, which reads the index: {first:.2f} s')
        times = [1000 * seconds_of(partial(index.look_up, [Probe(query)])) for query in queries]
        print(f'Look-up: {statistics.median(times):.0f} ms, at most {max(times):.0f} ms')
        if not ModelFiles(args.model).is_two_step:  # whose similarities are no plain cosines
            print(f'Share of the float32 top 10: {recall(index, queries, cosines):.3f}')


def recall(index: PersonIndex, queries: list[dict], cosines: dict[str, np.ndarray]) -> float:
    gallery = index._gallery()
    exact = np.empty((len(gallery.picture_of), len(queries)), np.float32)
    for rows, _, (factor, offset), bank, *_ in gallery.spaces:
        exact[rows] = factor * cosines[bank] + offset
    found = 0
    for query, similarities in zip(queries, exact.T):
        hits = gallery.rank([Probe(query)], 10, 0.6)
        best = [(hit.picture - 1) * PEOPLE_A_PICTURE + hit.number for hit in hits]
        found += np.isin(best, np.argpartition(-similarities, 10)[:10]).sum()
    return found / (10 * len(queries))


if __name__ == '__main__':
    main()
