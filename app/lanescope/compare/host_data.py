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
    changed = set(trace.changed_sources.command.tolist())
    starts = np.where(buffers.on_host, buffers.host_address, buffers.address)
    shared = starts[starts != 0], buffers.size_bytes[starts != 0]
    in_order = len(trace.queues) == 1 and trace.queues[0].in_order
    finishes = np.flatnonzero((trace.calls.kind == CallKind.FINISH) & (len(trace.queues) == 1))
    round_of = finishes.searchsorted(commands.call)  # Nothing is under way from one to the next.
    kinds = (CommandKind.READ, CommandKind.MAP, CommandKind.OTHER)
    writers = np.flatnonzero(np.isin(commands.kind, kinds))

    def is_alone(command: int, size_bytes: int) -> bool:
        others = writers[(round_of[writers] == round_of[command]) & (writers != command)]
        later_count = not (in_order and commands.kind[command] == CommandKind.WRITE)
        others = others[np.where(others < command, ~blocks[others], later_count)]
        own = int(commands.host_address[command]), size_bytes
        meet = _overlap(commands.host_address[others], commands.size_bytes[others], *own)
        anywhere = commands.kind[others] != CommandKind.READ
        return not ((meet | anywhere).any() or _overlap(*shared, *own).any())

    for each in trace.host_data:
        if (command := each.command) == NONE:
            continue
        is_doubtful = has_other_writers or command in changed
        if blocks[command] or (not is_doubtful and is_alone(command, each.size_bytes)):
            yield each


def _overlap(starts: NDArray[np.uint64], sizes: Ints, start: int, size: int) -> Bools:
    found: Bools = (starts < start + size) & (start < starts + sizes.astype(np.uint64))
    return found
