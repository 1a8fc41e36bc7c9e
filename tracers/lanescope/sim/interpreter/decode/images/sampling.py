"""What a sampler does: from float coordinates to texels, and from those to one colour."""

from collections.abc import Sequence
from functools import reduce
from itertools import product
from operator import and_
from typing import NamedTuple

from lanescope.sim.interpreter.decode.builder import BOOL
from lanescope.sim.interpreter.decode.images import cubes
from lanescope.sim.interpreter.decode.images.access import Level, TexelAccess
from lanescope.sim.interpreter.decode.images.channels import filter_error
from lanescope.sim.interpreter.decode.images.terms import Term
from lanescope.spirv.image_types import FACES
from lanescope.trace.images import (
    Addressing,
    Border,
    ChannelOrder,
    Comparison,
    Encoding,
    Filter,
    Sampler,
)

SUBTEXEL = 2.0**-8
"""OpenCL leaves the precision of all but unnormalised, nearest sampling to the device. Direct3D and
CUDA fix it at eight bits of a texel, and so hardware has that."""

_FAR = 2.0**30  # texels: far outside any image, and yet an integer with room for a neighbour
_PADDED = (ChannelOrder.RX, ChannelOrder.RGX, ChannelOrder.RGBX, ChannelOrder.SRGBX)
_GATHERED = ((0, 1), (1, 1), (1, 0), (0, 0))
_COMPARISONS = {
    Comparison.LESS: ("OpFOrdLessThan", "<"),
    Comparison.LESS_OR_EQUAL: ("OpFOrdLessThanEqual", "<="),
    Comparison.EQUAL: ("OpFOrdEqual", "=="),
    Comparison.NOT_EQUAL: ("OpFUnordNotEqual", "!="),
    Comparison.GREATER_OR_EQUAL: ("OpFOrdGreaterThanEqual", ">="),
    Comparison.GREATER: ("OpFOrdGreaterThan", ">"),
}

Colour = list[Term]


class _Span(NamedTuple):
    """Along one axis: the first of two texels, and the share of the second."""

    first: Term
    share: Term


