"""Measure how well a model routes, and what wrong routing costs it."""

import json
import shutil
import sys
import tempfile
from argparse import ArgumentParser
from collections import Counter
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
import torch
from torchvision.transforms.functional import center_crop

from mmpops import cli
from mmpops.datasets import Split, read_split
from mmpops.devices import place
from mmpops.engine.model_folder import ModelFolder
from mmpops.engine.testing import Tester
from mmpops.evaluation import score
from mmpops.media.images import read_image
from mmpops.models import ContinualDetector
from mmpops.tables import markdown_table, percent


def routing_checks(
    model: ContinualDetector, name: str, split: Split, side: int
) -> dict[str, float]:
    """Routing of whole and of cropped images, and flags with and without the true domain."""
    images = (torch.from_numpy(read_image(scene.path)).permute(2, 0, 1) for scene in split.scenes)
    views = ([x, center_crop(x, side)] for x in (image.to(model.device) for image in images))
    whole, cropped = torch.stack([model.describe(pair) for pair in views], 1)
    own, router = model.domain_names.index(name), model.router
    assert router

    def flagged(scores: torch.Tensor) -> float:
        signatures = (model.domains[winner].signature for winner in scores.argmax(1).tolist())
        return float(np.mean(list(map(router.is_unfamiliar, whole, signatures))))

    scores = model.route(whole)
    return {
        'Routed right': (scores.argmax(1) == own).float().mean().item(),
        'The same, cropped': (model.route(cropped).argmax(1) == own).float().mean().item(),
        'Flagged': flagged(scores),
        'Flagged if not learned': flagged(
            scores.index_fill(1, scores.new_tensor(own).long(), -np.inf)
        ),
    }


def forced_errors(model: ContinualDetector, name: str, split: Split) -> dict[str, float]:
    """mAP with the true bank, and with a tenth of the gallery sent to other banks."""
    rng = np.random.default_rng(0)
    pins = [name] * len(split.scenes)
    for index in rng.permutation(len(pins))[: round(len(pins) / 10)]:
        pins[index] = str(rng.choice([other for other in model.domain_names if other != name]))
    runs = {'mAP, right bank': name, 'mAP, 10% wrong': pins}
    return {k: score(split, Tester(model).results(split, domain=v))['mAP'] for k, v in runs.items()}


def twins(model_path: Path, data: Path, steps: int) -> str:
    """Learn a camera's even and odd training images as two domains, which no router can part."""
    content = json.loads((data / 'train.json').read_bytes())
    with tempfile.TemporaryDirectory() as scratch, redirect_stdout(sys.stderr):
        folder = ModelFolder(shutil.copytree(model_path, Path(scratch, 'model')))
        for name in folder.manifest()['domains']:
            folder.remove_domain(name)
        Path(scratch, 'images').symlink_to((data / 'images').resolve())
        for first, name in enumerate(('even', 'odd')):
            images = content['images'][first::2]
            kept = {image['id'] for image in images}
            boxes = [box for box in content['annotations'] if box['image_id'] in kept]
            file = Path(scratch, f'{name}.json')
            file.write_text(json.dumps(dict(content, images=images, annotations=boxes)))
            if cli.main(['learn', str(folder.path), str(file), '--name', name, f'--steps={steps}']):
                sys.exit(1)
        tester, split = Tester(place(folder.load())), read_split(data, 'test')
    routed, pinned = tester.results(split), tester.results(split, domain='even')
    both, one = (percent(score(split, results)['mAP']) for results in (routed, pinned))
    counts = dict(Counter(routed.domains.tolist()))
    return f'{data.name} as two domains: mAP {both} routed {counts}, and {one} under even alone'


def main(argv: list[str] | None = None) -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument('model', type=Path)
    parser.add_argument('data_root', type=Path, help='holds a folder for each of its domains')
    parser.add_argument('--crop', type=int, default=360, help='the side of the central square')
    parser.add_argument('--twins', metavar='DOMAIN', help='also learn this camera as two domains')
    parser.add_argument('--steps', type=int, default=30, help='for each twin')
    args = parser.parse_args(argv)

    model, rows = place(ModelFolder(args.model).load()), []
    if not model.router or len(model.domains) < 2:
        parser.error(f'{args.model} needs a router and at least two domains')
    for name in model.domain_names:
        split = read_split(args.data_root / name, 'test')
        figures = routing_checks(model, name, split, args.crop) | forced_errors(model, name, split)
        rows.append([name, *map(percent, figures.values())])
    print(markdown_table(['Domain', *figures], rows))
    if args.twins:
        print(twins(args.model, args.data_root / args.twins, args.steps))


if __name__ == '__main__':
    main()
