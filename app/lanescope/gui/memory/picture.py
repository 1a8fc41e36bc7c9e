"""The part of a picture that is in sight."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from lanescope.replay.address import Region
from lanescope.replay.contents import Contents
from lanescope.replay.pictures import pixels
from lanescope.replay.pictures.pixels import Pixels, Range
from lanescope.replay.pictures.raster import Raster
from lanescope.replay.whole import Version, version_at, whole_contents
from lanescope.trace.arrays import Bytes
from lanescope.trace.derived import derived
from lanescope.trace.model import Trace
from lanescope.trace.table import NONE


@dataclass(frozen=True)
class Sight:
    """Some rows and columns. With a step, each patch is shown as its mean."""

    raster: Raster
    rows: range
    columns: range
    channel: str = ""
    ends: Range | None = None  # by default its type's, or else its values'


@dataclass(frozen=True, eq=False)
class Picture:
    sight: Sight
    ends: Range
    pixels: Pixels  # every one in sight
    colours: NDArray[np.uint32]  # for each patch
    marks: Bytes  # the worst in each patch; 0 for none
    contents: Contents
    version: Version | None = None


def picture_of(sight: Sight, contents: Contents, ends: Range) -> Picture:
    rows, columns = (range(each.start, each.stop) for each in (sight.rows, sight.columns))
    seen = pixels.pixels_in(sight.raster, contents, rows, columns)
    down, across = sight.rows.step, sight.columns.step
    bitmap = pixels.bitmap(seen, ends, sight.channel).reduce((across, down)).convert("RGB")
    colours = np.frombuffer(bitmap.tobytes("raw", "BGRX"), np.uint32) | np.uint32(0xFF000000)
    marks = pixels.pooled(seen.marks(sight.channel), down, across)
    return Picture(sight, ends, seen, colours.reshape(marks.shape), marks, contents)


def picture_at(
    trace: Trace, region: Region, sight: Sight, step: int, last: Picture | None
) -> Picture:
    """The `last` picture, if that still holds. It may be worked out on any thread."""
    version = version_at(trace, region, step)
    ends = sight.ends or pixels.natural_range(sight.raster)
    if ends is None:  # as the command ends, so that colours keep still while it runs
        command = trace.steps.locate(step)[0]
        final = version_at(trace, region, step if command == NONE else trace.steps.last(command))
        ranges = (_own_range(trace, each, sight.raster, sight.channel) for each in (final, version))
        ends = next(filter(None, ranges), Range())
    is_same = last is not None and last.version == version
    if last and is_same and (last.sight, last.ends) == (sight, ends):
        return last
    contents = last.contents if last and is_same else whole_contents(trace, version)
    return replace(picture_of(sight, contents, ends), version=version)


@derived(keep=16)
def _own_range(trace: Trace, version: Version, raster: Raster, channel: str) -> Range | None:
    return pixels.own_range(pixels.pixels_in(raster, whole_contents(trace, version)), channel)
