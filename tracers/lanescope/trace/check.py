"""Checks that a trace's parts agree with one another, so that no reader has to."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

import numpy as np

from lanescope.trace.api_trace import (
    Access,
    BufferKind,
    CallKind,
    CommandKind,
    Commands,
    PlacedImage,
    Queue,
)
from lanescope.trace.bounds import (
    LARGEST,
    MAX_BUFFER_BYTES,
    check_indexes,
    each_row,
    never_falls,
    row_of,
    within,
)
from lanescope.trace.captures import Box, Capture, Payload
from lanescope.trace.check_lanes import check_dispatch
from lanescope.trace.check_measured import check_measurement
from lanescope.trace.chunks import stored
from lanescope.trace.images import Image
from lanescope.trace.joins import follow
from lanescope.trace.kernels import ArgumentKind
from lanescope.trace.model import Trace
from lanescope.trace.ranges import MAX_RANGES, UNBOUNDED
from lanescope.trace.table import NONE

Part = TypeVar("Part")

_NEEDED = frozenset(
    ("waits.command", "waits.on", "syncs.call", "syncs.command", "uses.command", "uses.buffer")
) | {
    "argument_lists.argument",
    "mappings.map",
    "mappings.buffer",
    "changed_sources.command",
    "changed_sources.call",
}


def check_trace(trace: Trace) -> None:
    """Raises ValueError, naming the part that is wrong."""
    check_indexes(trace, _NEEDED)
    within("epoch_ns", trace.epoch_ns, -LARGEST // 2)
    within("calls.kind", trace.calls.kind, 0, max(CallKind))
    within("frames.line", trace.frames.line)
    within("commands.kind", trace.commands.kind, 0, max(CommandKind))
    _check_times(trace.commands)
    within("shapes.dimensions", trace.shapes.dimensions, 0, 3)
    within("buffers.kind", trace.buffers.kind, 0, max(BufferKind))
    within("buffers.size_bytes", trace.buffers.size_bytes, 0, MAX_BUFFER_BYTES)
    if "address" in trace.buffers.given:
        ends = trace.buffers.address + trace.buffers.size_bytes.astype(np.uint64)
        each_row("buffers.address is too high for its size", ends >= trace.buffers.address)
    within("uses.access", trace.uses.access, 0, Access.READ | Access.WRITE)
    within("uses.offset_bytes", trace.uses.offset_bytes, 0, MAX_BUFFER_BYTES)
    within("uses.size_bytes", trace.uses.size_bytes, 0, MAX_BUFFER_BYTES)
    within("mappings.offset_bytes", trace.mappings.offset_bytes, 0, MAX_BUFFER_BYTES)
    within("mappings.size_bytes", trace.mappings.size_bytes, 0, MAX_BUFFER_BYTES)
    never_falls("uses.command", trace.uses.command)
    _check_arguments(trace)
    _check_ranges(trace)
    _check_each(trace, "queues", trace.queues, _check_queue)
    _check_each(trace, "images", trace.images, _check_image)
    made = {(each.buffer, each.offset_bytes, each.image) for each in trace.images}
    _check_each(trace, "captures", trace.captures, partial(_check_capture, made=made))
    _check_each(trace, "payloads", trace.payloads, _check_payload)
    _check_each(trace, "host_data", trace.host_data, _check_payload)
    _check_each(trace, "transfer_ends", trace.transfer_ends, _check_payload)
    _check_each(trace, "boxes", trace.boxes, _check_box)
    _check_each(trace, "dispatches", trace.dispatches, partial(check_dispatch, sound=set()))
    if len({dispatch.command for dispatch in trace.dispatches}) < len(trace.dispatches):
        raise ValueError("two dispatches belong to one command")
    if len({each.command for each in trace.measurements}) < len(trace.measurements):
        raise ValueError("two measurements belong to one command")
    _check_each(trace, "measurements", trace.measurements, check_measurement)


def _check_times(commands: Commands) -> None:
    """The difference of two trusted times must fit in 64 bits."""
    for name in ("start_ns", "end_ns"):
        possible = np.abs(getattr(commands, name)) < LARGEST  # NO_TIME stays negative
        if not possible.all():
            each_row(f"commands.{name} is over a century out", possible | ~commands.timed())


def _check_arguments(trace: Trace) -> None:
    arguments = trace.arguments
    within("arguments.kind", arguments.kind, 0, max(ArgumentKind))
    within("arguments.size_bytes", arguments.size_bytes, 0, MAX_BUFFER_BYTES)
    within("arguments.offset_bytes", arguments.offset_bytes, 0, MAX_BUFFER_BYTES)
    has_bytes = np.isin(arguments.kind, (ArgumentKind.VALUE, ArgumentKind.POINTER))
    stored = arguments.first_byte + arguments.size_bytes <= len(trace.argument_bytes)
    each_row("an argument lacks its bytes", ~has_bytes | (arguments.first_byte != NONE) & stored)
    in_memory = arguments.kind == ArgumentKind.MEMORY
    each_row("an argument lacks its buffer", ~in_memory | (arguments.buffer != NONE))
    if len(trace.argument_lists):
        counts = np.array([len(kernel.parameters) for kernel in trace.kernels])
        count = follow(trace.commands.shape, follow(trace.shapes.kernel, counts, 0), 0)
        first = trace.commands.first_argument
        fits = (first == NONE) | (first + count <= len(trace.argument_lists))
        each_row("a command has too few arguments", fits)


def _check_ranges(trace: Trace) -> None:
    uses, ranges, most = trace.uses, trace.ranges, 4 * UNBOUNDED
    within("uses.range_count", uses.range_count, 0, MAX_RANGES)
    stored = uses.first_range.astype(np.int64) + uses.range_count <= len(ranges)
    each_row(
        "a use lacks its ranges", (uses.range_count == 0) | (uses.first_range != NONE) & stored
    )
    within("ranges.offset_bytes", ranges.offset_bytes, -most, most)
    within("ranges.size_bytes", ranges.size_bytes, 0, most)
    within("ranges.stride_bytes", ranges.stride_bytes, 0, most)
    within("ranges.count", ranges.count, 1, most)
    each_row("a range is too long", ranges.count - 1 <= most // ranges.stride_bytes.clip(1))


def _check_each(
    trace: Trace, name: str, parts: Sequence[Part], check: Callable[[Part, Trace], None]
) -> None:
    for index, part in enumerate(parts):
        try:
            check(part, trace)
        except ValueError as error:
            raise ValueError(f"in {name}[{index}], {error}") from None


def _check_queue(queue: Queue, trace: Trace) -> None:
    row_of("device", queue.device, trace.devices)


def _check_image(placed: PlacedImage, trace: Trace) -> None:
    row_of("buffer", placed.buffer, trace.buffers)
    room = int(trace.buffers.size_bytes[placed.buffer]) - placed.image.size_bytes
    if not 0 <= placed.offset_bytes <= room:
        raise ValueError("it does not fit its buffer")


def _check_capture(capture: Capture, trace: Trace, made: set[tuple[int, int, Image]]) -> None:
    row_of("command", capture.command, trace.commands)
    for snapshot in capture.snapshots:
        row_of("a snapshot's buffer", snapshot.buffer, trace.buffers)
        size_bytes = snapshot.size_bytes
        room = int(trace.buffers.size_bytes[snapshot.buffer]) - size_bytes
        within("a snapshot's offset_bytes", snapshot.offset_bytes, 0, room)
        within("a snapshot's lead_ns", snapshot.lead_ns or 0)
        within("a snapshot's lag_ns", snapshot.lag_ns or 0)
        for contents in (stored(snapshot, "after"), stored(snapshot, "defined")):
            if contents is not None and len(contents) != size_bytes:
                raise ValueError("the parts of a snapshot differ in length")
    for argument in capture.arguments:
        row_of("an argument's snapshot", argument.snapshot, capture.snapshots, optional=True)
        within("an argument's offset_bytes", argument.offset_bytes)
        within("an argument's local_bytes", argument.local_bytes)
        if argument.image:
            row_of("an image's snapshot", argument.snapshot, capture.snapshots)
            snapshot = capture.snapshots[argument.snapshot]
            if argument.offset_bytes > snapshot.size_bytes - argument.image.size_bytes:
                raise ValueError("an image does not fit its snapshot")
            start = snapshot.offset_bytes + argument.offset_bytes
            if (snapshot.buffer, start, argument.image) not in made:
                raise ValueError("an argument's image is none of the trace's images")


def _check_box(box: Box, trace: Trace) -> None:
    row_of("command", box.command, trace.commands)
    if not box.is_possible:
        raise ValueError("it is empty or too large, or its rows overlap")


def _check_payload(payload: Payload, trace: Trace) -> None:
    row_of("command", payload.command, trace.commands, optional=True)
    row_of("buffer", payload.buffer, trace.buffers)
    within("offset_bytes", payload.offset_bytes)
    within("size_bytes", payload.size_bytes)
    if payload.size_bytes and not len(stored(payload, "data")):
        raise ValueError("data is empty")
