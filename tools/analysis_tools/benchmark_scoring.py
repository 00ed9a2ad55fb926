"""Time the whole ``mmpops score`` command on random results for multiples of PRW's gallery."""

import json
import os
import sys
import tempfile
import time
from argparse import ArgumentParser
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from mmpops.evaluation import Results
from mmpops.tables import markdown_table

IMAGES, PEOPLE_AN_IMAGE, IDENTITIES, QUERIES = 6112, 5, 544, 2057


def write_problem(folder: Path, multiple: int, width: int) -> None:
    """Embeddings are noise, the slowest case: a hit ranks anywhere in its gallery."""
    rng = np.random.default_rng(0)
    names = np.array([f'{number}.jpg' for number in range(multiple * IMAGES)])
    image_index = np.arange(len(names)).repeat(PEOPLE_AN_IMAGE)
    corner = rng.integers(0, 900, (len(image_index), 2))
    people = rng.integers(IDENTITIES, size=len(corner)).tolist()
    rows = enumerate(zip(image_index.tolist(), corner.tolist(), people))
    content = dict(
        images=[dict(id=number, file_name=name) for number, name in enumerate(names.tolist())],
        annotations=[
            dict(id=n, image_id=i, bbox=[*c, 60, 150], person_id=p) for n, (i, c, p) in rows
        ],
        queries=[dict(annotation_id=number) for number in range(QUERIES)],
    )
    (folder / 'test.json').write_text(json.dumps(content))
    boxes = np.hstack([corner, corner + np.array([60, 150])]) + rng.normal(0, 4, (len(corner), 4))
    embeddings, queries = (rng.standard_normal((n, width), 'f') for n in (len(corner), QUERIES))
    scores = rng.uniform(0.5, 1, len(corner))
    Results(names, image_index, boxes, scores, embeddings, queries).save(folder / 'results.npz')


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument('--multiples', nargs='+', type=int, default=[1, 3, 10])
    parser.add_argument('--width', type=int, default=768)
    args = parser.parse_args()
    rows = []
    for multiple in args.multiples:
        with tempfile.TemporaryDirectory() as folder:
            with ProcessPoolExecutor(1) as pool:  # a child's peak memory starts from its parent's
                pool.submit(write_problem, Path(folder), multiple, args.width).result()
            command = [sys.executable, '-m', 'mmpops', 'score', folder, f'{folder}/results.npz']
            start = time.perf_counter()
            _, failed, usage = os.wait4(os.posix_spawn(sys.executable, command, os.environ), 0)
            seconds = time.perf_counter() - start
        if failed:
            sys.exit(1)
        rows.append([f'{multiple * IMAGES}', f'{seconds:.1f}', f'{usage.ru_maxrss / 2**20:.2f}'])
    print(markdown_table(['Gallery images', 'Seconds', 'Peak GiB'], rows))


if __name__ == '__main__':
    main()
