"""Cuts a trace down to a range of time."""

from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from lanescope.evidence.problems import Cropped
from lanescope.trace.api_trace import NO_TIME, Problem
from lanescope.trace.captures import Box, Capture, Payload
from lanescope.trace.chunks import replace_stored
from lanescope.trace.errors import InputError
from lanescope.trace.model import Trace
from lanescope.trace.table import NONE
from lanescope.wording.units import duration

Part = TypeVar("Part", Box, Capture, Payload)


def crop(trace: Trace, start_ns: int, end_ns: int) -> Trace:
    """Keeps whole each command and call that touches the range, and those commands' calls.

    Times stay as they were, and ids are counted again from 0.
    """
    if end_ns <= start_ns:
        raise InputError("the range of time must end after it starts")
    commands, calls = trace.commands, trace.calls
    kept_calls = _touches(calls.start_ns, calls.end_ns, start_ns, end_ns)
    kept = _touches(commands.start_ns, commands.end_ns, start_ns, end_ns)
    kept |= ~commands.timed() & np.append(kept_calls, False)[commands.call]
    for made in (commands.call, commands.append_call):
        kept_calls[made[kept & (made != NONE)]] = True
    if not kept.any() and not kept_calls.any():
        last = max(calls.end_ns.max(initial=0), commands.end_ns[commands.timed()].max(initial=0))
        raise InputError(f"nothing happens in that range of time; the trace lasts {duration(last)}")

    row, call = _new_rows(kept), _new_rows(kept_calls)
    waits, syncs, uses = trace.waits, trace.syncs, trace.uses
    waits = waits.replace(command=row[waits.command], on=row[waits.on])
    syncs = syncs.replace(call=call[syncs.call], command=row[syncs.command])
    mappings, changed = trace.mappings, trace.changed_sources
    mappings = mappings.take(kept[mappings.map] & np.append(kept, True)[mappings.unmap])
    changed = changed.take(kept[changed.command] & kept_calls[changed.call])
    problems = list(trace.problems)
    if left_out := int((~kept).sum()):
        problems.append(Problem.of(Cropped(left_out)))

    def moved(parts: list[Part]) -> list[Part]:
        staying = [part for part in parts if part.command == NONE or kept[part.command]]
        return [replace_stored(part, command=int(row[part.command])) for part in staying]

    return replace(
        trace,
        problems=problems,
        calls=calls.take(kept_calls),
        commands=commands.replace(
            call=call[commands.call], append_call=call[commands.append_call]
        ).take(kept),
        waits=waits.take((waits.command != NONE) & (waits.on != NONE)),
        syncs=syncs.take((syncs.call != NONE) & (syncs.command != NONE)),
        uses=uses.replace(command=row[uses.command]).take(kept[uses.command]),
        mappings=mappings.replace(map=row[mappings.map], unmap=row[mappings.unmap]),
        changed_sources=changed.replace(command=row[changed.command], call=call[changed.call]),
        buffers=trace.buffers.replace(call=call[trace.buffers.call]),
        captures=moved(trace.captures),
        host_data=moved(trace.host_data),
        transfer_ends=moved(trace.transfer_ends),
        boxes=moved(trace.boxes),
        payloads=moved(trace.payloads),
        measurements=[each.renumbered(row) for each in trace.measurements if kept[each.command]],
        dispatches=[
            each.changed(command=int(row[each.command]))
            for each in trace.dispatches
            if kept[each.command]
        ],
    )


def _touches(start: NDArray[Any], end: NDArray[Any], low: int, high: int) -> NDArray[np.bool_]:
    found: NDArray[np.bool_] = (start != NO_TIME) & (start < high) & ((end > low) | (start >= low))
    return found


def _new_rows(kept: NDArray[np.bool_]) -> NDArray[np.int64]:
    """Each row's new number. There is one more at the end, so that NONE gives NONE."""
    return np.append(np.where(kept, np.cumsum(kept) - 1, NONE), NONE)
