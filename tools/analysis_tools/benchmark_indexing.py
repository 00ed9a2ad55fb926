"""Time indexing against the model's own share of it, on a dataset's test images and on video."""

import tempfile
import time
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np
from memory import peak_gib

from mmpops.cli.process import keep_freed_memory
from mmpops.datasets import read_split
from mmpops.media.images import read_image
from mmpops.search import PersonIndex
from mmpops.tables import markdown_table

FPS, CLIP_SECONDS = 30, 10


def write_clip(path: Path, images: list[Path], key_seconds: float) -> None:
    """1080p H.264 at 4 Mbit/s. The images follow each other, and the view drifts."""
    options = dict(preset='veryfast', g=str(round(key_seconds * FPS)), sc_threshold='0')
    with av.open(str(path), 'w') as file:
        stream: Any = file.add_stream('libx264', FPS, options=options)
        stream.width, stream.height, stream.bit_rate = 1920, 1080, 4_000_000
        for number in range(FPS * CLIP_SECONDS):
            large = cv2.resize(read_image(images[number // 4 % len(images)]), (1920, 1080))
            pixels: Any = np.roll(large, 2 * (number % 4), 1)
            file.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, 'bgr24')))
        file.mux(stream.encode())


def repeat_clip(clip: Path, path: Path, minutes: float) -> Path:
    with av.open(str(path), 'w') as file:
        for turn in range(max(1, round(60 * minutes / CLIP_SECONDS))):
            with av.open(str(clip)) as source:
                own: Any = source.streams.video[0]
                stream = file.streams[0] if turn else file.add_stream_from_template(own)
                shift = round(turn * CLIP_SECONDS / own.time_base)
                packets: list[Any] = [packet for packet in source.demux(own) if packet.size]
                for packet in packets:
                    packet.pts, packet.dts = packet.pts + shift, packet.dts + shift
                    packet.stream = stream
                    file.mux(packet)
    return path


def measure(index: PersonIndex, inputs: Any) -> list[str]:
    """Pictures, seconds, their ratio to the model's, and the peak memory early and at the end."""
    forward, times, peaks = index.model.find, [], []

    def timed(*args: Any, **kwargs: Any) -> Any:
        start = time.perf_counter()
        samples = forward(*args, **kwargs)
        times.append(time.perf_counter() - start)
        peaks.append(peak_gib())
        return samples

    index.model.find, start = timed, time.perf_counter()  # type: ignore[method-assign]
    pictures = index.add(inputs).pictures
    seconds, memory = time.perf_counter() - start, f'{peaks[len(peaks) // 10]:.2f}, {peaks[-1]:.2f}'
    del index.model.find
    return [str(pictures), f'{seconds:.1f}', f'{seconds / sum(times):.2f}', memory]


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument('model')
    parser.add_argument('data')
    parser.add_argument('--minutes', type=float, default=2, help='of each video')
    parser.add_argument('--key-seconds', type=float, nargs='+', default=[1, 2, 10])
    args = parser.parse_args()
    keep_freed_memory()
    images = [scene.path for scene in read_split(args.data, 'test').scenes]
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        index = PersonIndex(folder / 'index', args.model)
        index.model.find([read_image(images[0])])
        rows = [['Images', *measure(index, images)]]
        for gap in args.key_seconds:
            write_clip(folder / 'clip.mp4', images, gap)
            video = repeat_clip(folder / 'clip.mp4', folder / f'{gap}.mp4', args.minutes)
            rows.append([f'1080p, a key frame every {gap:g} s', *measure(index, video)])
    header = ['Input', 'Pictures', 'Seconds', "Times the model's", 'GiB after a tenth, at the end']
    print(markdown_table(header, rows))


if __name__ == '__main__':
    main()
