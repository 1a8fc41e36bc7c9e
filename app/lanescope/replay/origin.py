"""Where a value came from: a tree that opens backwards, a level at a time as it is asked for.

It leads through arithmetic, loads, other lanes' stores, copies and earlier dispatches, to ids,
constants and inputs. Steps here are trace-wide.
"""

from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from lanescope.replay.address import Address, address_of
from lanescope.replay.history import Write, bytes_at, last_write
from lanescope.replay.regions import Element, element_at
from lanescope.replay.registers.nodes import Explanation, Origin, OriginKind
from lanescope.replay.registers.reexecuting import naming_of
from lanescope.replay.registers.tracing import LaneTracer
from lanescope.replay.stale import concurrent_writers_of
from lanescope.replay.values import Value
from lanescope.sim.captured.concurrent_writers import within
from lanescope.sim.interpreter.reexecution.history import Instance
from lanescope.spirv.element_types import unpadded
from lanescope.trace import record
from lanescope.trace.lanes import AccessKind, Dispatch
from lanescope.trace.model import Trace
from lanescope.trace.table import NONE

__all__ = ["Origin", "OriginKind", "origin_of_element", "origin_of_value"]


def origin_of_element(trace: Trace, element: Element, step: int | None = None) -> Origin:
    """As it was just after a step, or at the end."""
    if members := element.members:
        parts = {name: origin_of_element(trace, member, step) for name, member in members.items()}
        return Origin(
            element.name,
            OriginKind.ELEMENT,
            {name: part.shown for name, part in parts.items()},
            "a struct",
            address=element.address,
            explain=lambda: ("", list(parts.values())),
        )
    return replace(_element(trace, element.address, element.dtype, step), what=element.name)


def origin_of_value(trace: Trace, dispatch: Dispatch, step: int, lane: int, value: Value) -> Origin:
    """Of a value that `values` gave for this lane at one of the dispatch's own steps."""
    variable, tracer = value.variable, _tracer(trace, dispatch, lane)
    storage, now, naming = variable.storage, tracer.after(step), naming_of(dispatch)
    components = [] if value.value is None else unpadded(naming.module, variable.type)

    def part(index: int) -> Origin:
        if storage is None or not storage.number:
            registers = storage.registers if storage else variable.registers
            return tracer.register(registers[index], now, variable.with_sign)
        offset, leaf = variable.type.leaves[index]
        row = naming.program.numbers.index(storage.number)
        component = _flat(value.value)[components.index(index)]
        found = tracer.private(row, offset, component, leaf.size, now)
        return replace(found, what=naming.component(variable.name, variable.type, index))

    if variable.points_to:
        return Origin(variable.name, OriginKind.CONSTANT, value.value, "a variable's address")
    if variable.type.components == 1:
        return part(0)
    return Origin(
        variable.name,
        OriginKind.VARIABLE,
        value.value,
        explain=lambda: ("", list(map(part, components))),
    )


def _flat(value: Any) -> list[Any]:
    if isinstance(value, dict | list):
        parts = value.values() if isinstance(value, dict) else value
        return [leaf for each in parts for leaf in _flat(each)]
    return [value]


def _tracer(trace: Trace, dispatch: Dispatch, lane: int) -> LaneTracer:
    return LaneTracer(trace, dispatch, lane, partial(_element, trace))


def _element(
    trace: Trace,
    address: Address,
    dtype: np.dtype[Any],
    step: int | None,
    access: int | None = None,
) -> Origin:
    write, data = last_write(trace, address, step, access), bytes_at(trace, address, step, access)
    shown = None if data is None or len(data) != dtype.itemsize else np.frombuffer(data, dtype)[0]
    name = element_at(trace, address).name
    if access is not None and (raced := _raced_load(trace, address, step, write, data)):
        loaded, note = np.frombuffer(raced, dtype)[0], "as captured while another command wrote it"
        return Origin(name, OriginKind.ELEMENT, loaded, note, address=address, certain=False)
    if write is None:
        return Origin(name, OriginKind.UNDEFINED, None, "unwritten", address=address)
    found = Origin(
        name,
        OriginKind.ELEMENT,
        shown,
        _note(trace, write),
        by=write.by,
        command=write.command,
        step=write.step if write.command != NONE else None,
        lane=write.lane,
        item=write.item,
        line=write.line,
        address=address,
        certain=write.certain,
    )
    if source := write.source:
        return replace(
            found, explain=lambda: ("", [_element(trace, source, dtype, write.step - 1)])
        )
    dispatch = trace.dispatch_of(write.command)
    if write.lane == NONE or dispatch is None or not dispatch.module:
        return found
    if write.kind is AccessKind.ASYNC_WRITE:
        return replace(
            found, explain=partial(_async_source, trace, dispatch, write, address, dtype)
        )

    stored = cache(partial(_stored, trace, dispatch, write, address))

    def indexes() -> list[Origin]:
        instance = stored()[1]
        return _tracer(trace, dispatch, write.lane).indexes(instance) if instance else []

    return replace(found, explain=lambda: stored()[0], find_indexes=indexes)


def _raced_load(
    trace: Trace, address: Address, step: int | None, write: Write | None, data: bytes | None
) -> bytes | None:
    """What a replayed lane loaded, if that came from a snapshot which lacks the last write."""
    command, buffer = trace.steps.locate(step or 0)[0], address.region.buffer
    if write is None or write.command == command or buffer == NONE:
        return None
    writers = concurrent_writers_of(trace)
    if not len(within(writers.earlier(command, buffer), address.span)):
        return None
    seen = writers.snapshot_bytes(command, buffer, address.span)
    return seen[0] if seen and seen[0] != data else None


def _locate(dispatch: Dispatch, access: int, address: Address) -> tuple[int, int, int]:
    """An access's batch and allocation, and where an address lies in that allocation."""
    batch = int(record.batch_of(dispatch, np.array([access]))[0])
    row = int(dispatch.batches.allocation[batch])
    return batch, row, address.offset_bytes - address_of(dispatch, row, 0, 0, 0).offset_bytes


def _stored(
    trace: Trace, dispatch: Dispatch, write: Write, address: Address
) -> tuple[Explanation, Instance | None]:
    _, row, offset = _locate(dispatch, write.access, address)
    step = write.step - trace.steps.before(write.command)
    return _tracer(trace, dispatch, write.lane).written(step, row, offset, address.size_bytes)


def _async_source(
    trace: Trace, dispatch: Dispatch, write: Write, address: Address, dtype: np.dtype[Any]
) -> Explanation:
    """An async copy's reads are the batch before its writes, in the same order."""
    batches, offsets = dispatch.batches, dispatch.accesses.offset
    batch, _, offset = _locate(dispatch, write.access, address)
    reads = batch - 1
    if batches.kind[reads] != AccessKind.ASYNC_READ or batches.count[reads] != batches.count[batch]:
        return "", []
    access = write.access - int(batches.count[batch])
    start = int(offsets[access]) + offset - int(offsets[write.access])
    source = address_of(dispatch, int(batches.allocation[reads]), write.lane, start, dtype.itemsize)
    return "", [_element(trace, source, dtype, write.step, access)]


def _note(trace: Trace, write: Write) -> str:
    if write.command == NONE:
        return "initial data"
    if write.lane != NONE:
        return "an async copy" if write.kind is AccessKind.ASYNC_WRITE else ""
    who = f"{write.by.as_subject(trace.command_name(write.command))} (command {write.command})"
    return f"written by {who}" if write.certain else f"{who} may have written it"
