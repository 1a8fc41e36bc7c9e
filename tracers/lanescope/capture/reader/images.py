"""The images that a program made, and the texels that their fills left."""

from contextlib import suppress

import numpy as np

from lanescope.capture.level_zero_images import KINDS, Format, order_and_type
from lanescope.capture.reader import metadata
from lanescope.capture.reader.ids import Ids
from lanescope.capture.reader.log import Log
from lanescope.trace.api_trace import Buffers, PlacedImage
from lanescope.trace.arrays import Bytes
from lanescope.trace.errors import InputError
from lanescope.trace.images import CL_KINDS, CL_ORDERS, CL_TYPES, Encoding, Image, ImageKind
from lanescope.trace.table import NONE
from lanescope.trace.texels import channel_values, encode_numbers, full_scale

_BEYOND_NEAREST = 0.1  # OpenCL lets a conversion be 0.6 of a step out.
_HALF_STEP = 2.0**-11  # of a half, which may also be rounded towards 0


def read_images(log: Log, buffers: Buffers, buffer_ids: Ids) -> dict[int, PlacedImage]:
    """By their ids in the log. One whose texels cannot be decoded is left out."""
    found = {}
    for key, logged in log.one(metadata.Image).items():
        buffer = buffer_ids.row(logged.buffer)
        with suppress(InputError):
            image = _image(logged)
            fits = image and buffer != NONE and image.texel_bytes == logged.texel_bytes
            if image and fits and logged.offset + image.size_bytes <= buffers.size_bytes[buffer]:
                found[key] = PlacedImage(buffer, logged.offset, image)
    return found


def _image(logged: metadata.Image) -> Image | None:
    kind, order, channel_type = (
        CL_KINDS.get(logged.kind),
        CL_ORDERS.get(logged.order),
        CL_TYPES.get(logged.type),
    )
    if logged.format and logged.kind < len(KINDS):
        given = Format(*np.frombuffer(bytes.fromhex(logged.format), "<u4").tolist())
        kind = KINDS[logged.kind]
        order, channel_type = order_and_type(given, bool(logged.srgb)) or (None, None)
    if not (kind and order and channel_type):
        return None
    rows = "layers" if kind is ImageKind.ONE_D_ARRAY else "height"
    slices = "layers" if kind is ImageKind.TWO_D_ARRAY else "depth"
    sizes = {rows: logged.rows, slices: logged.slices, "row_pitch_bytes": logged.row_pitch}
    return Image(kind, order, channel_type, logged.width, **sizes)


def filled_texel(image: Image, colour: bytes, seen: Bytes | None) -> Bytes | None:
    """What a fill should have left. Where the standard allows two roundings, the one that the
    device was `seen` to choose; None if it was not seen."""
    form = image.format
    values = np.resize(np.frombuffer(colour, form.value_dtype), 4)
    nearest = encode_numbers(form, values)
    slack = np.zeros(4)
    for channel in form.channels:
        part = form.sources.index(channel)
        if channel.encoding in (Encoding.UNORM, Encoding.SNORM, Encoding.SRGB):
            slack[part] = _BEYOND_NEAREST / full_scale(channel)
        elif form.dtype == np.float16 and np.isfinite(values[part]):
            slack[part] = abs(values[part]) * _HALF_STEP
    low, high = (encode_numbers(form, values + way * slack) for way in (-1, 1))
    if not slack.any() or low.tobytes() == high.tobytes():
        return nearest.view(np.uint8)
    if seen is None:
        return None
    for channel in form.channels:
        least, given, most = (
            channel_values(form, channel, each) for each in (low, seen.view(form.dtype), high)
        )
        if not (least <= given <= most or np.isnan(least) & np.isnan(given)):
            return nearest.view(np.uint8)
    return seen
