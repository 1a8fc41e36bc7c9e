"""A region's raster: an image's own, a declared shape, or else what kernels' addresses show."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from lanescope.replay.address import Region, region_of
from lanescope.replay.indexes.buffer_accesses import BufferAccessKind, buffer_accesses_of
from lanescope.replay.pictures.addressing import Addressing, Walk, addressing_of, preference
from lanescope.replay.pictures.raster import USUAL_CHANNELS, Raster, raster_of_image
from lanescope.replay.pictures.sampling import needs_compiler
from lanescope.replay.regions import Layout, layout_of
from lanescope.trace.derived import derived
from lanescope.trace.images import Image
from lanescope.trace.lanes import Space
from lanescope.trace.model import Trace
from lanescope.trace.table import NONE

_MOST_LAUNCHES = 4  # that are asked about one buffer
_THINNEST = 64  # Rows that make a thinner picture than 1 to this are blocks of work.


def raster_of(
    trace: Trace, region: Region, command: int = NONE, *, may_compile: bool = True
) -> Raster | None:
    """As it is around a command, since a buffer may be used again for another picture; by default
    at the end. It may run a few work-groups of a few launches."""
    layout = layout_of(trace, region)
    if placed := images_in(trace, region):
        return raster_of_image(*placed[0])
    if len(layout.shape) > 1:
        return _declared(layout)
    if layout.space == Space.LOCAL:
        return None
    return _worked_out(trace, region, _launches(trace, region, command, may_compile), may_compile)


def images_in(trace: Trace, region: Region) -> list[tuple[Image, int]]:
    """Each with the byte at which it starts. Several may lie over one buffer."""
    return list(_images(trace).get(region, ()))


@derived()
def _images(trace: Trace) -> dict[Region, dict[tuple[Image, int], None]]:
    found: dict[Region, dict[tuple[Image, int], None]] = defaultdict(dict)
    for made in trace.images:
        found[Region(made.buffer)][made.image, made.offset_bytes] = None
    for dispatch in trace.dispatches:
        for each in dispatch.arguments:
            if each.image:
                start = dispatch.allocations[each.allocation].start_bytes + each.offset_bytes
                found[region_of(dispatch, each.allocation)][each.image, start] = None
    return found


def _declared(layout: Layout) -> Raster:
    """Channels are a vector's components, or the last of three dimensions if that is short."""
    *outer, row = layout.shape
    size, struct, channels = layout.dtype.itemsize, layout.struct, 1
    if len(outer) > 1 and row in USUAL_CHANNELS and layout.space != Space.LOCAL:
        channels, row = row, row * outer[-1]
    elif struct and struct.is_vector and struct.size_bytes // size in USUAL_CHANNELS:
        channels = struct.size_bytes // size
    channels = 1 if row % channels else channels
    raster = Raster(layout.dtype, USUAL_CHANNELS[channels], 1, 1, row * size, layout.start_bytes)
    return raster.whole(layout.size_bytes)


def _launches(trace: Trace, region: Region, command: int, may_compile: bool) -> tuple[int, ...]:
    """Those that had it and can be simulated, one of each kernel: back from `command`, then on."""
    if region.buffer == NONE:
        return (region.command,)
    accesses = buffer_accesses_of(trace, region.buffer)
    accesses = accesses.take(accesses.kind <= BufferAccessKind.SNAPSHOT)
    turn = len(trace.commands) if command == NONE else trace.steps.turn[command]
    done = accesses.turn <= turn
    nearest = np.concatenate([accesses.command[done][::-1], accesses.command[~done]])
    firsts = np.sort(np.unique(trace.commands.name[nearest], return_index=True)[1])
    launches = nearest[firsts[:_MOST_LAUNCHES]].tolist()
    return tuple(each for each in launches if may_compile or not needs_compiler(trace, each))


