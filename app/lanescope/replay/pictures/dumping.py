"""A buffer or an image at a step, as an array or a PNG."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image as Bitmap

from lanescope.replay.contents import Contents, Status
from lanescope.replay.pictures import pixels
from lanescope.replay.pictures.detecting import images_in, raster_of
from lanescope.replay.pictures.pixels import Pixels, Range
from lanescope.replay.pictures.raster import Overrides, Raster, raster_of_image
from lanescope.replay.regions import Layout, find_layout
from lanescope.replay.whole import version_at, whole_contents
from lanescope.trace.errors import InputError
from lanescope.trace.model import Trace
from lanescope.trace.output import replacing
from lanescope.trace.table import NONE

Masked = np.ma.MaskedArray[Any, Any]
SUFFIXES = (".npy", ".png")


@dataclass(frozen=True, eq=False)
class Dump:
    name: str
    array: Masked  # masked, and 0, where it is unwritten or was not captured
    unwritten: int  # these two count numbers
    unknown: int
    pixels: Pixels | None  # None if it has no rows; of an image, one slice

    def save(self, path: Path, ends: Range | None = None) -> None:
        check_suffix(path)
        picture = self._bitmap(ends) if path.suffix.lower() == ".png" else None
        with replacing(path) as stream:
            if picture:
                picture.save(stream, "PNG")
            else:
                np.save(stream, self.array.data)

    def range(self) -> Range:
        """The values that a PNG has as 0 and 255, unless others are given."""
        assert self.pixels is not None
        return pixels.natural_range(self.pixels.raster) or pixels.own_range(self.pixels) or Range()

    def _bitmap(self, ends: Range | None) -> Bitmap.Image:
        if self.pixels is None:
            raise InputError(
                f"nothing in the trace says how long the rows of {self.name} are: give a width"
            )
        picture, planes = pixels.bitmap(self.pixels, ends or self.range()), self.pixels.planes()
        if "a" in planes and len(planes) > 1:
            alpha = pixels.natural_range(self.pixels.raster) or self.range()
            alpha = Range(0, 1) if planes["a"].dtype.kind == "f" else alpha
            picture.putalpha(Bitmap.fromarray(pixels.levels(planes["a"], alpha)))
        return picture


def check_suffix(path: Path) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"{path} must end in {' or '.join(SUFFIXES)}")


def dump_of(
    trace: Trace,
    name: str,
    step: int | None = None,
    overrides: Overrides = Overrides(),  # noqa: B008
    *,
    flat: bool = False,
    group: int = 0,
    slice_: int | None = None,
    level: int = 0,
) -> Dump:
    """The array has a declared shape; or is by slice, row, column and channel, as far as it has
    those; or else is `flat`. A parameter's name is first sought in the command of that step."""
    layout = find_layout(trace, name, group, step)
    contents = whole_contents(trace, version_at(trace, layout.region, step))
    own = [(layout.image, layout.start_bytes)] if layout.image else images_in(trace, layout.region)
    placed = own[0] if own and not flat and overrides == Overrides() else None
    if not placed and (slice_ or level):
        raise InputError(f"{name} is not seen as an image, so it has no slices or levels")
    if placed:
        image, raster = placed[0], raster_of_image(*placed, slice_ or 0, level)
        has_slices = slice_ is None and len(image.extent) == 3
        planes = range(image.level(level)[1].slices) if has_slices else [slice_ or 0]
        parts = [_zeroed(raster_of_image(*placed, each, level), contents) for each in planes]
        shape = (len(parts),) * has_slices + _shape(raster)[len(image.extent) == 1 :]
        return _dump(name, parts, shape, parts[0])
    command = NONE if step is None else trace.steps.locate(step)[0]
    found = raster_of(trace, layout.region, command)
    dtype = np.dtype(overrides.dtype or (found.dtype if found else layout.dtype))
    if found and layout.start_bytes > found.start_bytes:  # the parameter points into its buffer
        found = replace(found, start_bytes=layout.start_bytes).whole(layout.size_bytes)
    given = None if flat else overrides.applied(found, dtype, layout.size_bytes)
    picture = _zeroed(given, contents) if given else None
    is_asked = overrides != Overrides(overrides.dtype)
    if picture and (is_asked or not (layout.shape or picture.status.max() == pixels.OUTSIDE)):
        return _dump(name, [picture], _shape(picture.raster), picture)
    row = _as_one_row(layout, replace(overrides, dtype=dtype.name), name)
    is_declared = layout.shape and dtype == layout.dtype and not (flat or is_asked)
    shape = layout.shape if is_declared else _shape(row)[1:]
    return _dump(name, [_zeroed(row, contents)], shape, picture)


def _as_one_row(layout: Layout, overrides: Overrides, name: str) -> Raster:
    start = layout.start_bytes if overrides.start_bytes is None else overrides.start_bytes
    row = Raster(np.dtype(overrides.dtype), overrides.channels or "v", 1, 1, 1, start)
    if (width := (layout.size_bytes - start) // row.pixel_bytes) < 1:
        raise InputError(f"{name} has no whole {row.format_text} from byte {start:,} on")
    return replace(row, width=width, pitch_bytes=width * row.pixel_bytes)


def _shape(raster: Raster) -> tuple[int, ...]:
    channels = len(raster.channels)
    return (raster.height, raster.width, channels)[: 2 + (channels > 1)]


def _zeroed(raster: Raster, contents: Contents) -> Pixels:
    found = pixels.pixels_in(raster, contents)
    numbers = np.where(found.status == Status.KNOWN, found.numbers, raster.dtype.type(0))
    return replace(found, numbers=numbers)


def _dump(name: str, parts: list[Pixels], shape: tuple[int, ...], picture: Pixels | None) -> Dump:
    numbers = np.stack([each.numbers for each in parts]).reshape(shape)
    status = np.stack([each.status for each in parts]).reshape(shape)
    unwritten, unknown = (
        int((status == each).sum()) for each in (Status.UNDEFINED, Status.UNKNOWN)
    )
    if unknown and unknown + unwritten == status.size:
        raise InputError(f"the trace does not hold what is in {name} then: record with --capture")
    return Dump(name, np.ma.masked_array(numbers, status != 0), unwritten, unknown, picture)
