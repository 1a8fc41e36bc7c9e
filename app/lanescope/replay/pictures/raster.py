"""How some bytes are rows of pixels, and what a user may set about that."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lanescope.trace.errors import InputError
from lanescope.trace.images import Image
from lanescope.wording.units import counted

CHANNELS = {"grey": "v", "rg": "rg", "rgb": "rgb", "bgr": "bgr", "rgba": "rgba", "bgra": "bgra"}
"""By the name that a user gives, a letter for each number of a pixel."""
USUAL_CHANNELS = {1: "v", 2: "rg", 3: "rgb", 4: "rgba"}
_LEAST_PICTURE = 128  # pixels each way. A smaller array of plain numbers is a table.


@dataclass(frozen=True)
class Raster:
    """A buffer's rows, or one slice of one level of an image. The last row may be cut short."""

    dtype: np.dtype[Any]
    channels: str  # a letter for each number of a pixel; v is a plain value, and x is unused
    width: int
    height: int
    pitch_bytes: int
    start_bytes: int = 0
    image: Image | None = None
    part: str = ""  # of the image, such as ", slice 2 of 4"

    @property
    def pixel_bytes(self) -> int:
        return len(self.channels) * self.dtype.itemsize

    @property
    def looks_like_picture(self) -> bool:
        is_large = min(self.width, self.height) >= _LEAST_PICTURE
        return bool(self.image) or len(self.channels) > 1 or self.dtype.itemsize == 1 or is_large

    @property
    def format_text(self) -> str:
        if self.image:
            return f"{self.image.order} {self.image.type}"
        return f"{self.channels.upper()} {self.dtype}".removeprefix("V ")

    def offset_of(self, x: int, y: int) -> int:
        return self.start_bytes + y * self.pitch_bytes + x * self.pixel_bytes

    def place_of(self, offset_bytes: int) -> tuple[int, int]:
        """The x and y of a byte, which may be outside the picture."""
        y, rest = divmod(offset_bytes - self.start_bytes, self.pitch_bytes)
        return rest // self.pixel_bytes, y

    def holds(self, offset_bytes: int) -> bool:
        x, y = self.place_of(offset_bytes)
        return x < self.width and 0 <= y < self.height

    def whole(self, size_bytes: int) -> "Raster":
        """With its padding, and every row that a buffer of this size has."""
        height = max(-(-(size_bytes - self.start_bytes) // self.pitch_bytes), 1)
        return replace(self, width=self.pitch_bytes // self.pixel_bytes, height=height)


def raster_of_image(image: Image, start_bytes: int, slice_: int = 0, level: int = 0) -> Raster:
    """The layers of an array of rows are its rows."""
    if not 0 <= level < image.levels:
        raise InputError(f"there is no level {level}: it has {counted(image.levels, 'mip level')}")
    start, own = image.level(level)
    is_row = own.kind.dimensions == 1
    if not 0 <= slice_ < (slices := 1 if is_row else own.slices):
        raise InputError(f"there is no slice {slice_}: it has {counted(slices, 'slice')}")
    form = own.format
    names = {each.number: each.name if each.name in "rgba" else "v" for each in form.channels}
    letters = "v" if form.is_packed else "".join(names.get(n, "x") for n in range(form.numbers))
    rows = (own.layers, own.slice_pitch_bytes) if is_row else (own.height, own.row_pitch_bytes)
    start += start_bytes + slice_ * own.slice_pitch_bytes
    part = f", slice {slice_} of {slices}" * (slices > 1) + f", level {level}" * (image.levels > 1)
    return Raster(form.dtype, letters, own.width, *rows, start, image, part)


@dataclass(frozen=True)
class Overrides:
    """What the user has set. All else stays as it was found."""

    dtype: str | None = None
    channels: str | None = None  # a value of `CHANNELS`
    width: int | None = None
    height: int | None = None
    pitch_bytes: int | None = None
    start_bytes: int | None = None

    def applied(self, found: Raster | None, dtype: np.dtype[Any], size_bytes: int) -> Raster | None:
        """None if nothing says how long a row is. Raises InputError if it does not fit."""
        if self == Overrides():
            return found
        dtype = np.dtype(self.dtype or (found.dtype if found else dtype))
        keeps_channels = found and not found.image and dtype == found.dtype
        channels = self.channels or (found.channels if found and keeps_channels else "v")
        pixel = len(channels) * dtype.itemsize
        pitch = self.pitch_bytes or (self.width or 0) * pixel or (found and found.pitch_bytes)
        if not pitch:
            return None
        start = self.start_bytes
        if start is None:
            start = found.start_bytes if found else 0
        raster = Raster(dtype, channels, 1, 1, pitch, start).whole(size_bytes)
        if found and (pitch, start) == (found.pitch_bytes, found.start_bytes):
            width = found.width * found.pixel_bytes // pixel
            raster = replace(raster, width=width, height=found.height)
        raster = replace(
            raster, width=self.width or raster.width, height=self.height or raster.height
        )
        _check(raster, size_bytes)
        return raster


def _check(raster: Raster, size_bytes: int) -> None:
    size, row = raster.dtype.itemsize, max(raster.width, 1) * raster.pixel_bytes
    for name, count in (("a pitch", raster.pitch_bytes), ("an offset", raster.start_bytes)):
        if count < 0 or count % size:
            raise InputError(f"{name} of {count:,} bytes is no whole number of {raster.dtype}")
    if row > raster.pitch_bytes or raster.width < 1:
        raise InputError(f"a row of {row:,} bytes does not fit a pitch of {raster.pitch_bytes:,}")
    if raster.start_bytes + row > size_bytes:
        raise InputError(
            f"a row of {row:,} bytes at offset {raster.start_bytes:,} goes past the end, "
            f"at {size_bytes:,}"
        )
    if not 1 <= raster.height <= (most := raster.whole(size_bytes).height):
        raise InputError(f"it has {counted(most, 'row')} of that pitch, not {raster.height:,}")
