"""A raster's pixels as arrays, and the colours that they are seen in."""

import math
import re
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image as Bitmap

from lanescope.replay.contents import Contents, Status
from lanescope.replay.pictures.raster import Raster
from lanescope.trace.arrays import Bytes
from lanescope.trace.errors import InputError
from lanescope.trace.images import Encoding
from lanescope.trace.texels import channel_values, full_scale

OUTSIDE, NOT_FINITE = len(Status), len(Status) + 1
"""With a `Status`, what a pixel may be marked as: past the region's end; NaN or infinite."""


class Range(NamedTuple):
    """The values that the two ends of a scale of colours stand for."""

    low: float = 0
    high: float = 0

    def __str__(self) -> str:
        ends = (f"{end:.3g}" if isinstance(end, float) else str(end) for end in self)
        return " to ".join(dict.fromkeys(ends))


def read_range(text: str) -> Range:
    """Such as '0 to 255' or '-1,1'."""
    try:
        low, high = map(float, re.split(r"\s*(?:,|to|\s)\s*", text.strip().replace(" to ", ",")))
    except ValueError:
        low = high = math.nan
    if not -math.inf < low < high < math.inf:
        raise InputError(f"{text[:40]!r} is not a range: give a low and a high number, as in 0,255")
    return Range(
        *(int(end) if end.is_integer() and abs(end) < 1e15 else end for end in (low, high))
    )


@dataclass(frozen=True, eq=False)
class Pixels:
    """Both arrays are by row, column and stored number."""

    raster: Raster
    numbers: NDArray[Any]
    status: Bytes  # a `Status`, or OUTSIDE

    def planes(self) -> dict[str, NDArray[Any]]:
        """Each channel by its letter: as it is stored, or if packed, as a kernel reads it."""
        if (image := self.raster.image) and image.format.is_packed:
            form = image.format
            return {
                each.name if each.name in "rgba" else "v": channel_values(form, each, self.numbers)
                for each in form.channels
            }
        letters = enumerate(self.raster.channels)
        return {letter: self.numbers[..., at] for at, letter in letters if letter != "x"}

    def shown(self, channel: str) -> dict[str, NDArray[Any]]:
        """One channel, if it has that; else all but alpha, which buffers often leave as 0."""
        planes = self.planes()
        if channel in planes or len(planes) == 1:
            return {"v": planes.get(channel, next(iter(planes.values())))}
        planes.pop("a", None)
        return {"v": next(iter(planes.values()))} if len(planes) == 1 else planes

    def marks(self, channel: str = "") -> Bytes:
        """By row and column: the worst status among the numbers shown, or NOT_FINITE."""
        letters = self.raster.channels
        wanted = channel if len(channel) == 1 and channel in letters else "rgbv"
        marks = np.zeros(self.numbers.shape[:2], np.uint8)
        for at in [at for at, each in enumerate(letters) if each in wanted] or [0]:
            np.maximum(marks, self.status[..., at], out=marks)
        for plane in self.shown(channel).values():
            if plane.dtype.kind == "f" and not (finite := np.isfinite(plane)).all():
                marks[~finite & (marks == Status.KNOWN)] = NOT_FINITE
        return marks


def pixels_in(
    raster: Raster, contents: Contents, rows: range | None = None, columns: range | None = None
) -> Pixels:
    """From all of a region's bytes. It copies nothing that it need not."""
    rows, columns = rows or range(raster.height), columns or range(raster.width)
    size, start = raster.dtype.itemsize, raster.offset_of(columns.start, rows.start)
    end = raster.offset_of(columns.stop, rows.stop - 1)
    data, status = contents.data[start:end], contents.status[start:end]
    if missing := end - start - len(data):
        data, status = (
            np.pad(data, (0, missing)),
            np.pad(status, (0, missing), constant_values=OUTSIDE),
        )
    shape = len(rows), len(columns), len(raster.channels)
    strides = raster.pitch_bytes, raster.pixel_bytes, size
    worst: Bytes = np.ndarray(shape, np.uint8, status.data, 0, strides)
    if size > 1 and status.any():
        for byte in range(1, size):
            worst = np.maximum(worst, np.ndarray(shape, np.uint8, status.data, byte, strides))
    return Pixels(raster, np.ndarray(shape, raster.dtype, data.data, 0, strides), worst)


def natural_range(raster: Raster) -> Range | None:
    """That of bytes, and of normalised channels. Other numbers are shown over their own."""
    if image := raster.image:
        first = image.format.channels[0]
        if first.encoding in (Encoding.UNORM, Encoding.SRGB, Encoding.SNORM):
            most = 1 if image.format.is_packed else full_scale(first)
            return Range(-most if first.encoding is Encoding.SNORM else 0, most)
        if image.format.is_packed:
            return None
    return Range(0, 255) if raster.dtype == np.uint8 else None


def own_range(pixels: Pixels, channel: str = "") -> Range | None:
    """Of its finite values; None if it has none. Colours within 0 to 1 are taken to mean that."""
    known, planes = pixels.marks(channel) == Status.KNOWN, pixels.shown(channel).values()
    if not known.any():
        return None
    values = list(planes) if known.all() else [plane[known] for plane in planes]
    low, high = min(each.min() for each in values), max(each.max() for each in values)
    if len(planes) > 1 and low.dtype.kind == "f" and 0 <= low <= high <= 1:
        return Range(0, 1)
    return Range(low.item(), high.item())


def levels(plane: NDArray[Any], ends: Range) -> Bytes:
    """The range, spread over 0 to 255."""
    if plane.dtype == np.uint8 and ends == (0, 255):
        return plane
    if ends.low == ends.high:
        return np.where(plane > ends.high, 255, 128 * bool(ends.low)).astype(np.uint8)
    with np.errstate(all="ignore"):  # halves, since the difference of two floats may overflow
        shares = np.multiply(plane, 0.5, dtype=np.promote_types(plane.dtype, np.float32))
        shares -= ends.low / 2
        shares /= ends.high / 2 - ends.low / 2
        np.clip(shares, 0, 1, out=shares)
        shares *= 255
        shares += 0.5
        return np.asarray(shares, np.uint8)


def bitmap(pixels: Pixels, ends: Range, channel: str = "") -> Bitmap.Image:
    """Grey, or RGB."""
    planes = {
        letter: Bitmap.fromarray(levels(plane, ends))
        for letter, plane in pixels.shown(channel).items()
    }
    if "v" in planes:
        return planes["v"]
    black = Bitmap.new("L", pixels.numbers.shape[1::-1])
    return Bitmap.merge("RGB", [planes.get(letter, black) for letter in "rgb"])


def pooled(layer: NDArray[Any], down: int, across: int) -> NDArray[Any]:
    """The greatest in each patch, so that one odd pixel still shows."""
    for axis, every in ((0, down), (1, across)):
        layer = np.moveaxis(layer, axis, 0)
        peaks = layer[::every].copy()
        for first in range(1, min(every, len(layer))):
            others = layer[first::every]
            np.maximum(peaks[: len(others)], others, out=peaks[: len(others)])
        layer = np.moveaxis(peaks, 0, axis)
    return layer
