"""Sends each test image to a domain, and resizes it for that domain."""

from collections.abc import Sequence

from mmcv import rescale_size
from mmdet.structures import DetDataSample, SampleList
from torch import Tensor
from torchvision.transforms.v2.functional import resize

from mmpops.errors import InputError
from mmpops.models.detectors.base import ContinualDetector

GENEROUS_SCALE = (1333, 800)


def choose_domains(
    model: ContinualDetector, images: Sequence[Tensor], samples: SampleList, scenes: Tensor | None
) -> list[int | None]:
    """Set ``domain`` and ``unfamiliar`` on the samples that pin none. Returns each one's index.

    Args:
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
    model: ContinualDetector,
    chosen: Sequence[int | None],
    images: Sequence[Tensor],
    samples: SampleList,
) -> list[Tensor]:
    """Each image at the scale of its ``chosen`` domain. Sets ``scale_factor`` on the samples."""
    scales = [None if index is None else model.domains[index].scale for index in chosen]
    return list(map(_resize, images, samples, scales))


def _resize(image: Tensor, sample: DetDataSample, scale: tuple[int, int] | None) -> Tensor:
    """Resize as mmcv's ``Resize`` does with ``keep_ratio``, unless a pipeline already has.

    A domain's scale suits the size of people in that domain. An unfamiliar image's people may
    be far smaller, so it is shrunk only if it is larger than ``GENEROUS_SCALE``.
    """
    if 'scale_factor' in sample:
        return image
    original = size = image.shape[2], image.shape[1]
    if scale is not None:
        size = rescale_size(original, scale)
    if sample.get('unfamiliar'):
        size = max(size, min(original, rescale_size(original, GENEROUS_SCALE)))
    width, height = (max(side, 1) for side in size)
    sample.set_metainfo(dict(scale_factor=(width / original[0], height / original[1])))
    return resize(image, [height, width], antialias=False)
