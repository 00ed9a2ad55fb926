"""A decoded video frame as a player shows it."""

from typing import NamedTuple

import numpy as np
from av import VideoFrame, VideoStream

from mmpops.media.images import check_pixels
from mmpops.media.tones import HLG, PQ, to_eight_bits, to_standard_range


class Display(NamedTuple):
    """What a stream asks of a player.

    Attributes:
        pixel_width: Relative to a pixel's height.
        transfer: Of light to codes, as ITU-T H.273 numbers it.
        transposed: Rows become columns. This comes before ``steps``.
        steps: Along rows and columns: 1, or -1 to mirror.
    """

    pixel_width: float
    transfer: int
    transposed: bool
    steps: tuple[int, int]

    @classmethod
    def of(cls, stream: VideoStream, first: VideoFrame) -> 'Display':
        stored = first.side_data.get('DISPLAYMATRIX')
        matrix = np.frombuffer(bytes(stored), np.int32).reshape(3, 3) if stored else np.eye(3)
        (a, b), (c, d) = matrix[:2, :2].tolist()  # x becomes ax + cy, and y becomes bx + dy
        transposed = abs(b) > abs(a)
        down, across = (-1 if value < 0 else 1 for value in ((b, c) if transposed else (d, a)))
        width = float(stream.sample_aspect_ratio or 1)
        return cls(width, stream.codec_context.color_trc, transposed, (down, across))

    def pixels(self, frame: VideoFrame) -> np.ndarray:
        """(H, W, 3) uint8 BGR."""
        width = max(1, round(frame.width * self.pixel_width))
        check_pixels(width, frame.height)

        def converted(layout: str) -> np.ndarray:
            return frame.to_ndarray(format=layout, width=width, height=frame.height)

        channels = frame.format.components
        if self.transfer in (PQ, HLG):
            pixels = to_standard_range(converted('rgb48le'), self.transfer)
        elif len(channels) == 1 and channels[0].bits > 8:
            pixels = to_eight_bits(converted('gray16le'))[..., None].repeat(3, 2)
        else:
            pixels = converted('bgr24')
        pixels = pixels.swapaxes(0, 1) if self.transposed else pixels
        return np.ascontiguousarray(pixels[:: self.steps[0], :: self.steps[1]])
