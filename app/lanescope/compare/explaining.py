"""Names the work-item and the line behind a differing element, and the likely cause."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import zip_longest
from typing import Any

import numpy as np

from lanescope.compare.causes import CAUSES
from lanescope.compare.contents import accesses_to, simulated
from lanescope.compare.kernels import Kernels
from lanescope.compare.naming import shortened, spelled_shape
from lanescope.compare.output_model import BufferDifference, FirstDifference, Lanes, Writer
from lanescope.diagnose.finding import Finding
from lanescope.replay.indexes.record import is_write
from lanescope.trace.lanes import AccessKind
from lanescope.trace.table import NONE
from lanescope.wording.phrases import capitalised, spelled_lines

_ROUNDING = 1e-3  # a relative difference that another order of sums can give
_CANCELLING = 1e-6  # the same beside the input, where terms of its size cancel
_SLIGHT = 0.01  # a share of the difference that does not account for it
_LONGEST_QUOTE = 80


def writer_of(lanes: Lanes, buffer: BufferDifference, index: int) -> Writer | None:
    """None if no simulated work-item wrote the element."""
    dispatch = lanes.dispatch
    own = dispatch.arguments[buffer.argument]
    accesses, batch = accesses_to(dispatch, own.allocation, is_write(dispatch.batches.kind))
    start = own.offset_bytes + index * buffer.a.itemsize
    offset = dispatch.accesses.offset[accesses].astype(np.int64)
    end = offset + dispatch.batches.size_bytes[batch]
    hits = (offset < start + buffer.a.itemsize) & (start < end)
    if not hits.any():
        return None
    lane, last = int(dispatch.accesses.lane[accesses[hits][-1]]), batch[hits][-1]
    code = dispatch.batches.code[last]
    file, line = dispatch.code.file[code], int(dispatch.code.line[code])
    name, text = None, dispatch.listing
    if file != NONE and line:
        name, text = dispatch.sources[file].name, dispatch.sources[file].text
    else:
        line = int(dispatch.code.listing_line[code])
    step = lanes.trace.steps.before(lanes.command) + int(dispatch.batches.step[last])
    source = "".join(text.split("\n")[line - 1 : line]).strip()
    return Writer(step, lane, dispatch.geometry.item(lane), name, line or None, source)


def simulated_value(lanes: Lanes, buffer: BufferDifference, index: int) -> Any:
    """What the simulator left in the element, or None if that is not known."""
    own = lanes.dispatch.arguments[buffer.argument]
    if (memory := simulated(lanes.dispatch, own.allocation)) is None:
        return None
    ours = memory.after[own.offset_bytes :][: buffer.a.nbytes].view(buffer.a.dtype)
    return replace(buffer, a=ours).values_of(index)[0]


def explanation(first: FirstDifference, a: Kernels, b: Kernels, why_no_lanes: str) -> str:
    """Sentences on the cause, once `first` has all that a replay could tell."""
    lanes = first.lanes
    if first.differing_input:
        sentences = [
            f"Its input {first.differing_input} already differs, so the cause lies earlier: in "
            "the host's data, or in a kernel that was not captured."
        ]
    elif first.cause:
        same_code = a.code(first.command_a) == b.code(first.command_b)
        whose = f" of {lanes.side}'s kernel" if lanes and not same_code else ""
        sentences = [*_blame(first, first.cause, whose), *_other_programs(first, a, b)]
    else:
        sentences = [*_other_programs(first, a, b)]
        if lanes and lanes.whole and not first.writer:
            sentences.append(f"In the simulator, {lanes.side}'s kernel never writes it.")
        if lanes:
            where = "" if lanes.whole else " in the work-group that was replayed"
            sentences.append(f"No race or uninitialised read{where} explains it.")
        sentences += _other_reasons(first, a, b)
        if elsewhere := _spelled(first.errors.elsewhere):
            sentences.append(
                f"The kernel has {elsewhere}, but in the simulator nothing passes from that to "
                "this element."
            )
    if first.is_contested:
        sentences.append("Another command, not ordered with it, could write there meanwhile.")
    if not lanes:
        sentences.append(f"The kernel was not replayed: {why_no_lanes.rstrip('.')}.")
    return " ".join(sentences)


def _blame(first: FirstDifference, cause: Finding, whose: str) -> Iterator[str]:
    rivals = _spelled([error for error in first.errors.reaching if error.kind != cause.kind])
    verdict = f"may explain it, and so may {rivals}" if rivals else "explains it"
    yield f"{capitalised(_spelled([cause]))}{whose} {verdict}."
    yield cause.message


def _spelled(errors: list[Finding]) -> str:
    """One of each kind: a single mistake often races on several lines."""
    firsts = {error.kind: error.lines for error in reversed(errors)}
    return " and ".join(
        f"{CAUSES[kind]} on {spelled_lines(firsts[kind])}" for kind in reversed(firsts)
    )


def _other_programs(first: FirstDifference, a: Kernels, b: Kernels) -> Iterator[str]:
    one, other = a.program(first.command_a), b.program(first.command_b)
    if one.source and other.source and one.source != other.source:
        lines = zip_longest(one.source.split("\n"), other.source.split("\n"))
        x, y = next(pair for pair in lines if pair[0] != pair[1])
        x, y = (shortened((line or "").strip(), _LONGEST_QUOTE) for line in (x, y))
        yield f"The two programs' source differs: A has '{x}' where B has '{y}'."
    if one.options != other.options:
        yield f"The build options differ: '{one.options}' and '{other.options}'."


def _other_reasons(first: FirstDifference, a: Kernels, b: Kernels) -> Iterator[str]:
    for which, what in (("global", "global"), ("local", "work-group")):
        one = spelled_shape(a.trace, first.command_a, which)
        other = spelled_shape(b.trace, first.command_b, which)
        if one and other and one != other:
            yield f"The {what} size differs: {one} and {other}."
    groups_open = a.rests_on_the_drivers_groups(first.command_a)
    groups_open |= b.rests_on_the_drivers_groups(first.command_b)
    if groups_open:
        yield "The launch leaves the work-group size to the driver, and the kernel may use it."

    buffer = first.buffers[0]
    if first.reordered_input:
        yield f"Its input `{first.reordered_input}` comes in another order, which it may pass on."
    atomics = first.lanes and (first.lanes.dispatch.batches.kind == AccessKind.ATOMIC_UPDATE).any()
    if atomics and not buffer.any_order:
        yield "The kernel uses atomics, whose order a device may choose."
        if np.array_equal(np.sort(buffer.a[buffer.differs]), np.sort(buffer.b[buffer.differs])):
            yield (
                "Both sides hold the same values in another order: if that is allowed, pass "
                f"--any-order {buffer.name}."
            )
    yield from _rounding(first)
    # The simulator's value favours neither side if it had to guess a size, or choose an input or
    # an order.
    is_open = groups_open or _may_be_magnified(first) or first.reordered_input or buffer.any_order
    if first.lanes and first.writer and not is_open:
        yield from _third_opinion(first, first.lanes)


def _gap(first: FirstDifference) -> float:
    return abs(float(first.values[0]) - float(first.values[1]))


def _may_be_magnified(first: FirstDifference) -> bool:
    """Whether an input's rounding can account for the difference."""
    effect = first.rounding_effect
    return bool(first.rounded_input) and not (effect is not None and effect < _SLIGHT * _gap(first))


