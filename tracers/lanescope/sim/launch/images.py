"""Makes a launch's images, with their first contents."""

import io
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lanescope.sim.job import Buffer
from lanescope.sim.launch.buffers import MAX_BUFFER_BYTES, generate, load_array
from lanescope.sim.launch.elements import to_array
from lanescope.sim.launch.model import FillTexel, FromFile, ImageSpec, Values
from lanescope.spirv.image_types import DeclaredImage, Format, glsl_format
from lanescope.trace import texels
from lanescope.trace.errors import InputError, did_you_mean
from lanescope.trace.images import ChannelOrder, ChannelType, Encoding, Image, ImageKind
from lanescope.trace.input import read_bytes
from lanescope.wording.units import counted, size

_KINDS = (ImageKind.ONE_D, ImageKind.TWO_D, ImageKind.THREE_D)
_ORDERS = (ChannelOrder.R, ChannelOrder.RG, ChannelOrder.RGB, ChannelOrder.RGBA)
_TYPES = {
    "uint8": ChannelType.UNORM_INT8,
    "uint16": ChannelType.UNORM_INT16,
    "uint32": ChannelType.UNSIGNED_INT32,
    "int8": ChannelType.SNORM_INT8,
    "int16": ChannelType.SNORM_INT16,
    "int32": ChannelType.SIGNED_INT32,
    "float16": ChannelType.HALF_FLOAT,
    "float32": ChannelType.FLOAT,
    "float64": ChannelType.FLOAT,
}
_MOST_PIXELS = 1 << 25  # which 8K has room in. A small file can claim any number.
_LEAST = {Encoding.UNORM: 0, Encoding.SRGB: 0, Encoding.SNORM: -1}


def parse_format(text: str) -> Format:
    """GLSL's name, such as rgba8, or OpenCL's order and type, such as BGRA UNORM_INT8."""
    words = [each.removeprefix("CL_") for each in text.replace(",", " ").split()]
    if len(words) != 2:
        if named := glsl_format(text):
            return named
        raise InputError(f'{text!r} is not a format, such as "rgba8" or "BGRA UNORM_INT8"')
    for word, noun, names in zip(
        words, ("order", "type"), (ChannelOrder, ChannelType), strict=True
    ):
        if word not in (choices := list(map(str, names))):
            raise InputError(f"{word!r} is not a channel {noun}{did_you_mean(word, choices)}")
    return ChannelOrder(words[0]), ChannelType(words[1])


def make_image(name: str, spec: ImageSpec, declared: DeclaredImage | None) -> tuple[Image, Buffer]:
    """`declared` is what the first kernel to use it takes it for."""
    path = spec.contents.path if isinstance(spec.contents, FromFile) else Path()
    is_png, given = path.suffix.lower() == ".png", None
    if is_png or path.suffix.lower() == ".npy":
        given = _load_png(path) if is_png else load_array(path, None, None)
    image = describe(spec, declared, given)
    # Its last row is padded too, as on a device.
    size_bytes = max(image.size_bytes, image.slices * image.slice_pitch_bytes)
    if size_bytes > MAX_BUFFER_BYTES:
        raise InputError(f"{size(size_bytes)} is more than the limit, {size(MAX_BUFFER_BYTES)}")
    data = np.zeros(size_bytes, np.uint8)
    if given is not None:
        convert = _from_picture if is_png else _from_array
        _fill(image, data, convert(image, _shaped(image, given, path)))
    elif isinstance(spec.contents, FromFile):
        raw = np.frombuffer(read_bytes(path, MAX_BUFFER_BYTES), np.uint8)[:size_bytes]
        if len(raw) < image.size_bytes:
            raise InputError(f"it takes {image.size_bytes:,} bytes, but {path} has {len(raw):,}")
        data[: len(raw)] = raw
    elif spec.contents:
        _fill(image, data, _from_values(image, _generated(image, spec)))
    defined = None if spec.contents else np.zeros(size_bytes, np.bool_)
    dtype = image.format.dtype.name
    return image, Buffer(name, data, defined, dtype, (), spec.readable, spec.writable)


def describe(
    spec: ImageSpec, declared: DeclaredImage | None, given: NDArray[Any] | None = None
) -> Image:
    """What the launch leaves out comes from the kernel, or else from the array."""
    kind = spec.kind or (declared and declared.kind)
    if kind is None:
        axes = len(spec.size) or (2 if given is None else min(given.ndim, 2))
        kind = _KINDS[min(max(axes, 1), 3) - 1]
    axes = kind.dimensions + kind.is_array
    if not spec.size and given is None:
        raise InputError("it needs a size, such as size = [640, 480]")
    extent = spec.size or (given.shape[:axes][::-1] if given is not None else ())
    if len(extent) != axes:
        raise InputError(f"a {kind} image has {counted(axes, 'size')}, and not {len(extent)}")

    held = parse_format(spec.format) if spec.format else declared and declared.format
    if not held and given is not None and given.dtype.name in _TYPES:
        channels = given.size // max(int(np.prod(extent)), 1)
        held = _ORDERS[min(max(channels, 1), 4) - 1], _TYPES[given.dtype.name]
    if not held:
        raise InputError('it needs a format, such as format = "rgba8"')
    width, height, depth = (*extent[: kind.dimensions], 1, 1)[:3]
    layers = extent[-1] if kind.is_array else 1
    pitches = spec.row_pitch_bytes, spec.slice_pitch_bytes
    return Image(kind, *held, width, height, depth, layers, *pitches, spec.levels)


