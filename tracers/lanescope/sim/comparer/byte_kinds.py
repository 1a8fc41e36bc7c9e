"""What each byte of a replayed buffer is part of, so that floats can be compared as floats.

A pointer's type is not enough: libraries pass `uchar *` and cast it. So the stores say too.
"""

from collections.abc import Iterator
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from lanescope.spirv.module import Module
from lanescope.spirv.stores import stored_type
from lanescope.spirv.types import Type
from lanescope.trace.derived import derived
from lanescope.trace.images import Image, TexelFormat
from lanescope.trace.lanes import WRITES, AccessKind, Dispatch
from lanescope.trace.table import spans
from lanescope.trace.texels import stored_numbers

_LARGEST_PATTERN = 1 << 16


class Kind(IntEnum):
    """A float's first byte has its size as its kind, and its other bytes are EXACT."""

    PADDING = 0
    EXACT = 1
    HALF = 2
    FLOAT = 4
    DOUBLE = 8


FLOAT_KINDS = (Kind.HALF, Kind.FLOAT, Kind.DOUBLE)


def _pattern(of: Type | None) -> NDArray[np.uint8]:
    """The kinds of one value's bytes."""
    if of is None or not 0 < of.size <= _LARGEST_PATTERN:
        return np.array([Kind.EXACT], np.uint8)
    pattern = np.zeros(of.size, np.uint8)
    for offset, leaf in of.leaves:
        pattern[offset : offset + leaf.size] = Kind.EXACT
        if leaf.kind == "float":
            pattern[offset] = leaf.size
    return pattern


def casts_floats_away(module: Module, kernel: str) -> bool:
    """Whether it points at a buffer's floats as integers, as a union's members also do."""

    def pointed_at(value: int) -> set[int]:
        pointer = module.type_of(value)
        in_buffer = pointer.storage in ("CrossWorkgroup", "Generic")
        return set(_pattern(pointer.pointee).tolist()) if in_buffer else set()

    return any(
        pointed_at(each.operands[0]) - pointed_at(each.result) - {Kind.PADDING, Kind.EXACT}
        for each in module.code_of(module.entry_point(kernel))
        if each.op == "OpBitcast"
    )


@derived()
def makes_floats_of_bits(module: Module, kernel: str) -> bool:
    return any(
        each.op == "OpBitcast"
        and module.type_of(each.result).scalar.kind == "float"
        and module.type_of(each.operands[0]).scalar.kind == "int"
        for each in module.code_of(module.entry_point(kernel))
    )


def _offsets(dispatch: Dispatch, batches: NDArray[np.intp]) -> NDArray[np.int64]:
    rows = spans(dispatch.batches.first[batches], dispatch.batches.count[batches])
    return dispatch.accesses.offset[rows].astype(np.int64)


def _write_batches(dispatch: Dispatch, allocation: int) -> NDArray[np.intp]:
    batches = dispatch.batches
    return np.flatnonzero((batches.allocation == allocation) & np.isin(batches.kind, WRITES))


def written_bytes(
    dispatch: Dispatch, allocation: int, *, atomically: bool | None = None
) -> NDArray[np.bool_]:
    """Which bytes the dispatch wrote; or only those that it did, or did not, update with atomics.

    A summary knows only the last write to each.
    """

    def is_chosen(kinds: NDArray[np.uint8]) -> NDArray[np.bool_]:
        ways = (False, True) if atomically is None else (atomically,)
        return np.isin(kinds == AccessKind.ATOMIC_UPDATE, ways)

    if summary := dispatch.summary:
        ranges = summary.writers.of(allocation)
        chosen = is_chosen(summary.sites.kind[ranges.site])
        return ranges.take(chosen).covered(dispatch.allocations[allocation].size_bytes)
    batches = _write_batches(dispatch, allocation)
    batches = batches[is_chosen(dispatch.batches.kind[batches])]
    sizes = dispatch.batches.size_bytes[batches]
    written = np.zeros(dispatch.allocations[allocation].size_bytes, np.bool_)
    for size in np.unique(sizes):
        starts = _offsets(dispatch, batches[sizes == size])
        written[spans(starts, np.full(len(starts), size))] = True
    return written


