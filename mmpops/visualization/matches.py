"""A query beside its best matches, each in its scene."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from mmpops.datasets.records import Query, Split
from mmpops.evaluation.results import Results
from mmpops.evaluation.search import Ranking

BLUE, GREEN, RED = '#1f6feb', '#1a9641', '#d7191c'
_WIDTH, _CAPTION, _GAP, _COLUMNS = 448, 30, 8, 3


class Panel(NamedTuple):
    scene: Path
    box: np.ndarray
    caption: str
    colour: str


def draw_ranking(
    split: Split, results: Results, query: Query, ranking: Ranking, top: int = 5
) -> Image.Image:
    """The query and its ``top`` matches, marked right or wrong."""
    panels = [Panel(split.scenes[query.scene].path, query.box, 'Query', BLUE)]
    candidates = np.flatnonzero(ranking.in_gallery)
    best = candidates[np.argsort(-ranking.similarities[candidates])[:top]]
    for rank, found in enumerate(best, 1):
        verdict, colour = ('right', GREEN) if found in ranking.hits else ('wrong', RED)
        caption = f'Match {rank}: similarity {ranking.similarities[found]:.2f}, {verdict}'
        scene = split.scenes[results.image_index[found]]
        panels.append(Panel(scene.path, results.boxes[found], caption, colour))
    return draw_panels(panels)


def draw_panels(panels: Sequence[Panel]) -> Image.Image:
    tiles = [_tile(panel) for panel in panels]
    step_x, step_y = _WIDTH + _GAP, max(tile.height for tile in tiles) + _GAP
    columns, rows = min(len(tiles), _COLUMNS), -(-len(tiles) // _COLUMNS)
    sheet = Image.new('RGB', (columns * step_x + _GAP, rows * step_y + _GAP), 'white')
    for index, tile in enumerate(tiles):
        sheet.paste(tile, (_GAP + index % _COLUMNS * step_x, _GAP + index // _COLUMNS * step_y))
    return sheet


def _tile(panel: Panel) -> Image.Image:
    with Image.open(panel.scene) as file:
        scene = ImageOps.exif_transpose(file).convert('RGB')
    scale = _WIDTH / scene.width
    scene = scene.resize((_WIDTH, round(scene.height * scale)))
    ImageDraw.Draw(scene).rectangle((panel.box * scale).tolist(), outline=panel.colour, width=4)
    tile = ImageOps.expand(scene, (0, _CAPTION, 0, 0), panel.colour)
    ImageDraw.Draw(tile).text((8, 5), panel.caption, 'white', ImageFont.load_default(17))
    return tile