def _load_png(path: Path) -> NDArray[Any]:
    """A grey one has one channel, and any other four."""
    from PIL.PngImagePlugin import PngImageFile

    content = read_bytes(path, MAX_BUFFER_BYTES)
    try:
        with PngImageFile(io.BytesIO(content)) as picture:
            if picture.width * picture.height > _MOST_PIXELS:
                raise InputError(
                    f"{path} has {picture.width:,} by {picture.height:,} pixels, and a PNG may "
                    f"have {_MOST_PIXELS:,} in all"
                )
            if picture.mode.startswith("I"):
                return np.asarray(picture).astype(np.uint16)
            return np.asarray(picture.convert("L" if picture.mode in ("1", "L") else "RGBA"))
    except (OSError, SyntaxError, ValueError):
        raise InputError(f"{path} is not a whole PNG picture") from None


def _shaped(image: Image, given: NDArray[Any], path: Path) -> NDArray[Any]:
    """By slice, row, column and channel."""
    shape, axes = (image.slices, image.height, image.width), len(image.extent)
    is_stacked = given.shape[:2] == (image.slices * image.height, image.width)
    if not (given.shape[:axes] == image.extent[::-1] or is_stacked) or not given.size:
        raise InputError(
            f"it is {image.size_text}, but {path} has the shape {given.shape}, with rows first"
        )
    return given.reshape(*shape, -1)


def _from_picture(image: Image, pixels: NDArray[Any]) -> NDArray[Any]:
    """Its numbers are kept, as far as the format can: an sRGB image's are on the curve already."""
    form, white = image.format, np.iinfo(pixels.dtype).max
    if pixels.shape[-1] == 1:
        pixels = np.concatenate([pixels, pixels, pixels, np.full_like(pixels, white)], axis=-1)
    if form.value_dtype.kind != "f":
        return texels.encode_numbers(form, pixels)
    values = pixels / np.float32(white)
    if any(each.encoding is Encoding.SRGB for each in form.channels):
        values[..., :3] = texels.srgb_to_linear(values[..., :3])
    return texels.encode_numbers(form, values)


def _from_array(image: Image, given: NDArray[Any]) -> NDArray[Any]:
    """One of the type that is stored is taken as it is. Any other holds the channels' values."""
    form = image.format
    if given.dtype == form.dtype and given.shape[-1] == form.numbers:
        return given
    if given.shape[-1] != len(form.channels):
        channels = counted(len(form.channels), "channel")
        raise InputError(f"it has {channels}, but is given {given.shape[-1]:,} for each texel")
    return _from_values(image, given)


def _generated(image: Image, spec: ImageSpec) -> NDArray[Any]:
    form = image.format
    shape = (image.slices, image.height, image.width, len(form.channels))
    count, dtype = int(np.prod(shape)), form.value_dtype
    if not isinstance(spec.contents, FillTexel | Values):
        return generate(spec.contents, dtype, count).reshape(shape)
    given = to_array(spec.contents.values, dtype)
    if len(given) != (wanted := count if isinstance(spec.contents, Values) else shape[-1]):
        raise InputError(f"it takes {counted(wanted, 'number')}, but is given {len(given):,}")
    return np.resize(given, shape)


def _from_values(image: Image, given: NDArray[Any]) -> NDArray[Any]:
    """From a value for each channel, in the order stored."""
    form = image.format
    values = np.zeros((*given.shape[:-1], 4), given.dtype)
    for channel, own in zip(form.channels, np.moveaxis(given, -1, 0), strict=True):
        least, most = _LEAST.get(channel.encoding), 1
        if channel.encoding in (Encoding.SIGNED, Encoding.UNSIGNED):
            most = texels.full_scale(channel)
            least = -most - 1 if channel.encoding is Encoding.SIGNED else 0
        if least is not None and not (fits := (least <= own) & (own <= most)).all():
            raise InputError(
                f"a channel of {image.type} is {least:,} to {most:,}, not {own[~fits][0]:g}"
            )
        values[..., form.sources.index(channel)] = own
    return texels.encode_numbers(form, values)


def _fill(image: Image, data: NDArray[np.uint8], numbers: NDArray[Any]) -> None:
    """Each further mip level has the means of the one before."""
    texels.stored_numbers(image, data)[...] = numbers
    for level in range(1, image.levels):
        values = texels.decode(image, data, level - 1).astype(np.float64)
        for axis in range(int(image.kind.is_array), 3):
            if half := values.shape[axis] // 2:
                even, odd = (values.take(range(at, 2 * half, 2), axis) for at in (0, 1))
                values = (even + odd) / 2
        texels.stored_numbers(image, data, level)[...] = texels.encode_numbers(image.format, values)