@derived()
def _worked_out(
    trace: Trace, region: Region, launches: tuple[int, ...], may_compile: bool
) -> Raster | None:
    size_bytes, found = layout_of(trace, region).size_bytes, list(_walks(trace, region, launches))
    if not found:
        return None
    alike = list(_walked_alike(trace, launches[0], *found[0], may_compile))
    nearest = next((walk for walk, _ in found if _fits(walk, size_bytes)), None)
    if nearest is None:  # A kernel that takes it as one row may copy another's rows to it.
        own = found[0][0]
        pitches = (replace(own, pitch_bytes=w.numbers[1] * own.dtype.itemsize) for w, _ in alike)
        if (nearest := next((w for w in pitches if _fits(w, size_bytes)), None)) is None:
            return None
    pitch = nearest.pitch_bytes
    agreeing = [(walk, launch) for walk, launch in found if walk.pitch_bytes in (pitch, 0)]
    dtypes = (walk.dtype for walk, _ in agreeing if not pitch % walk.dtype.itemsize)
    dtype = min(dtypes, key=preference)
    told = {walk.channels for walk, _ in agreeing if walk.dtype == dtype and walk.pitch_bytes}
    alike = [each for each in alike if each[0].numbers[1] * dtype.itemsize == pitch]
    told |= {walk.channels for walk, _ in alike}
    # A kernel may take several plain numbers as one vector, or a pixel's channels one by one.
    channels = next((count for count in (3, 1, 2, 4) if count in told), 1)
    start = nearest.start_bytes % pitch
    if start % dtype.itemsize or pitch < channels * dtype.itemsize:
        return None
    raster = Raster(dtype, USUAL_CHANNELS[channels], 1, 1, pitch, start).whole(size_bytes)
    # A kernel that only copies bytes takes the padding along, so those that know pixels decide.
    by_pixel = (
        [each for each in some if each[0].channels == channels] for some in (agreeing, alike)
    )
    return _cropped(raster, next(filter(None, by_pixel), agreeing) if channels > 1 else agreeing)


def _walks(
    trace: Trace, region: Region, launches: tuple[int, ...]
) -> Iterator[tuple[Walk, Addressing]]:
    for command in launches:
        launch = addressing_of(trace, command)
        if walk := launch.walks.get(region):
            yield walk, launch


def _walked_alike(
    trace: Trace, command: int, walk: Walk, launch: Addressing, may_compile: bool
) -> Iterator[tuple[Walk, Addressing]]:
    """What launches show of the buffers that one kernel goes through just as through this one."""
    alike = (
        region
        for region, other in launch.walks.items()
        if other is not walk and other.numbers == walk.numbers
    )
    for region in islice(alike, _MOST_LAUNCHES):
        for other, its_launch in _walks(
            trace, region, _launches(trace, region, command, may_compile)
        ):
            if other.dtype == launch.walks[region].dtype:
                yield other, its_launch


def _fits(walk: Walk, size_bytes: int) -> bool:
    if not 0 < walk.pitch_bytes < size_bytes:
        return False
    width, height = walk.pitch_bytes / walk.dtype.itemsize, size_bytes / walk.pitch_bytes
    return width <= _THINNEST * height * max(walk.channels, 1) and height <= _THINNEST * width


def _cropped(raster: Raster, walks: list[tuple[Walk, Addressing]]) -> Raster:
    """Leaves out padding: what no launch reached, beyond a size that a kernel was given."""
    named = frozenset().union(*(launch.named for _, launch in walks))
    if any(walk.start_bytes != raster.start_bytes for walk, _ in walks):
        return raster
    width = max(walk.reach[0] for walk, _ in walks) // raster.pixel_bytes
    height = max(walk.reach[1] for walk, _ in walks)
    is_given = width in named
    if (channels := len(raster.channels)) > 1:
        # The width may be a constant. But a kernel that was told of whole rows skips a border.
        is_told_rows = raster.width in named | {launch.across for _, launch in walks}
        is_given |= width * channels in named
        is_given |= all(walk.is_rectangle for walk, _ in walks) and not is_told_rows
    if is_given and 2 * width > raster.width:
        raster = replace(raster, width=width)
    if height in named and raster.height > height > raster.height / 2:
        raster = replace(raster, height=height)
    return raster
