"""Sends each test image to a domain, and resizes it for that domain."""

from collections.abc import Sequence
from typing import Any

from mmcv import rescale_size
from mmdet.structures import SampleList
from torch import Tensor
from torchvision.transforms.v2.functional import resize

from mmpops.errors import InputError

GENEROUS_SCALE = (1333, 800)
SCENES_A_CAMERA = 32


def route_together(model: Any, scenes: Tensor) -> dict[str, Any]:
    """The ``domain`` of one camera's scene features (B, C), and whether most are ``unfamiliar``."""
    domain = model.domains[int(model.route(scenes).sum(0).argmax())]
    flags = [model.router.is_unfamiliar(scene, domain.signature) for scene in scenes]
    return dict(domain=domain.name, unfamiliar=2 * sum(flags) > len(flags))


def choose_domains(
    model: Any, images: Sequence[Tensor], samples: SampleList, scenes: Tensor | None
) -> list[int | None]:
    """Set ``domain`` and ``unfamiliar`` on the samples that pin none. Returns each one's index.

    Args:
        model: A ``ContinualDetector``.
        images: As they are to be routed.
        samples: One an image.
        scenes: The images' features, if they are at hand.
    """
    names = model.domain_names
    if not names:
        return [None] * len(images)
    unpinned = [index for index, sample in enumerate(samples) if sample.get('domain') is None]
    if unpinned and model.router:
        scenes = (
            model.describe([images[i] for i in unpinned]) if scenes is None else scenes[unpinned]
        )
        for index, scene, winner in zip(unpinned, scenes, model.route(scenes).argmax(1).tolist()):
            unfamiliar = model.router.is_unfamiliar(scene, model.domains[winner].signature)
            samples[index].set_metainfo(dict(domain=names[winner], unfamiliar=unfamiliar))
    else:
        for index in unpinned:
            samples[index].set_metainfo(dict(domain=names[-1]))
    if unknown := {sample.domain for sample in samples} - set(names):
        raise InputError(f'no domain named {unknown.pop()}; the model has {", ".join(names)}')
    return [names.index(sample.domain) for sample in samples]


def resize_for(
    model: Any, chosen: Sequence[int | None], images: Sequence[Tensor], samples: SampleList
) -> list[Tensor]:
    """Each image at the scale of its ``chosen`` domain. Sets ``scale_factor`` on the samples."""
    scales = [None if index is None else model.domains[index].scale for index in chosen]
    return list(map(_resize, images, samples, scales))


def input_size(
    original: tuple[int, int], scale: tuple[int, int] | None, unfamiliar: bool
) -> tuple[int, int]:
    """The width and height that mmcv's ``Resize`` gives with ``keep_ratio``.

    A domain's scale suits the size of people in that domain. An unfamiliar image's people may
    be far smaller, so it is shrunk only if it is larger than ``GENEROUS_SCALE``.
    """
    size = original if scale is None else rescale_size(original, scale)
    if unfamiliar:
        size = max(size, min(original, rescale_size(original, GENEROUS_SCALE)))
    return max(size[0], 1), max(size[1], 1)


def _resize(image: Tensor, sample: Any, scale: tuple[int, int] | None) -> Tensor:
    """Unless a pipeline already has."""
    if 'scale_factor' in sample:
        return image
    original = image.shape[2], image.shape[1]
    width, height = input_size(original, scale, sample.get('unfamiliar'))
    sample.set_metainfo(dict(scale_factor=(width / original[0], height / original[1])))
    return resize(image, [height, width], antialias=False)
