"""Writes frames as an animated GIF, with one palette for them all."""

import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lanescope.trace.output import replacing
from lanescope.trace.progress import Progress

_COLOURS = 255  # the last index is left for pixels that a frame does not change
_RGB = 0xFFFFFF


class Still(NamedTuple):
    size: tuple[int, int]
    pixels: bytes  # RGBX, deflated: hundreds are kept

    def colours(self) -> NDArray[np.uint32]:
        """Each pixel as one number, with red in its lowest byte."""
        rgbx: NDArray[np.uint32] = np.frombuffer(zlib.decompress(self.pixels), "<u4")
        return rgbx & np.uint32(_RGB)


def write_gif(stills: list[Still], rate_hz: float, path: Path, progress: Progress) -> None:
    from PIL import Image

    counts = np.zeros(_RGB + 1, np.uint32)
    for number, still in enumerate(stills):
        progress(number / len(stills) / 2)
        colours, pixels = np.unique(still.colours(), return_counts=True)
        counts[colours] = np.maximum(counts[colours], pixels)
    palette, index_of = _palette(counts)

    def frames() -> Iterator[Image.Image]:
        for number, still in enumerate(stills):
            progress((1 + number / len(stills)) / 2)
            image = Image.frombytes("P", still.size, index_of[still.colours()].tobytes())
            image.putpalette(palette)
            yield image.crop((0, 0, *stills[0].size))

    rest = frames()
    with replacing(path) as stream:
        options = {"append_images": rest, "duration": round(1000 / rate_hz), "loop": 0}
        next(rest).save(stream, "GIF", save_all=True, **options)


def _palette(counts: NDArray[np.uint32]) -> tuple[bytes, NDArray[np.uint8]]:
    """A palette's RGB bytes, and for each colour, the index of its nearest entry.

    It takes in turn the colour whose pixels are furthest off in all, so flat areas come out exact.
    Pillow's quantisers tint them.
    """
    used = np.flatnonzero(counts)
    rgb, pixels = np.stack([used & 255, used >> 8 & 255, used >> 16]), counts[used]
    error = np.full(len(used), 3 * 256**2)
    palette, index_of = bytearray(), np.zeros(len(counts), np.uint8)
    for index in range(min(_COLOURS, len(used))):
        chosen = rgb[:, np.argmax(error * pixels)]
        distance = ((rgb - chosen[:, None]) ** 2).sum(axis=0)
        index_of[used[distance < error]] = index
        error = np.minimum(error, distance)
        palette.extend(chosen.tolist())
    return bytes(palette), index_of
