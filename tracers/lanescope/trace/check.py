"""Checks that a trace's rows refer to rows that exist, so that no reader has to.

The lanes and offsets of accesses are left unread: they are most of a large file.
"""

from dataclasses import fields

import numpy as np

from lanescope.trace.lanes import AccessKind, Dispatch
from lanescope.trace.model import Trace
from lanescope.trace.table import NONE, Table


def check_trace(trace: Trace) -> None:
    """Raises ValueError, naming the part that is wrong."""
    _check_tables(trace)
    for queue in trace.queues:
        _check_index("a queue's device", queue.device, len(trace.devices))
    for capture in trace.captures:
        _check_index("a capture's command", capture.command, len(trace.commands))
        for snapshot in capture.snapshots:
            _check_index("a snapshot's buffer", snapshot.buffer, len(trace.buffers))
        for argument in capture.arguments:
            _check_index("an argument's snapshot", argument.snapshot, len(capture.snapshots), NONE)
    for payload in trace.payloads:
        _check_index("a payload's command", payload.command, len(trace.commands), NONE)
        _check_index("a payload's buffer", payload.buffer, len(trace.buffers))
    for dispatch in trace.dispatches:
        _check_index("a dispatch's command", dispatch.command, len(trace.commands))
        _check_dispatch(dispatch, len(trace.buffers))


def _check_dispatch(dispatch: Dispatch, buffer_count: int) -> None:
    _check_tables(dispatch)
    geometry = dispatch.geometry
    if min(*geometry.global_size, *geometry.local_size) < 1 or not 1 <= geometry.width <= 64:
        raise ValueError("a dispatch has an impossible geometry")
    for allocation in dispatch.allocations:
        _check_index("an allocation's buffer", allocation.buffer, buffer_count, NONE)
        for contents in (allocation.initial, allocation.defined):
            if contents is not None and len(contents) != allocation.size_bytes:
                raise ValueError(f"the contents of {allocation.name} have the wrong length")
    for argument in dispatch.arguments:
        _check_index("an argument", argument.allocation, len(dispatch.allocations), NONE)
    for fault in dispatch.faults:
        _check_index("a fault's code", fault.code, len(dispatch.code))
        _check_index("a fault's allocation", fault.allocation, len(dispatch.allocations), NONE)

    runs, sets, batches = dispatch.runs, dispatch.lane_sets, dispatch.batches
    if len(runs) and (runs.code + runs.length).max() > len(dispatch.code):
        raise ValueError("a run goes past the end of its code")
    if len(sets) and (sets.first + sets.count).max() > len(dispatch.masks):
        raise ValueError("a set of lanes goes past the end of the masks")
    if batches.count.sum(dtype=np.int64) != len(dispatch.accesses):
        raise ValueError("the batches do not add up to the accesses")
    if len(batches):
        copies = 2 if batches.kind[-1] == AccessKind.ATOMIC_UPDATE else 1
        size = copies * int(batches.count[-1]) * int(batches.size_bytes[-1])
        if int(batches.first_value[-1]) + size > len(dispatch.values):
            raise ValueError("a batch goes past the end of the values")


def _check_tables(owner: Trace | Dispatch) -> None:
    for part in fields(owner):
        table = getattr(owner, part.name)
        if not isinstance(table, Table) or not len(table):
            continue
        for name, values in table.given.items():
            if target := table.schema[name].into:
                for extreme in (values.min(), values.max()):
                    _check_index(f"{part.name}.{name}", extreme, len(getattr(owner, target)), NONE)


def _check_index(what: str, index: int, length: int, lowest: int = 0) -> None:
    if not lowest <= index < length:
        raise ValueError(f"{what} names row {index}, which does not exist")