def byte_kinds(module: Module, dispatch: Dispatch, allocation: int) -> NDArray[np.uint8]:
    """A `Kind` for each byte: by the parameters' types, and then by what was stored there."""
    entry = module.entry_point(dispatch.kernel)
    kinds = np.full(dispatch.allocations[allocation].size_bytes, Kind.EXACT, np.uint8)
    for parameter, argument in zip(entry.parameters, dispatch.arguments, strict=False):
        if argument.allocation == allocation and not argument.image:
            pointed_at = kinds[argument.offset_bytes :]
            pattern = _pattern(parameter.type.pointee)
            pointed_at[:] = np.tile(pattern, -(-len(pointed_at) // len(pattern)))[: len(pointed_at)]

    for start, image in images_in(dispatch, allocation):
        set_texels(image, kinds[start:], texel_kinds(image.format))
    by_line = {each.listing_line: each for each in module.instructions}
    stores = []
    for code, size, starts in _stores(dispatch, allocation):
        instruction = by_line.get(int(dispatch.code.listing_line[code]))
        if instruction and (stored := stored_type(module, instruction, entry.optimised)):
            stores.append((stored, size, starts))
    # Floats come last, since memory is often cleared as integers first.
    for stored, size, starts in sorted(stores, key=lambda store: store[0].scalar.kind == "float"):
        for at, kind in enumerate(np.resize(_pattern(stored), size)):
            kinds[starts[kinds[starts + at] != Kind.PADDING] + at] = kind
    return kinds


def images_in(dispatch: Dispatch, allocation: int) -> list[tuple[int, Image]]:
    """Each with where it starts."""
    own = (each for each in dispatch.arguments if each.allocation == allocation)
    return [(each.offset_bytes, each.image) for each in own if each.image]


def texel_kinds(form: TexelFormat) -> NDArray[np.uint8]:
    """Those of one texel's bytes."""
    kinds = np.full((form.numbers, form.dtype.itemsize), Kind.EXACT, np.uint8)
    if form.dtype.kind == "f":
        kinds[:, 0] = form.dtype.itemsize
    return kinds.reshape(-1)


def set_texels(image: Image, target: NDArray[np.uint8], pattern: NDArray[np.uint8]) -> None:
    """Puts the same bytes at every texel."""
    for level in range(image.levels):
        stored_numbers(image, target, level).view(np.uint8)[...] = pattern


def number_sizes(module: Module, dispatch: Dispatch, allocation: int) -> NDArray[np.uint8]:
    """For each byte, the size of the number that it was stored as a part of."""
    memory = dispatch.allocations[allocation]
    sizes = np.full(memory.size_bytes, np.dtype(memory.dtype).itemsize, np.uint8)
    for start, image in images_in(dispatch, allocation):
        set_texels(image, sizes[start:], np.full(1, image.format.dtype.itemsize, np.uint8))
    by_line = {each.listing_line: each for each in module.instructions}
    for code, size, starts in _stores(dispatch, allocation):
        instruction = by_line.get(int(dispatch.code.listing_line[code]))
        if instruction and instruction.op in ("OpStore", "OpenCL.std.vstoren"):
            stored = module.type_of(instruction.operands[instruction.op == "OpStore"]).scalar
            if stored.kind == "int" and stored.size in (1, 2, 4, 8):
                sizes[spans(starts, np.full(len(starts), size))] = stored.size
    return sizes


def _stores(dispatch: Dispatch, allocation: int) -> Iterator[tuple[int, int, NDArray[np.int64]]]:
    """Each row of code that wrote, the size of its writes, and their offsets."""
    if summary := dispatch.summary:
        sites, ranges = summary.sites, summary.writers.of(allocation)
        for site in np.unique(ranges.site).tolist():
            own, size = (
                ranges.take(ranges.site == site),
                sites.size_bytes[site] // sites.accesses[site],
            )
            counts = own.size_bytes // size
            within = spans(np.zeros_like(counts), counts) * size
            yield int(sites.code[site]), int(size), within + own.offset_bytes.repeat(counts)
        return
    batches = _write_batches(dispatch, allocation)
    places = np.stack([dispatch.batches.code[batches], dispatch.batches.size_bytes[batches]], 1)
    for code, size in np.unique(places, axis=0).tolist():
        yield code, size, _offsets(dispatch, batches[(places == (code, size)).all(axis=1)])
