"""Which of the host's data that a trace keeps is sure to be what a transfer moved.

It is if the call blocked. Otherwise nothing else may have been able to write the host's memory
while the transfer was under way.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from lanescope.trace.api_trace import CallKind, CommandFlag, CommandKind
from lanescope.trace.arrays import Bools, Ints
from lanescope.trace.captures import Payload
from lanescope.trace.model import Trace
from lanescope.trace.table import NONE


def steady_host_data(trace: Trace) -> Iterator[Payload]:
    commands, buffers = trace.commands, trace.buffers
    blocks = commands.has(CommandFlag.BLOCKING)
    has_other_writers = len(trace.threads) > 1 or CommandKind.HOST_EVENT in commands.kind
    starts = np.where(buffers.on_host, buffers.host_address, buffers.address)
    shared = starts[starts != 0], buffers.size_bytes[starts != 0]
    seen, spans = _seen_to_end(trace), _host_spans(trace)
    noticed = trace.changed_sources  # as a wait began. After the upload's own, the host is free.
    changed = set(noticed.command[noticed.call <= seen[noticed.command]].tolist())
    kinds = (CommandKind.READ, CommandKind.MAP, CommandKind.OTHER)
    writers = np.flatnonzero(np.isin(commands.kind, kinds))

    def is_alone(command: int) -> bool:
        meanwhile = (seen[writers] >= commands.call[command]) & (writers != command)
        others = writers[meanwhile & (commands.call[writers] <= seen[command])]
        queue = commands.queue[command]
        if commands.kind[command] == CommandKind.WRITE and trace.queues[queue].in_order:
            others = others[(others < command) | (commands.queue[others] != queue)]
        own = int(commands.host_address[command]), int(spans[command])
        meet = _overlap(commands.host_address[others], spans[others], *own)
        anywhere = commands.kind[others] != CommandKind.READ
        return not ((meet | anywhere).any() or _overlap(*shared, *own).any())

    for each in trace.host_data:
        if (command := each.command) == NONE or commands.queue[command] == NONE:
            continue
        if blocks[command] or (not (has_other_writers or command in changed) and is_alone(command)):
            yield each


def _seen_to_end(trace: Trace) -> Ints:
    """For each command, a call by whose return the host knew that it had ended."""
    commands, calls = trace.commands, trace.calls
    seen = np.where(commands.has(CommandFlag.BLOCKING), commands.call, len(calls)).astype(np.int64)
    np.minimum.at(seen, trace.syncs.command, trace.syncs.call)
    for row, queue in enumerate(trace.queues):
        own = np.flatnonzero(commands.queue == row)
        finishes = np.flatnonzero((calls.kind == CallKind.FINISH) & (calls.queue == row))
        finish = np.append(finishes, len(calls))[finishes.searchsorted(commands.call[own])]
        seen[own] = np.minimum(seen[own], finish)
        if queue.in_order:
            seen[own[::-1]] = np.minimum.accumulate(seen[own[::-1]])
    return seen


def _host_spans(trace: Trace) -> Ints:
    spans = trace.commands.size_bytes.astype(np.int64)
    for box in trace.boxes:
        if box.written == (trace.commands.kind[box.command] == CommandKind.READ):
            spans[box.command] = box.span_bytes
    return spans


def _overlap(starts: NDArray[np.uint64], sizes: Ints, start: int, size: int) -> Bools:
    found: Bools = (starts < start + size) & (start < starts + sizes.astype(np.uint64))
    return found
