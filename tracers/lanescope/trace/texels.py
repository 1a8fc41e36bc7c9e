"""An image's bytes as arrays of values, and back, converted as a kernel's reads and writes are."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from lanescope.trace.errors import InputError
from lanescope.trace.images import Channel, Encoding, Image, TexelFormat

HALF_BITS = 15  # without its sign


def stored_numbers(image: Image, data: NDArray[np.uint8], level: int = 0) -> NDArray[Any]:
    """A view of contiguous bytes, without the padding: by slice, row, column and stored number."""
    if len(data) < image.size_bytes:
        raise InputError(
            f"an image of {image.size_text} takes {image.size_bytes:,} bytes, not {len(data):,}"
        )
    (start, image), form = image.level(level), image.format
    shape = (image.slices, image.height, image.width, form.numbers)
    strides = (image.slice_pitch_bytes, image.row_pitch_bytes, form.size_bytes, form.dtype.itemsize)
    return np.ndarray(shape, form.dtype, data.data, start, strides)


def decode(image: Image, data: NDArray[np.uint8], level: int = 0) -> NDArray[Any]:
    """What a kernel reads: by slice, row and column, r, g, b and a as `value_dtype`."""
    return decode_numbers(image.format, stored_numbers(image, data, level))


def encode(image: Image, values: NDArray[Any]) -> NDArray[np.uint8]:
    """The bytes of an image whose first level a kernel filled with what `decode` gives."""
    data = np.zeros(image.size_bytes, np.uint8)
    stored_numbers(image, data)[...] = encode_numbers(image.format, values)
    return data


def decode_numbers(form: TexelFormat, numbers: NDArray[Any]) -> NDArray[Any]:
    """The last axis goes from a texel's stored numbers to r, g, b and a."""
    values = np.empty((*numbers.shape[:-1], 4), form.value_dtype)
    for part, channel in enumerate(form.sources):
        values[..., part] = channel_values(form, channel, numbers) if channel else part == 3
    return values


def channel_bits(form: TexelFormat, channel: Channel, numbers: NDArray[Any]) -> NDArray[Any]:
    """One channel as it is stored, such as 0 to 31 for five bits."""
    held: NDArray[Any] = numbers[..., channel.number]
    return held >> channel.shift & (1 << channel.bits) - 1 if form.is_packed else held


def channel_values(form: TexelFormat, channel: Channel, numbers: NDArray[Any]) -> NDArray[Any]:
    held = channel_bits(form, channel, numbers)
    if channel.encoding in (Encoding.UNORM, Encoding.SNORM):
        return np.asarray(np.maximum(held.astype(np.float32) / np.float32(full_scale(channel)), -1))
    if channel.encoding is Encoding.SRGB:
        return np.asarray(SRGB_TO_LINEAR[held])
    if channel.encoding is Encoding.UFLOAT:
        held = (held << HALF_BITS - channel.bits).astype(np.uint16).view(np.float16)
    return held.astype(form.value_dtype)


def encode_numbers(form: TexelFormat, values: NDArray[Any]) -> NDArray[Any]:
    """The last axis goes from r, g, b and a to a texel's stored numbers."""
    numbers = np.zeros((*values.shape[:-1], form.numbers), form.dtype)
    for channel in form.channels:
        with np.errstate(all="ignore"):
            held = _encoded(channel, values[..., form.sources.index(channel)]).astype(form.dtype)
        if form.is_packed:
            numbers[..., 0] |= held << channel.shift
        else:
            numbers[..., channel.number] = held
    return numbers


def _encoded(channel: Channel, values: NDArray[Any]) -> Any:
    least = -1 if channel.encoding in (Encoding.SNORM, Encoding.SIGNED) else 0
    most = full_scale(channel)
    match channel.encoding:
        case Encoding.FLOAT:
            return values
        case Encoding.SIGNED | Encoding.UNSIGNED:
            return np.clip(values.astype(np.int64), least * (most + 1), most)
        case Encoding.UFLOAT:
            halves = np.where(values <= 0, 0, np.abs(values)).astype(np.float16)
            return halves.view(np.uint16) >> HALF_BITS - channel.bits
    unit = np.clip(np.nan_to_num(values.astype(np.float32)), least, 1)
    if channel.encoding is Encoding.SRGB:
        unit = linear_to_srgb(unit)
    return np.rint(unit * np.float32(most))


def full_scale(channel: Channel) -> int:
    """The greatest integer that it stores, which stands for 1 if it is normalised."""
    return (1 << channel.bits - (channel.encoding in (Encoding.SNORM, Encoding.SIGNED))) - 1


def linear_to_srgb(linear: NDArray[Any]) -> Any:
    return np.where(linear < 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)


def srgb_to_linear(coded: NDArray[Any]) -> Any:
    return np.where(coded <= 0.04045, coded / 12.92, ((coded + 0.055) / 1.055) ** 2.4)


SRGB_TO_LINEAR = srgb_to_linear(np.arange(256) / 255).astype(np.float32)
