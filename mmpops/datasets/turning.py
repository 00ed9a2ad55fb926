"""A split from a camera that hangs sideways or upside down, turned upright."""

from dataclasses import replace

import numpy as np

from mmpops.datasets.records import Scene, Split
from mmpops.media.images import image_size, read_image
from mmpops.media.turning import check_rotation, turned, turned_boxes, turned_size


def size_of(scene: Scene) -> tuple[int, int]:
    return scene.size or turned_size(image_size(scene.path), scene.rotation)


def read_scene(scene: Scene) -> np.ndarray:
    """(H, W, 3) uint8 BGR."""
    return turned(read_image(scene.path), scene.rotation)


def turned_split(split: Split, degrees: int) -> Split:
    """With its pictures and all of its boxes turned clockwise."""
    check_rotation(degrees)
    if not degrees:
        return split
    sizes = list(map(size_of, split.scenes))
    scenes = [
        replace(
            scene,
            boxes=turned_boxes(scene.boxes, size, degrees),
            size=turned_size(size, degrees),
            rotation=degrees,
        )
        for scene, size in zip(split.scenes, sizes)
    ]
    table = np.array(sizes)
    queries = [
        replace(
            query,
            box=turned_boxes(query.box, sizes[query.scene], degrees),
            target_boxes=turned_boxes(query.target_boxes, table[query.targets].T, degrees),
        )
        for query in split.queries
    ]
    return replace(split, scenes=scenes, queries=queries)
