"""A query beside its best matches, each in its scene."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from mmpops.media.images import cut_out, rescaled

BLUE, GREEN, AMBER, RED, GREY = '#1f6feb', '#1a7f37', '#9a6700', '#cf222e', '#6e7781'
_BACKGROUND = '#eaeef2'
_CAPTION, _GAP, _COLUMNS, _CLOSE_UP = 30, 8, 3, (120, 240)


class Panel(NamedTuple):
    """A picture (H, W, 3) in BGR that is small enough to keep, with a box (4,) on it or none.

    ``close_up`` is the person, cut out before the picture was made small.
    """

    pixels: np.ndarray
    box: np.ndarray | None
    caption: str
    colour: str
    close_up: Image.Image | None = None

    @classmethod
    def of(cls, pixels: np.ndarray, box: np.ndarray | None, caption: str, colour: str) -> 'Panel':
        """Fits a picture of any size into 640 x 480."""
        factor = min(640 / pixels.shape[1], 480 / pixels.shape[0], 3)
        if box is None:
            return cls(rescaled(pixels, factor), None, caption, colour)
        person = Image.fromarray(cut_out(pixels, box)[..., ::-1])
        close_up = ImageOps.pad(person, _CLOSE_UP, color=_BACKGROUND)
        return cls(rescaled(pixels, factor), box * factor, caption, colour, close_up)

    def image(self) -> Image.Image:
        image = Image.fromarray(self.pixels[..., ::-1])
        if self.box is not None:
            for colour, margin, width in (('white', 5, 6), (self.colour, 4, 4)):
                around = self.box + margin * np.array([-1, -1, 1, 1])
                ImageDraw.Draw(image).rectangle(around.tolist(), outline=colour, width=width)
        return image


def draw_panels(panels: Sequence[Panel]) -> Image.Image:
    """One sheet, three panels wide."""
    width, height = 640 + _CLOSE_UP[0], max(_CLOSE_UP[1], *(len(p.pixels) for p in panels))
    step_x, step_y = width + _GAP, height + _CAPTION + _GAP
    columns, rows = min(len(panels), _COLUMNS), -(-len(panels) // _COLUMNS)
    sheet = Image.new('RGB', (columns * step_x + _GAP, rows * step_y + _GAP), 'white')
    for index, panel in enumerate(panels):
        tile = ImageOps.pad(panel.image(), (640, height), color=_BACKGROUND)
        tile = ImageOps.expand(tile, (_CLOSE_UP[0], 0, 0, 0), _BACKGROUND)
        if panel.close_up:
            tile.paste(panel.close_up, (0, (height - _CLOSE_UP[1]) // 2))
        tile = ImageOps.expand(tile, (0, _CAPTION, 0, 0), panel.colour)
        ImageDraw.Draw(tile).text((8, 5), panel.caption, 'white', ImageFont.load_default(17))
        sheet.paste(tile, (_GAP + index % _COLUMNS * step_x, _GAP + index // _COLUMNS * step_y))
    return sheet


def draw_numbered(pixels: np.ndarray, boxes: np.ndarray) -> Image.Image:
    """A picture (H, W, 3) at 1280 pixels, with a number from 1 on each of its boxes (n, 4)."""
    factor = 1280 / max(pixels.shape)
    image = Image.fromarray(rescaled(pixels, factor)[..., ::-1])
    pen, font = ImageDraw.Draw(image), ImageFont.load_default(20)
    for number, box in enumerate((boxes * factor).tolist(), 1):
        pen.rectangle(box, outline=BLUE, width=3)
        pen.text(box[:2], str(number), 'white', font, stroke_width=3, stroke_fill=BLUE)
    return image
