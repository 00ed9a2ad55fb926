"""The first and the last step of every pipeline."""

import hashlib

import numpy as np
import torch
from mmcv import transforms
from mmcv.transforms import BaseTransform
from mmdet.structures import DetDataSample
from mmdet.structures.bbox import BaseBoxes
from mmengine.structures import InstanceData

from mmpops.media.images import read_image
from mmpops.media.turning import turned
from mmpops.registry import TRANSFORMS


@TRANSFORMS.register_module()
class LoadImageFromFile(transforms.LoadImageFromFile):
    """mmcv's, but a local colour picture is read as indexing reads it, and is turned upright."""

    def transform(self, results: dict) -> dict | None:
        if self.color_type != 'color' or self.backend_args or self.file_client_args:
            return super().transform(results)
        pixels = turned(read_image(results['img_path']), results.get('rotation', 0))
        pixels = pixels.astype(np.float32) if self.to_float32 else pixels
        results.update(img=pixels, img_shape=pixels.shape[:2], ori_shape=pixels.shape[:2])
        return results


@TRANSFORMS.register_module()
class PackScene(BaseTransform):
    """mmdet's ``PackDetInputs``, with identities and query boxes.

    The image becomes a uint8 BGR tensor (3, H, W) that shares its memory. A training sample gets
    a ``view``, the digest of its pixels, under which the model caches frozen features.
    """

    META = ('img_id', 'img_path', 'ori_shape', 'img_shape', 'scale_factor', 'flip', 'in_source')

    def transform(self, results: dict) -> dict:
        sample = DetDataSample(metainfo={key: results[key] for key in self.META if key in results})
        pixels = np.ascontiguousarray(results['img'])
        if 'gt_bboxes' in results:
            sample.set_metainfo(dict(view=(pixels.shape, hashlib.sha1(pixels.data).digest())))
            boxes = results['gt_bboxes']
            sample.gt_instances = InstanceData(
                bboxes=boxes.tensor
                if isinstance(boxes, BaseBoxes)
                else torch.tensor(boxes).float(),
                labels=torch.from_numpy(results['gt_bboxes_labels']),
                person_ids=torch.from_numpy(results['gt_instances_ids']),
            )
        if 'query_boxes' in results:
            sample.query_boxes = torch.from_numpy(results['query_boxes'])
        return dict(inputs=torch.from_numpy(pixels).permute(2, 0, 1), data_samples=sample)