def _rounding(first: FirstDifference) -> Iterator[str]:
    gap, size = _gap(first), abs(float(first.values[0]))
    if _may_be_magnified(first):
        yield (
            f"Its input `{first.rounded_input}` already differs by rounding, which this kernel may "
            "magnify: both sides may be right."
        )
        return
    if first.rounded_input:
        moves = f"moves it by only {first.rounding_effect:.2g}"
        yield (
            f"Its input `{first.rounded_input}` differs by rounding, but in the simulator that "
            f"{moves if first.rounding_effect else 'does not move it'}."
        )
    if first.values[0].dtype.kind != "f" or not gap:
        return
    if gap < _ROUNDING * size:
        yield (
            f"The values differ by {gap / size:.1e} of their size, so this may be rounding: see "
            "the tolerances."
        )
    elif gap < _CANCELLING * first.input_size:
        yield (
            f"The values differ by {gap / first.input_size:.1e} of the input's size. If terms "
            "cancel here, this may be rounding or a fused multiply-add, and both may be right: "
            "`--atol` allows it."
        )


def _third_opinion(first: FirstDifference, lanes: Lanes) -> Iterator[str]:
    value = simulated_value(lanes, first.buffers[0], first.index)
    if value is None or lanes.trace.capture_of(lanes.command) is None:
        return
    same = [
        side for side, x in zip("AB", first.values, strict=True) if x.tobytes() == value.tobytes()
    ]
    if same:
        whose = f"as {same[0]} does"
    elif value.dtype.kind == "f":
        whose = "unlike either"
    else:
        whose = "unlike either: look for undefined behaviour, such as a conversion out of range"
    yield f"The simulator, running {lanes.side}'s kernel, gets {value!s}, {whose}."
