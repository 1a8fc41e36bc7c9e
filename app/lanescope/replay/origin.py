"""Where a value came from: a tree that opens backwards, a level at a time as it is asked for.

It leads through arithmetic, loads, other lanes' stores, copies and earlier dispatches, to ids,
constants and inputs. A kernel that was captured and not replayed is simulated when the tree reaches
it. Steps here are trace-wide.
"""

from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from lanescope.replay.address import Address, address_of
from lanescope.replay.aside import is_aside, lanes_of
from lanescope.replay.history import Write, bytes_before, write_before
from lanescope.replay.moments import Moment, before_access, moment_of
from lanescope.replay.regions import Element, element_at, layout_of
from lanescope.replay.registers.nodes import Explanation, Origin, OriginKind
from lanescope.replay.registers.reexecuting import naming_of
from lanescope.replay.registers.tracing import LaneTracer
from lanescope.replay.shown import text_of
from lanescope.replay.values import Value
from lanescope.sim.captured.concurrent_writers import concurrent_writers_of, within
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
        kind = "a pixel" if element.name.endswith(")") else "a struct"  # as in `out(3, 5)`
        return Origin(
            element.name,
            OriginKind.ELEMENT,
            {name: part.shown for name, part in parts.items()},
            "a texel" if layout_of(trace, element.address.region).image else kind,
            address=element.address,
            explain=lambda: ("", list(parts.values())),
        )
    found = _element(trace, element.address, element.dtype, moment_of(trace, step), loaded=False)
    return replace(found, what=element.name)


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
    trace: Trace, address: Address, dtype: np.dtype[Any], moment: Moment, *, loaded: bool = True
) -> Origin:
    """`loaded`: by the access that follows the moment."""
    write = write_before(trace, address, moment, simulate=True)
    data = bytes_before(trace, address, moment)
    shown, name = _number(data, dtype), element_at(trace, address).name
    if loaded and (raced := _raced_load(trace, address, moment, write, data)):
        note = "as captured while another command wrote it"
        return Origin(
            name, OriginKind.ELEMENT, _number(raced, dtype), note, address=address, certain=False
        )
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
        own_step=write.own_step,
    )
    if source := write.source:
        copied = partial(_element, trace, source, dtype, moment_of(trace, write.step - 1))
        return replace(found, explain=lambda: ("", [copied(loaded=False)]))
    dispatch = None if write.lane == NONE else lanes_of(trace, write.command)
    if dispatch is None or not dispatch.module:
        return found
    if is_aside(trace, dispatch) and data not in (None, write.data):
        simulated = text_of(_number(write.data, dtype))
        found = replace(found, note=f"the device's; the simulator gives {simulated}")
    if write.kind is AccessKind.ASYNC_WRITE:
        return replace(
            found, explain=partial(_async_source, trace, dispatch, write, address, dtype)
        )
    stored = cache(partial(_stored, trace, dispatch, write, address))

    def indexes() -> list[Origin]:
        instance = stored()[1]
        return _tracer(trace, dispatch, write.lane).indexes(instance) if instance else []

    return replace(found, explain=lambda: stored()[0], find_indexes=indexes)


def _number(data: bytes | None, dtype: np.dtype[Any]) -> Any:
    return None if data is None or len(data) != dtype.itemsize else np.frombuffer(data, dtype)[0]


def _raced_load(
    trace: Trace, address: Address, moment: Moment, write: Write | None, data: bytes | None
) -> bytes | None:
    """What a replayed lane loaded, if that came from a snapshot which lacks the last write."""
    command, buffer = int(trace.steps.order[moment.turn]), address.region.buffer
    if write is None or write.command == command or buffer == NONE:
        return None
    writers = concurrent_writers_of(trace)
    if not len(within(writers.earlier(command, buffer), address.span)):
        return None
    seen = writers.snapshot_bytes(command, buffer, address.span)
    return seen[0] if seen and seen[0] != data else None


def _locate(write: Write, address: Address) -> tuple[Dispatch, int, int, int]:
    """A lane's write as a detail, its access and its batch there; and where an address lies in the
    allocation that it wrote."""
    assert write.locate is not None
    detail, access = write.locate()
    batch = int(record.batch_of(detail, np.array([access]))[0])
    start = detail.allocations[detail.batches.allocation[batch]].start_bytes
    return detail, access, batch, address.offset_bytes - start


def _stored(
    trace: Trace, dispatch: Dispatch, write: Write, address: Address
) -> tuple[Explanation, Instance | None]:
    detail, _, batch, offset = _locate(write, address)
    tracer, row = _tracer(trace, dispatch, write.lane), int(detail.batches.allocation[batch])
    return tracer.written(write.own_step, row, offset, address.size_bytes)


def _async_source(
    trace: Trace, dispatch: Dispatch, write: Write, address: Address, dtype: np.dtype[Any]
) -> Explanation:
    """An async copy's reads are the batch before its writes, in the same order."""
    detail, access, batch, offset = _locate(write, address)
    batches, offsets, reads = detail.batches, detail.accesses.offset, batch - 1
    if batches.kind[reads] != AccessKind.ASYNC_READ or batches.count[reads] != batches.count[batch]:
        return "", []
    read = access - int(batches.count[batch])
    start = int(offsets[read]) + offset - int(offsets[access])
    source = address_of(dispatch, int(batches.allocation[reads]), write.lane, start, dtype.itemsize)
    return "", [_element(trace, source, dtype, before_access(trace, dispatch, detail, read))]


def _note(trace: Trace, write: Write) -> str:
    if write.command == NONE:
        return "initial data"
    if write.lane != NONE:
        return "an async copy" if write.kind is AccessKind.ASYNC_WRITE else ""
    who = f"{write.by.as_subject(trace.command_name(write.command))} (command {write.command})"
    return f"written by {who}" if write.certain else f"{who} may have written it"
