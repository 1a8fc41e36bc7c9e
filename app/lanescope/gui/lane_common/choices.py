"""How the user has chosen to see each region of memory, and the rows that follow from that."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lanescope.replay.address import Region
from lanescope.replay.pictures.detecting import images_in
from lanescope.replay.pictures.pixels import Range
from lanescope.replay.pictures.raster import Overrides, Raster, raster_of_image
from lanescope.replay.regions import Layout, layout_of
from lanescope.trace.derived import derived
from lanescope.trace.errors import InputError
from lanescope.trace.images import Image
from lanescope.trace.model import Trace


@dataclass
class Choice:
    """How a region is seen. The Memory view changes it in place."""

    found: Raster | None = None  # around the cursor's command
    overrides: Overrides = Overrides()  # noqa: RUF009
    is_flat: bool = False  # one row, wrapped
    with_padding: bool = False
    as_picture: bool | None = None
    channel: str = ""  # a letter, to see it alone
    ends: Range | None = None
    image: int = 0  # among those over one buffer
    plane: tuple[int, int] = (0, 0)  # an image's slice and mip level


def choice_of(trace: Trace, region: Region) -> Choice:
    return choices_of(trace).setdefault(any_group(region), Choice())


@derived()
def choices_of(trace: Trace) -> dict[Region, Choice]:
    return {}


def carry_choices(old: Trace, new: Trace) -> None:
    """A replay, or another run of an edited kernel, is a new trace with the same buffers."""

    def described(trace: Trace, region: Region) -> object:
        if not 0 <= region.buffer < len(trace.buffers):
            return object()
        size = trace.buffers.size_bytes[region.buffer]
        return trace.title, trace.buffer_name(region.buffer), size, images_in(trace, region)

    for region, choice in choices_of(old).items():
        if described(old, region) == described(new, region):
            choices_of(new).setdefault(region, replace(choice))


def any_group(region: Region) -> Region:
    """The same for every work-group's copy of a local array."""
    return replace(region, group=min(region.group, 0))


def image_in(trace: Trace, region: Region) -> tuple[Image, int] | None:
    """The one that is seen, and where it starts."""
    placed = images_in(trace, region)
    return placed[choice_of(trace, region).image] if placed else None


def chosen_raster(trace: Trace, region: Region) -> Raster | None:
    """None for one long row."""
    choice, layout = choice_of(trace, region), layout_of(trace, region)
    found, overrides = choice.found, choice.overrides
    if placed := image_in(trace, region):
        found = raster_of_image(*placed, *choice.plane)
    elif layout.struct and not overrides.dtype and not (found and len(found.channels) > 1):
        overrides = replace(overrides, dtype=in_cells(layout).dtype.name)
    try:
        raster = (
            None if choice.is_flat else overrides.applied(found, layout.dtype, layout.size_bytes)
        )
    except InputError:  # The rows that were found hold no whole number of the chosen type.
        return None
    if raster and choice.with_padding and not raster.image:
        return raster.whole(layout.size_bytes)
    return raster


def uncover(trace: Trace, region: Region, offset_bytes: int) -> None:
    """Brings into a picture a byte that is in its padding, or in another slice or image."""
    raster = chosen_raster(trace, region)
    if raster is None or raster.holds(offset_bytes):
        return
    choice = choice_of(trace, region)
    choice.with_padding = not raster.image
    for number, (image, start) in enumerate(images_in(trace, region) if raster.image else ()):
        if texel := image.texel_at(offset_bytes - start):
            choice.image, choice.plane = number, ((*texel.coordinates, 0, 0)[2], texel.level)
            return


def in_cells(layout: Layout) -> Layout:
    """Structs have cells as large as their largest member, or bytes if two would share one."""
    assert layout.struct is not None
    members = layout.struct.members
    dtypes = [np.dtype(member.dtype) for member in members]
    largest = max(dtypes, key=lambda dtype: dtype.itemsize, default=layout.dtype)
    offsets = [layout.struct.size_bytes, *(member.offset_bytes for member in members)]
    return layout if any(at % largest.itemsize for at in offsets) else retyped(layout, largest)


def retyped(layout: Layout, dtype: np.dtype[Any]) -> Layout:
    """The layout with another element type. Rows stay if they hold whole elements of it."""
    shape: tuple[int, ...] = ()
    if layout.shape:
        in_a_row, rest = divmod(layout.shape[-1] * layout.dtype.itemsize, dtype.itemsize)
        shape = () if rest else (*layout.shape[:-1], in_a_row)
    return replace(layout, dtype=dtype, shape=shape)
