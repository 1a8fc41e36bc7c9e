"""Reaches the texels of one image, by integer coordinates."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from operator import and_
from typing import Any, Literal, NamedTuple

import numpy as np

from lanescope.evidence.kernel_faults import ImageMisuse, MisuseCause, OutsideImage
from lanescope.sim.interpreter.decode.builder import POINTER, Builder
from lanescope.sim.interpreter.decode.images.channels import decoded, held_as
from lanescope.sim.interpreter.decode.images.terms import Term, literal
from lanescope.sim.interpreter.memory import REPORTED
from lanescope.sim.interpreter.program import Opcode, TexelCheck
from lanescope.sim.interpreter.regions import Site, address_of, cell_dtype
from lanescope.trace.images import Image, ImageKind, Sampler
from lanescope.trace.lanes import Argument, FaultKind


class Level(NamedTuple):
    """A mip level, which may differ from lane to lane."""

    number: Term
    start: Term
    extent: list[Term]
    strides: list[Term]


def _as_kind(image: Image, kind: ImageKind) -> Image:
    """Of an image that is not of the kind declared, the part that such a one could have."""
    if image.kind is kind:
        return image
    return replace(
        image,
        kind=kind,
        height=image.height if kind.dimensions > 1 else 1,
        depth=image.depth if kind.dimensions > 2 else 1,
        layers=image.layers if kind.is_array else 1,
        levels=1,
    )


class TexelAccess:
    """`kind` is as declared. `active` is whether this is the image that a lane was given."""

    def __init__(
        self,
        builder: Builder,
        argument: Argument,
        kind: ImageKind,
        sampler: Sampler | None,
        active: Term,
    ) -> None:
        assert argument.image is not None
        self.builder, self.sampler = builder, sampler
        self.given_kind, self.image = argument.image.kind, _as_kind(argument.image, kind)
        self.name = argument.name
        self.form, self.active = self.image.format, active
        self.is_shader = builder.entry.model != "Kernel"
        self._row = argument.allocation
        self._base = address_of(builder.numbers[self._row], argument.offset_bytes)
        self._dtypes = [held_as(self.form.dtype)] * self.form.numbers

    def level(self, number: Term | None = None) -> Level:
        """For a number that is none of its levels, the last."""
        number = number or literal(self.builder, 0)
        levels = map(self.image.level, range(self.image.levels))
        rows = [(start, *each.extent, *each.strides) for start, each in levels]
        start, *rest = (
            number.pick([number.like(each) for each in column])
            for column in zip(*rows, strict=True)
        )
        return Level(number, start, rest[: len(rest) // 2], rest[len(rest) // 2 :])

    def contains(self, at: Sequence[Term], level: Level) -> Term:
        inside = (each.is_index_of(count) for each, count in zip(at, level.extent, strict=True))
        return reduce(and_, inside, level.number.is_index_of(self.image.levels))

    def pointer(self, at: Sequence[Term], level: Level, wanted: Term) -> Term:
        """Where it is not `wanted`, one through which nothing happens."""
        offset = at[0] * level.strides[0]
        for each, stride in zip(at[1:], level.strides[1:], strict=True):
            offset = offset + each * stride
        offset = offset + level.start if self.image.levels > 1 else offset
        inputs = [self.builder.constant(self._base), offset.cast(POINTER).register]
        pointer = Term(self.builder, self.builder.compute(Opcode.ADVANCE, inputs, POINTER, 1))
        return (wanted & self.active).select(pointer, int(REPORTED))

    def load(self, at: Sequence[Term], level: Level, wanted: Term) -> list[Term]:
        """As r, g, b and a. Where it is not `wanted`, the stored numbers are 0."""
        inputs = [self.pointer(at, level, wanted).register]
        loaded = self.builder.act(Opcode.LOAD, inputs, self._dtypes, self._site()).outputs
        return decoded(self.form, [Term(self.builder, each) for each in loaded])

    def store(self, at: Sequence[Term], level: Level, wanted: Term, numbers: list[Term]) -> None:
        inputs = [each.register for each in (self.pointer(at, level, wanted), *numbers)]
        self.builder.act(Opcode.STORE, inputs, detail=self._site())

    def load_bytes(self, x: Term, y: Term, dtype: np.dtype[Any]) -> int:
        """Unconverted, from byte `x` of a row. Outside the image, it is the nearest such number."""
        last = self.image.width * self.form.size_bytes - dtype.itemsize
        at = [x.clamp(0, last), y.clamp(0, self.image.height - 1)]
        pointer = self.pointer(at, self._in_bytes(dtype), self.active).register
        site = Site(self.builder.code, dtype)
        return self.builder.act(Opcode.LOAD, [pointer], [dtype], site).outputs[0]

    def store_bytes(self, x: Term, y: Term, value: int) -> None:
        """Outside the image, it is dropped."""
        dtype = self.builder.dtypes[value]
        level = self._in_bytes(dtype)
        pointer = self.pointer([x, y], level, self.contains([x, y], level)).register
        self.builder.act(Opcode.STORE, [pointer, value], detail=Site(self.builder.code, dtype))

    def _in_bytes(self, dtype: np.dtype[Any]) -> Level:
        """The first level, with a column for each byte at which such a number may start."""
        number, start, (width, height), (size, pitch) = self.level()
        return Level(
            number, start, [width * size - (dtype.itemsize - 1), height], [size.like(1), pitch]
        )

    def _site(self) -> Site:
        dtype = self._dtypes[0] if self.form.numbers == 1 else cell_dtype(self.form.size_bytes)
        return Site(self.builder.code, dtype)

    def check_inside(
        self,
        inside: Term,
        mode: Literal["read", "write"],
        at: Sequence[Term],
        level: Level,
        results: Sequence[Term] = (),
    ) -> None:
        """Vulkan drops a write outside, and leaves only the `results` of a read undefined."""
        if self.is_shader and mode == "write":
            return
        kind = FaultKind.UNDEFINED_RESULT if self.is_shader else FaultKind.OUT_OF_BOUNDS
        evidence = OutsideImage(
            mode=mode,
            extent=self.image.extent,
            levels=self.image.levels,
            has_sampler=self.sampler is not None,
        )
        self._check(inside, [*at, level.number], kind, evidence, results)

    def report_misuse(self, cause: MisuseCause, given: str, results: Sequence[Term]) -> None:
        held = (
            self.given_kind.value
            if cause == "wrong-kind"
            else f"{self.image.order} {self.image.type}"
        )
        evidence = ImageMisuse(cause=cause, format=held, given=given)
        never = self.active.like(False)
        self._check(
            never, [literal(self.builder, 0)], FaultKind.UNDEFINED_RESULT, evidence, results
        )

    def _check(
        self,
        is_fine: Term,
        place: Sequence[Term],
        kind: FaultKind,
        evidence: OutsideImage | ImageMisuse,
        results: Sequence[Term],
    ) -> None:
        inputs = [each.register for each in (self.active.select(is_fine, True), *place)]
        registers = tuple(each.register for each in results if each.literal is None)
        check = TexelCheck(kind, self._row, evidence, registers)
        self.builder.act(Opcode.CHECK_TEXEL, inputs, detail=check)
