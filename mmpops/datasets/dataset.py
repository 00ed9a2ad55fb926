"""Records as an MMEngine dataset."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from mmengine.dataset import BaseDataset

from mmpops.datasets.readers import read_split
from mmpops.datasets.records import Split, identity_numbers
from mmpops.registry import DATASETS


@DATASETS.register_module()
class PersonSearchDataset(BaseDataset):
    """One item a scene, in the split's order.

    A training item has ``gt_bboxes``, ``gt_bboxes_labels`` and ``gt_instances_ids``: identities
    from 0, and -1 for unlabelled people. A test item has ``query_boxes`` if it holds queries, so
    that one pass over an image serves both its gallery entry and its queries.

    Args:
        data: A dataset's folder, or splits that are already read. Several splits are joined,
            and share no identity.
        test_mode: Read the test split.
        options: Of the layout's reader.
        sources: Splits that come before ``data``. Their items have ``in_source`` set.
        **kwargs: Of ``BaseDataset``, such as ``pipeline``.
    """

    METAINFO = dict(classes=('person',))

    def __init__(
        self,
        data: str | Sequence[Split],
        test_mode: bool = False,
        options: dict | None = None,
        sources: Sequence[Split] = (),
        **kwargs: Any,
    ) -> None:
        if isinstance(data, str):
            data = [read_split(data, 'test' if test_mode else 'train', **options or {})]
        self._splits, self._num_sources = [*sources, *data], len(sources)
        self.num_identities = sum(len(split.appearances) for split in self._splits)
        if classes := self._splits[0].classes:
            kwargs.setdefault('metainfo', dict(classes=tuple(classes)))
        super().__init__(test_mode=test_mode, **kwargs)

    def load_data_list(self) -> list[dict]:
        items: list[dict] = []
        for place, (split, numbers) in enumerate(zip(self._splits, identity_numbers(self._splits))):
            queries = defaultdict(list)
            for query in split.queries:
                queries[query.scene].append(query.box)
            for index, (scene, identities) in enumerate(zip(split.scenes, numbers)):
                item: dict[str, Any] = dict(img_id=len(items), img_path=str(scene.path))
                item['rotation'] = scene.rotation
                if not self.test_mode:
                    item['in_source'] = place < self._num_sources
                    item['gt_bboxes'] = scene.boxes.astype(np.float32)
                    item['gt_bboxes_labels'] = scene.box_classes
                    item['gt_instances_ids'] = identities
                elif index in queries:
                    item['query_boxes'] = np.array(queries[index], np.float32)
                items.append(item)
        return items
