"""Finds everything that is wrong with a split, at once."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import repeat

import numpy as np
from PIL import Image

from mmpops.datasets.records import Scene, Split
from mmpops.media.images import image_size


def find_problems(split: Split, keep_frames: bool = True) -> list[str]:
    """All faults of the annotations and the images, each with its file and record.

    Frames of video are decoded. With ``keep_frames`` they are saved too, for the work that follows.
    """
    problems = annotation_problems(split)
    absent = {folder for folder in {s.folder for s in split.scenes} if not folder.is_dir()}
    problems += [f'{folder}: the folder of images does not exist' for folder in sorted(absent)]
    scenes = [scene for scene in split.scenes if scene.folder not in absent]
    with ThreadPoolExecutor() as pool:
        for scene, found in zip(scenes, pool.map(_image_problems, scenes, repeat(keep_frames))):
            problems += [f'{split.source}: {scene.name}: {problem}' for problem in found]
    return problems


def problems_for_training(split: Split, needs_boxes: bool, takes_crops: bool = False) -> list[str]:
    """Those of :func:`find_problems`, and that there is nothing to learn from."""
    if split.boxes_given and not takes_crops:
        return [
            f'{split.source} holds crops of single people, not scenes, and this model learns from '
            'whole pictures. Crops can train an embedder: see configs/embedder'
        ]
    problems = find_problems(split)
    if needs_boxes and not split.num_boxes:
        problems.append(f'{split.source} has no boxes to train on')
    elif not split.scenes:
        problems.append(f'{split.source} has no images to train on')
    return problems


def annotation_problems(split: Split) -> list[str]:
    """The faults that show without opening an image."""
    names = Counter(scene.name for scene in split.scenes)
    problems = [f'{name}: is listed {count} times' for name, count in names.items() if count > 1]
    boxes = np.concatenate([np.zeros((0, 4)), *(scene.boxes for scene in split.scenes)])
    owners = np.repeat(np.arange(len(split.scenes)), [len(s.boxes) for s in split.scenes])
    for row in np.flatnonzero(_is_empty(boxes)):
        problems.append(f'{split.scenes[owners[row]].name}: {_describe(boxes[row])} is empty')
    for number, query in enumerate(split.queries):
        subject = f'query {number} in {split.scenes[query.scene].name}'
        if not len(query.targets):
            problems.append(f'{subject}: has no match in its gallery')
        if _is_empty(query.box):
            problems.append(f'{subject}: {_describe(query.box)} is empty')
    return split.problems + [f'{split.source}: {problem}' for problem in problems]


def _is_empty(boxes: np.ndarray) -> np.ndarray:
    return ~(np.isfinite(boxes).all(-1) & (boxes[..., 2:] > boxes[..., :2]).all(-1))


def _describe(box: np.ndarray) -> str:
    x, y, right, bottom = box
    return f'the box [{x:g}, {y:g}, {right - x:g}, {bottom - y:g}]'


def _true_size(scene: Scene, keep_frames: bool) -> tuple[int, int]:
    if scene.frame:
        return scene.frame.store.size(scene.frame.number, keep_frames)
    if not scene.path.is_file():
        raise FileNotFoundError
    return image_size(scene.path)


def _image_problems(scene: Scene, keep_frames: bool) -> list[str]:
    try:
        size = _true_size(scene, keep_frames)
    except FileNotFoundError:
        return [f'the image is missing from {scene.folder}']
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        return [f'the image is unreadable: {error}']
    if scene.size not in (None, size):
        return ['the image is {} x {}, but is annotated as {} x {}'.format(*size, *scene.size)]
    outside = ((scene.boxes[:, :2] >= size) | (scene.boxes[:, 2:] <= 0)).any(1)
    outside &= ~_is_empty(scene.boxes)
    return [f'{_describe(box)} lies outside the image' for box in scene.boxes[outside]]
