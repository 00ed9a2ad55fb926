"""A query beside its best matches, each in its scene."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from mmpops.media.images import rescaled

BLUE, GREEN, RED, GREY = '#1f6feb', '#1a7f37', '#cf222e', '#6e7781'
_CAPTION, _GAP, _COLUMNS = 30, 8, 3


class Panel(NamedTuple):
    """A picture (H, W, 3) in BGR that is small enough to keep, with a box (4,) on it or none."""

    pixels: np.ndarray
    box: np.ndarray | None
    caption: str
    colour: str

    @classmethod
    def of(cls, pixels: np.ndarray, box: np.ndarray | None, caption: str, colour: str) -> 'Panel':
        """Fits a picture of any size into 640 x 480."""
        factor = min(640 / pixels.shape[1], 480 / pixels.shape[0], 3)
        return cls(rescaled(pixels, factor), None if box is None else box * factor, caption, colour)

    def image(self) -> Image.Image:
        image = Image.fromarray(self.pixels[..., ::-1])
        if self.box is not None:
            for colour, margin, width in (('white', 5, 6), (self.colour, 4, 4)):
                around = self.box + margin * np.array([-1, -1, 1, 1])
                ImageDraw.Draw(image).rectangle(around.tolist(), outline=colour, width=width)
        return image


def draw_panels(panels: Sequence[Panel]) -> Image.Image:
    """One sheet, three panels wide."""
    width, height = 640, max(len(panel.pixels) for panel in panels)
    step_x, step_y = width + _GAP, height + _CAPTION + _GAP
    columns, rows = min(len(panels), _COLUMNS), -(-len(panels) // _COLUMNS)
    sheet = Image.new('RGB', (columns * step_x + _GAP, rows * step_y + _GAP), 'white')
    for index, panel in enumerate(panels):
        tile = ImageOps.pad(panel.image(), (width, height), color='#eaeef2')
        tile = ImageOps.expand(tile, (0, _CAPTION, 0, 0), panel.colour)
        ImageDraw.Draw(tile).text((8, 5), panel.caption, 'white', ImageFont.load_default(17))
        sheet.paste(tile, (_GAP + index % _COLUMNS * step_x, _GAP + index // _COLUMNS * step_y))
    return sheet