class Sampling:
    """One lookup. `at` has a coordinate for each dimension, and then any layer.

    With a `reference`, each texel counts as 1 or 0, by the sampler's comparison.
    """

    def __init__(
        self,
        access: TexelAccess,
        sampler: Sampler,
        at: Sequence[Term],
        reference: Term | None,
        *,
        is_cube: bool,
    ) -> None:
        self._access, self._sampler, image = access, sampler, access.image
        is_unit = access.form.channels[0].encoding is Encoding.UNORM
        self._reference = reference.clamp(0, 1) if reference and is_unit else reference
        self._face: Term | None = None
        self._layer: list[Term] = []
        if is_cube:
            self._face, *self._at = cubes.projected(at[:3])
            self._layer = [_layer(each, image.layers // FACES) for each in at[3:4]]
        else:
            self._at = list(at[: image.kind.dimensions])
            self._layer = [_layer(each, image.layers) for each in at[len(self._at) :]]
        self._is_exact = self._at[0].dtype.kind != "f"

    def colour(self, lod: Term | None, offsets: Sequence[Term] = ()) -> Colour:
        access, last = self._access, self._access.image.levels - 1
        if lod is None or not last:
            return self._in_level(access.level(), offsets)
        lod = lod.clamp(0, last).allowing(SUBTEXEL)
        if self._sampler.mip_filter is Filter.NEAREST:
            nearest = (lod - 0.5).apply("ceil").to_integer()
            return self._in_level(access.level(nearest), offsets)
        span = _span(lod)
        ends = (span.first + _step(span, end) for end in (0, 1))
        return self._blend([self._in_level(access.level(n), offsets) for n in ends], [span])

    def gathered(self, part: int, offsets: Sequence[Sequence[Term]]) -> Colour:
        """One channel of four texels. With four `offsets`, each is the first of its own four."""
        level = self._access.level()
        firsts = [_span(self._texels(level, axis) - 0.5).first for axis in (0, 1)]
        corners = _GATHERED if len(offsets) == 1 else ((0, 0),) * 4
        return [
            self._texel(level, [a + b for a, b in zip(firsts, corner, strict=True)], moved)[part]
            for corner, moved in zip(corners, list(offsets) * 4, strict=False)
        ]

    def check_promise(self, results: Colour) -> None:
        """With no addressing mode, the kernel must keep within the image."""
        level = self._access.level()
        axes = range(len(self._at))
        at = [self._nearest(level, axis) for axis in axes]
        # A filter may look at the far edge itself.
        is_linear = self._sampler.filter is Filter.LINEAR and not self._is_exact
        inside = [
            (at[axis] >= 0) & (self._texels(level, axis) <= level.extent[axis].to_float())
            if is_linear
            else at[axis].is_index_of(level.extent[axis])
            for axis in axes
        ]
        self._access.check_inside(reduce(and_, inside), "read", at + self._layer, level, results)

    def _in_level(self, level: Level, offsets: Sequence[Term]) -> Colour:
        axes = range(len(self._at))
        has_floats = self._access.form.value_dtype.kind == "f"
        if self._sampler.filter is Filter.NEAREST or self._is_exact or not has_floats:
            return self._texel(level, [self._nearest(level, axis) for axis in axes], offsets)
        spans = [_span(self._texels(level, axis).allowing(SUBTEXEL) - 0.5) for axis in axes]
        ends = [[each.first, each.first + _step(each, 1)] for each in spans]
        corners = [at[::-1] for at in product(*ends[::-1])]
        texels = [self._texel(level, at, offsets) for at in corners]
        if self._sampler.addressing is not Addressing.NONE:
            return self._blend(texels, spans)
        inside = [
            reduce(and_, (a.is_index_of(count) for a, count in zip(at, level.extent, strict=False)))
            for at in corners
        ]
        return self._blend(texels, spans, inside)

    def _nearest(self, level: Level, axis: int) -> Term:
        if self._is_exact:
            return self._at[axis]
        at = self._texels(level, axis)
        at = at.allowing(SUBTEXEL) if self._sampler.normalised else at
        return at.apply("floor").to_integer()

    def _texels(self, level: Level, axis: int) -> Term:
        """A coordinate, in texels. OpenCL repeats it before it scales it, and Vulkan after."""
        at, addressing = self._at[axis], self._sampler.addressing
        if self._sampler.normalised or self._face:
            if addressing is Addressing.REPEAT and not self._access.is_shader:
                at = at - at.apply("floor")
            elif addressing is Addressing.MIRRORED_REPEAT and not self._access.is_shader:
                at = abs(at - (at * 0.5).apply("rint") * 2)
            at = at * level.extent[axis].to_float()
        return at.clamp(-_FAR, _FAR)

    def _texel(self, level: Level, at: Sequence[Term], offsets: Sequence[Term]) -> Colour:
        colour, reference = self._addressed(level, at, offsets), self._reference
        if reference is None or colour[0].dtype != reference.dtype:
            return colour
        name, sign = _COMPARISONS[self._sampler.compare]
        holds = reference.apply(name, colour[0], to=BOOL).select(reference.like(1), 0)
        return [holds.shown_as(f"({{}} {sign} {{}})", [reference, colour[0]]), *colour[1:]]

    def _addressed(self, level: Level, at: Sequence[Term], offsets: Sequence[Term]) -> Colour:
        access, always = self._access, self._access.active.like(True)
        at = [a + b for a, b in zip(at, offsets, strict=False)] or at
        if self._face:
            first = self._layer[0] * FACES if self._layer else self._face.like(0)
            return cubes.texel(access, level, at, self._face, first)
        axes = list(zip(at, level.extent, strict=False))
        if self._sampler.addressing is not Addressing.CLAMP:
            return access.load([self._wrapped(*each) for each in axes] + self._layer, level, always)
        inside = reduce(and_, (each.is_index_of(count) for each, count in axes))
        colour = access.load([*at, *self._layer], level, inside)
        return [
            value if border is None else inside.select(value, border)
            for value, border in zip(colour, self._border(), strict=True)
        ]

    def _wrapped(self, at: Term, count: Term) -> Term:
        match self._sampler.addressing:
            case Addressing.REPEAT:
                return _modulo(at, count)
            case Addressing.MIRRORED_REPEAT:
                return count - 1 - _mirrored(_modulo(at, count * 2) - count)
            case Addressing.MIRRORED_CLAMP_TO_EDGE:
                at = _mirrored(at)
        return at.clamp(0, count - 1)

    def _border(self) -> list[int | None]:
        """For r, g, b and a; None where stored numbers of 0 give it already."""
        if self._access.image.order in _PADDED:
            return [None, None, None, 0]
        colours = {Border.OPAQUE_BLACK: "0001", Border.OPAQUE_WHITE: "1111"}
        wanted = zip(
            colours.get(self._sampler.border, "0000"), self._access.form.sources, strict=True
        )
        return [1 if part == "1" and channel else None for part, channel in wanted]

    def _blend(
        self, texels: list[Colour], spans: list[_Span], defined: Sequence[Term] = ()
    ) -> Colour:
        """The first axis varies fastest among the texels. With no addressing mode, one outside
        the image is not `defined`: some devices take the edge's texel, and others the border."""
        blended, weights = [], [spans[0].share.like(1)]
        for _, share in spans:
            weights = [each * part for part in (-share + 1, share) for each in weights]
        for channel, values in zip(
            self._access.form.sources, zip(*texels, strict=True), strict=True
        ):
            if len({each.register for each in values}) == 1:
                blended.append(values[0])
                continue
            may_be_infinite = bool(
                channel and channel.encoding in (Encoding.FLOAT, Encoding.UFLOAT)
            )
            left = list(values)
            for span in spans:
                pairs = zip(left[::2], left[1::2], strict=True)
                left = [_between(*pair, span, may_be_infinite) for pair in pairs]
            high, low = reduce(Term.at_least, values), reduce(Term.at_most, values)
            # With several axes, each texel's weight is a product, and is rounded again.
            error = (high - low) * (SUBTEXEL / 2 * (len(spans) > 1))
            if channel:
                error = error + filter_error(channel, high.at_least(-low))
            for is_inside, value, weight in zip(defined, values, weights, strict=False):
                error = error + is_inside.select(value.like(0), abs(value) * weight)
            name = f"filter({self._access.name})"
            blended.append(left[0].allowing(error).shown_as(name, values, weights))
        return blended


def _layer(at: Term, count: int) -> Term:
    return (at.apply("rint").to_integer() if at.dtype.kind == "f" else at).clamp(0, count - 1)


def _span(at: Term) -> _Span:
    whole = at.apply("floor")
    return _Span(whole.to_integer(), at - whole)


def _step(span: _Span, end: int) -> Term:
    """A texel that has no share is not read: it may be unwritten, or another's to write."""
    return (span.share > 0).select(span.first.like(end), 0)


def _between(a: Term, b: Term, span: _Span, may_be_infinite: bool) -> Term:
    """In this form, an error in the share counts only as far as the two differ."""
    value = (b - a).apply("fma", span.share, a)
    if not may_be_infinite:
        return value
    is_finite = (b - a).apply("OpIsFinite", to=BOOL)
    weighted = a * (-span.share + 1) + b * span.share
    return is_finite.select(value, (span.share > 0).select(weighted, a))


def _modulo(at: Term, count: Term) -> Term:
    rest = at.apply("OpSRem", count)
    return (rest < 0).select(rest + count, rest)


def _mirrored(at: Term) -> Term:
    return (at < 0).select(~at, at)
