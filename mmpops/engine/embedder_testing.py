"""Runs an embedder over the true boxes of a test split."""

from collections import defaultdict

import numpy as np
import torch

from mmpops.datasets.crop_dataset import stretched
from mmpops.datasets.records import Split
from mmpops.datasets.turning import read_scene
from mmpops.evaluation.results import Results
from mmpops.media.images import cut_out
from mmpops.models.embedders import CropEmbedder
from mmpops.progress_bar import with_progress
from mmpops.runtime.driver import batches

_BATCH_SIZE = 64


def results_on_true_boxes(embedder: CropEmbedder, split: Split) -> Results:
    """Each box is a detection with score 1. The embedder is left in evaluation mode."""
    rows: dict[int, dict[tuple[float, ...], int]] = defaultdict(dict)  # by scene and box
    owners = [number for number, scene in enumerate(split.scenes) for _ in scene.boxes]
    boxes = np.concatenate([scene.boxes for scene in split.scenes])
    wanted = [*zip(owners, boxes), *((query.scene, query.box) for query in split.queries)]
    for number, box in wanted:
        rows[number].setdefault(tuple(box), len(rows[number]))
    crops = (
        stretched(cut_out(pixels, np.array(box)), embedder.input_size)
        for number, own in with_progress(rows.items(), 'Embedding')
        for pixels in [read_scene(split.scenes[number])]
        for box in own
    )
    embedder.eval()
    stacks = (torch.from_numpy(np.stack(batch)) for batch in batches(crops, _BATCH_SIZE))
    embeddings = torch.cat([embedder.embed(stack.permute(0, 3, 1, 2)).cpu() for stack in stacks])
    first = dict(zip(rows, np.cumsum([0, *map(len, rows.values())])))
    ordered = embeddings.numpy()[[first[n] + rows[n][tuple(box)] for n, box in wanted]]
    names, count = np.array([scene.name for scene in split.scenes]), len(boxes)
    return Results(names, np.array(owners), boxes, np.ones(count), ordered[:count], ordered[count:])
