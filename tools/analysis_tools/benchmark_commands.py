"""Time every command and the inferencer, with start-up, on a dataset that may be made larger."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from argparse import ArgumentParser
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from memory import peak_gib
from mmengine import Config

from mmpops.apis import recipe
from mmpops.compat import config_folder
from mmpops.datasets import Split, read_split
from mmpops.engine.model_folder import ModelFolder
from mmpops.media.images import read_image, rescaled, to_jpeg
from mmpops.models import DomainAdapters
from mmpops.tables import markdown_table

_INFER = """
import sys
from mmpops.search import PersonSearchInferencer
PersonSearchInferencer(sys.argv[1])(sys.argv[2])
"""


def write_enlarged(split: Split, file: Path, side: int | None, copies: int) -> None:
    """As COCO JSON. Each copy is a camera with identities of its own."""
    images: list[dict] = []
    people: list[dict] = []
    for number, scene in enumerate(split.scenes):
        pixels = read_image(scene.path)
        factor = side / max(pixels.shape) if side else 1
        content = to_jpeg(rescaled(pixels, factor), 90)
        for copy in range(copies):
            name = f'{file.stem}/{copy}_{number}.jpg'
            (file.parent / name).parent.mkdir(parents=True, exist_ok=True)
            (file.parent / name).write_bytes(content)
            images.append(dict(id=name, file_name=name, camera_id=copy))
            for person, (x, y, right, bottom) in zip(scene.people, factor * scene.boxes):
                identity = None if person is None else f'{copy} {person}'
                box = x, y, right - x, bottom - y
                people.append(dict(image_id=name, bbox=box, person_id=identity))
    file.write_text(json.dumps(dict(images=images, annotations=people)))


def commands(model: str, folder: Path, steps: int) -> Iterator[Sequence[Any]]:
    """In an order in which each finds what it needs."""
    data, own, index = folder / 'data', folder / 'model', folder / 'index'
    shutil.copytree(model, own)
    yield 'check', data
    yield 'learn', own, data, '--name', 'new', '--steps', steps
    yield 'eval', own, data, '--out', folder / 'results.npz'
    yield 'score', data, folder / 'results.npz'
    yield 'index', own, data / 'test', '--out', index
    split = read_split(data, 'test')
    yield 'search', index, split.scenes[split.queries[0].scene].path, '--box', *split.queries[0].box
    yield 'sources', index
    yield 'forget', index, data
    yield 'info', own
    other = shutil.copytree(model, folder / 'other')
    yield 'copy', own, 'new', other
    yield 'remove', other, 'new'
    cfg = Config.fromfile(config_folder() / 'pops_plus/pops-plus_swin-t_learn.py')
    scale = ModelFolder(own).scale_of('new') or []
    cfg.update(model=ModelFolder(own).manifest()['model'], load_from=model)
    stage = dict(name='new', data=str(data), test_scale=tuple(scale), steps=steps)
    recipe.fill_in(cfg, stage, DomainAdapters.quick_learning_rate, scale)
    cfg.testing.controls = False
    cfg.dump(config := folder / 'config.py')
    yield 'train', config, '--work-dir', folder / 'run'
    yield 'test', config, folder / 'run/model', '--work-dir', folder / 'test'


def measure(name: str, *arguments: Any) -> list[str]:
    """A row of the table: the seconds and peak GiB of Python with these arguments."""
    command, start = [sys.executable, *map(str, arguments)], time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(status, command)
    return [name, f'{time.perf_counter() - start:.1f}', f'{peak_gib(usage):.2f}']


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument('model', help='a PoPS+ model folder, which is not changed')
    parser.add_argument('data')
    parser.add_argument('--side', type=int, help='enlarge the images to this long side')
    parser.add_argument('--copies', type=int, default=1, help='of each image')
    parser.add_argument('--steps', type=int, default=20, help='of learn and train')
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        for part in ('train', 'test'):
            split = read_split(args.data, part)
            write_enlarged(split, folder / f'data/{part}.json', args.side, args.copies)
            print(f'{len(split.scenes) * args.copies} images to {part}')
        rows = [measure(c[0], '-m', 'mmpops', *c) for c in commands(args.model, folder, args.steps)]
        rows.append(measure('inferencer', '-c', _INFER, folder / 'model', folder / 'data/test'))
    print(markdown_table(['Command', 'Seconds', 'Peak GiB'], rows))


if __name__ == '__main__':
    main()
