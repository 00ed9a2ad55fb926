"""Draws the rankings of a test."""

from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from mmengine.visualization import Visualizer
from PIL import Image

from mmpops.datasets.records import Query, Split
from mmpops.evaluation.results import Results
from mmpops.evaluation.scoring import SCORE_THRESHOLD
from mmpops.evaluation.search import Context, Ranking, rankings
from mmpops.files import write_bytes
from mmpops.media.images import encoded, read_image
from mmpops.registry import VISUALIZERS
from mmpops.visualization.matches import BLUE, GREEN, RED, Panel, draw_panels


@VISUALIZERS.register_module()
class PersonSearchVisualizer(Visualizer):
    """MMEngine's visualizer, with pictures of a query and its matches.

    Args:
        top: Matches in a picture.
        max_queries: Pictures for a test set.
        **kwargs: Of ``Visualizer``.
    """

    def __init__(
        self, name: str = 'visualizer', top: int = 5, max_queries: int = 100, **kwargs: Any
    ) -> None:
        super().__init__(name, **kwargs)
        self.top, self.max_queries = top, max_queries

    def save_rankings(
        self, split: Split, results: Results, folder: Path, cbgm: Context = None
    ) -> None:
        """Write ``query_<number>.jpg`` for the first queries."""
        results = results.matched_to(split, SCORE_THRESHOLD)
        pairs = zip(split.queries, rankings(split, results, cbgm=cbgm))
        for number, pair in enumerate(islice(pairs, self.max_queries)):
            sheet = draw_ranking(split, results, *pair, self.top)
            write_bytes(folder / f'query_{number:04}.jpg', encoded(sheet, 'JPEG', 90))


def draw_ranking(
    split: Split, results: Results, query: Query, ranking: Ranking, top: int = 5
) -> Image.Image:
    """The query and its ``top`` matches, marked right or wrong."""
    panels = [Panel.of(read_image(split.scenes[query.scene].path), query.box, 'Query', BLUE)]
    candidates = np.flatnonzero(ranking.in_gallery)
    best = candidates[np.argsort(-ranking.similarities[candidates])[:top]]
    for rank, found in enumerate(best, 1):
        verdict, colour = ('right', GREEN) if found in ranking.hits else ('wrong', RED)
        caption = f'Match {rank}: similarity {ranking.similarities[found]:.2f}, {verdict}'
        pixels = read_image(split.scenes[results.image_index[found]].path)
        panels.append(Panel.of(pixels, results.boxes[found], caption, colour))
    return draw_panels(panels)
