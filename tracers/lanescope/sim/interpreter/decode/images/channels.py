"""Converts between stored numbers and a kernel's r, g, b and a, as `trace.texels` does."""

from typing import Any

import numpy as np

from lanescope.sim.interpreter.decode.images.terms import FLOAT, WORD, Term, literal
from lanescope.trace.images import Channel, Encoding, TexelFormat
from lanescope.trace.texels import HALF_BITS, full_scale

_HALF, _SHORT, _DOUBLE = np.dtype(np.float16), np.dtype(np.uint16), np.dtype(np.float64)
_EPSILON = float(np.finfo(FLOAT).eps)

# What OpenCL allows a device, in its "Conversion Rules".
_READ_ULPS = 2
_WRITE_STEPS = 0.1  # beyond the half step of rounding

# As an origin shows them.
_READS = {
    Encoding.UNORM: "{} / {most}",
    Encoding.SNORM: "{} / {most}",
    Encoding.SRGB: "from_srgb({} / {most})",
    Encoding.UFLOAT: "as_float({})",
}
_WRITES = {
    Encoding.UNORM: "rint(clamp({}, 0, 1) * {most})",
    Encoding.SNORM: "rint(clamp({}, -1, 1) * {most})",
    Encoding.SRGB: "rint(to_srgb({}) * {most})",
}


def held_as(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """A register's integers have no sign."""
    return np.dtype(dtype.str.replace("i", "u"))


def decoded(form: TexelFormat, numbers: list[Term]) -> list[Term]:
    builder, dtype = numbers[0].builder, held_as(form.value_dtype)
    values = {}
    for channel in form.channels:
        number = numbers[channel.number]
        held = f"({{}} >> {channel.shift} & {(1 << channel.bits) - 1})" if form.is_packed else "{}"
        shown = _READS.get(channel.encoding, "{}").format(held, most=full_scale(channel))
        values[channel] = _value(form, channel, number).shown_as(shown, [number])
    return [
        values[channel] if channel else literal(builder, part == 3, dtype)
        for part, channel in enumerate(form.sources)
    ]


def _value(form: TexelFormat, channel: Channel, number: Term) -> Term:
    if channel.encoding is Encoding.FLOAT:
        return number.cast(FLOAT)
    widens_sign = form.dtype.kind == "i" and number.dtype != WORD
    held = number.apply("OpSConvert", to=WORD) if widens_sign else number.cast(WORD)
    if form.is_packed:
        held = held >> channel.shift & (1 << channel.bits) - 1
    most = full_scale(channel)
    match channel.encoding:
        case Encoding.SIGNED | Encoding.UNSIGNED:
            return held
        case Encoding.UFLOAT:
            bits = (held << HALF_BITS - channel.bits).cast(_SHORT)
            return bits.apply("OpBitcast", to=_HALF).cast(FLOAT)
        case Encoding.SRGB:  # It may be half a step off on the curve, which steepens.
            value = _linear(held.to_float())
            error = _linear(held.to_float() + 0.5) - value
        case _:
            held = held.at_least(-most) if channel.encoding is Encoding.SNORM else held
            value = held.to_float() / most
            error = abs(value) * (_READ_ULPS * _EPSILON)
    is_end = held.equals(0) | held.apply("s_abs").equals(most)  # 0 and ±1 are exact.
    return value.allowing((~is_end).select(error, 0), is_all=True)


def _linear(coded: Term) -> Term:
    """From 0 to 255. In doubles, so that it is correctly rounded."""
    unit = coded.cast(_DOUBLE) / 255
    curved = ((unit + 0.055) / 1.055).apply("pow", 2.4)
    return (coded.to_integer() <= 10).select(unit / 12.92, curved).cast(FLOAT)


def encoded(form: TexelFormat, values: list[Term], *, is_shader: bool) -> list[Term]:
    dtype = held_as(form.dtype)
    numbers = [literal(values[0].builder, 0, dtype)] * form.numbers
    used = [values[form.sources.index(each)] for each in form.channels]
    for channel, value in zip(form.channels, used, strict=True):
        held = _stored(channel, value, is_shader)
        if form.is_packed:
            numbers[0] = (numbers[0].cast(WORD) | held << channel.shift).cast(dtype)
        else:
            shown = _WRITES.get(channel.encoding, "{}").format("{}", most=full_scale(channel))
            numbers[channel.number] = held.cast(dtype).shown_as(shown, [value])
    if form.is_packed:
        return [numbers[0].shown_as(f"pack({', '.join(['{}'] * len(used))})", used)]
    return numbers


def _stored(channel: Channel, value: Term, is_shader: bool) -> Term:
    most = full_scale(channel)
    match channel.encoding:
        case Encoding.FLOAT:
            return value
        case Encoding.SIGNED:
            return value.clamp(-most - 1, most)
        case Encoding.UNSIGNED:
            return value.apply("u_min", most)
        case Encoding.UFLOAT:
            half = (~(value <= 0)).select(abs(value), 0).cast(_HALF)
            return half.apply("OpBitcast", to=_SHORT).cast(WORD) >> HALF_BITS - channel.bits
        case Encoding.SNORM:
            # Below -1, OpenCL prefers the least integer and Vulkan the next. Both read as -1.
            number = value.apply("OpIsNan", to=np.dtype(np.bool_)).select(value.like(0), value)
            scaled = (number * most).clamp(-most - 0.5 * (not is_shader), most)
        case Encoding.SRGB:
            unit = value.clamp(0, 1)
            curved = unit.apply("pow", 1 / 2.4) * 1.055 - 0.055
            scaled = (unit < 0.0031308).select(unit * 12.92, curved) * most
        case _:
            scaled = (value * most).clamp(0, most)
    least = -most - 1 if channel.encoding is Encoding.SNORM else 0
    # It is clamped again for the runs that push it to the ends of its error bound.
    return scaled.allowing(_WRITE_STEPS).apply("rint").to_integer().clamp(least, most)


def filter_error(channel: Channel, largest: Term) -> Term:
    """A filter need be no more precise than the format. `largest` is its greatest texel's size."""
    if channel.encoding in (Encoding.FLOAT, Encoding.UFLOAT):
        return largest * (4 * _EPSILON if channel.bits == 32 else float(np.finfo(_HALF).eps))
    return largest.like(0.5 / full_scale(channel))
