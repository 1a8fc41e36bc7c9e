"""Names the work-item and the line behind a differing element, and the likely cause."""

import numpy as np

from lanescope.compare.contents import accesses_to, simulated
from lanescope.compare.kernels import Kernels
from lanescope.compare.keys import spelled_shape
from lanescope.compare.model import BufferDifference, FirstDifference, Lanes, Writer
from lanescope.diagnose.finding import Finding
from lanescope.diagnose.kernel.findings import dispatch_errors
from lanescope.diagnose.phrases import spelled_lines
from lanescope.replay.record import is_write
from lanescope.sim.captured.floats import ulps_apart
from lanescope.trace.lanes import AccessKind, Dispatch
from lanescope.trace.table import NONE

_CAUSES = {
    "data-race": "A data race",
    "uninitialised-read": "An uninitialised read",
    "barrier-divergence": "A barrier that not all work-items reach",
    "out-of-bounds": "An access out of bounds",
    "misaligned": "A misaligned access",
    "access-violation": "An access that the memory does not allow",
    "event-misuse": "An async copy that is not waited for",
}
_ROUNDING = 1e-3  # a relative difference that another order of sums can give


def writer_of(lanes: Lanes, buffer: BufferDifference, index: int) -> Writer | None:
    """None if no simulated work-item wrote the element."""
    dispatch = _dispatch(lanes)
    own = dispatch.arguments[buffer.argument]
    accesses, batch = accesses_to(dispatch, own.allocation, is_write(dispatch.batches.kind))
    start = own.offset_bytes + index * buffer.a.itemsize
    offset = dispatch.accesses.offset[accesses].astype(np.int64)
    hits = (offset < start + buffer.a.itemsize) & (
        start < offset + dispatch.batches.size_bytes[batch]
    )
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


def explain(
    first: FirstDifference, lanes: Lanes | str, a: Kernels, b: Kernels, *, rounded: bool
) -> None:
    """Fills in `first` from a replay, or from the reason why there is none.

    `rounded` says that earlier dispatches' floats differed within the tolerance.
    """
    sentences = []
    if isinstance(lanes, Lanes):
        first.lanes, first.writer = lanes, writer_of(lanes, first.buffers[0], first.index)
        if not first.differing_input:
            first.cause = _cause(lanes, first.buffers[0])
    if first.differing_input:
        sentences.append(
            f"Its input {first.differing_input} already differs, so the cause lies earlier: in "
            "the host's data, or in a kernel that was not captured."
        )
    elif first.cause:
        cause = f"{_CAUSES[first.cause.kind]} on {spelled_lines(first.cause.lines)}"
        sentences += [f"{cause} explains it.", first.cause.message]
    else:
        if isinstance(lanes, Lanes):
            where = "" if lanes.whole else " in the work-group that was replayed"
            sentences.append(f"No race or uninitialised read{where} explains it.")
        sentences += _other_reasons(first, a, b, rounded)
    if isinstance(lanes, str):
        sentences.append(f"The kernel was not replayed: {lanes.rstrip('.')}.")
    elif first.writer and not first.differing_input and not first.cause:
        sentences.append(_third_opinion(first, lanes))
    first.explanation = " ".join(sentences)


def _dispatch(lanes: Lanes) -> Dispatch:
    dispatch = lanes.trace.dispatch_of(lanes.command)
    assert dispatch is not None
    return dispatch


def _cause(lanes: Lanes, buffer: BufferDifference) -> Finding | None:
    """An error on this buffer, or on memory that the kernel reads and so may pass on to it."""
    dispatch = _dispatch(lanes)
    batches, own = dispatch.batches, dispatch.arguments[buffer.argument].allocation
    reach = {own, *np.unique(batches.allocation[~is_write(batches.kind)]).tolist()}
    causes = [
        error
        for error in dispatch_errors(lanes.trace, dispatch)
        if error.kind in _CAUSES
        and (error.kind != "data-race" or error.details["allocation"] in reach)
    ]
    return min(causes, key=lambda error: error.details.get("allocation") != own, default=None)


def _other_reasons(first: FirstDifference, a: Kernels, b: Kernels, rounded: bool) -> list[str]:
    reasons = []
    one, other = a.program(first.command_a), b.program(first.command_b)
    if one.source and other.source and one.source != other.source:
        reasons.append("The two programs' source differs.")
    if one.options != other.options:
        reasons.append(f"The build options differ: '{one.options}' and '{other.options}'.")
    for which, what in (("global", "global"), ("local", "work-group")):
        sizes = [
            spelled_shape(a.trace, first.command_a, which),
            spelled_shape(b.trace, first.command_b, which),
        ]
        if all(sizes) and sizes[0] != sizes[1]:
            reasons.append(f"The {what} size differs: {sizes[0]} and {sizes[1]}.")
    if any(map(Kernels.rests_on_the_drivers_groups, (a, b), (first.command_a, first.command_b))):
        reasons.append(
            "The launch leaves the work-group size to the driver, and the kernel may depend on it."
        )
    if first.lanes and (_dispatch(first.lanes).batches.kind == AccessKind.ATOMIC_UPDATE).any():
        reasons.append("The kernel uses atomics, whose order a device may choose.")
        buffer = first.buffers[0]
        if np.array_equal(np.sort(buffer.a[buffer.differs]), np.sort(buffer.b[buffer.differs])):
            reasons.append(
                "Both sides hold the same values in another order: if that is allowed, pass "
                f"--any-order {buffer.name}."
            )
    x, y = first.values
    if x.dtype.kind == "f" and abs(float(x) - float(y)) <= _ROUNDING * abs(float(x)):
        apart = int(ulps_apart(np.array([x]), np.array([y]))[0])
        origin = "rounding in earlier kernels has grown" if rounded else "this may be rounding"
        reasons.append(f"The values are {apart:,} ULPs apart, so {origin}: see the tolerances.")
    return reasons


def _third_opinion(first: FirstDifference, lanes: Lanes) -> str:
    dispatch, buffer = _dispatch(lanes), first.buffers[0]
    own = dispatch.arguments[buffer.argument]
    memory = simulated(dispatch, own.allocation)
    if memory is None or lanes.trace.capture_of(lanes.command) is None:
        return ""
    start = own.offset_bytes + first.index * buffer.a.itemsize
    value = memory.after[start : start + buffer.a.itemsize].view(buffer.a.dtype)[0]
    same = [
        side for side, x in zip("AB", first.values, strict=True) if x.tobytes() == value.tobytes()
    ]
    whose = f"as {same[0]} does" if same else "unlike either"
    return f"The simulator, running {lanes.side}'s kernel, gets {value!s}, {whose}."
