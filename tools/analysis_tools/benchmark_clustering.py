"""Time DAPS's clustering on simulated people, and report the process's peak memory."""

import time
from argparse import ArgumentParser

import numpy as np
import torch
from memory import peak_gib
from sklearn.metrics import adjusted_rand_score

from mmpops.adaptation.clustering import cluster


def simulated(count: int, width: int) -> tuple[torch.Tensor, np.ndarray]:
    """Unit features and identities, of 1 to hundreds of boxes each, that share some looks."""
    random = np.random.default_rng(0)
    weights = random.lognormal(0, 1, count // 20)
    identities = random.choice(len(weights), count, p=weights / weights.sum())
    spectrum = np.arange(1, width + 1, dtype=np.float32) ** -0.5
    centres = random.standard_normal((len(weights), width), np.float32)
    features = torch.from_numpy(random.standard_normal((count, width), np.float32))
    features.mul_(0.7).add_(torch.from_numpy(centres[identities])).mul_(torch.from_numpy(spectrum))
    return features.div_(features.norm(dim=1, keepdim=True)), identities


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument('--boxes', type=int, default=50_000)
    parser.add_argument('--width', type=int, default=256)
    args = parser.parse_args()
    features, identities = simulated(args.boxes, args.width)
    start = time.perf_counter()
    labels, _ = cluster(features)
    seconds, peak = time.perf_counter() - start, peak_gib()
    print(
        f'{args.boxes} boxes: {seconds:.1f} s, {peak:.2f} GiB, '
        f'{(np.bincount(labels) > 1).sum()} clusters, '
        f'adjusted Rand index {adjusted_rand_score(identities, labels):.2f}'
    )


if __name__ == '__main__':
    main()
