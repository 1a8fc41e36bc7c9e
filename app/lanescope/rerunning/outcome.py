"""The trace of a rerun: the original's commands, with the device, times and outputs of this run.

Every command keeps its row, so that `diff` pairs each launch with its own. Those that did not run
have no times, and there are no host calls.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from lanescope.rerunning.probes.measuring import Probing
from lanescope.trace.api_trace import (
    NO_TIME,
    Calls,
    ChangedSources,
    CommandFlag,
    Commands,
    Device,
    Shapes,
    Syncs,
)
from lanescope.trace.captures import Capture
from lanescope.trace.model import Source, Trace
from lanescope.trace.stacks import Frames
from lanescope.trace.table import NONE

_OF_THE_ORIGINAL_RUN = ("call", "append_call", "queued_ns", "submitted_ns")
_OF_THE_CODE = CommandFlag.USES_KNOWN | CommandFlag.ANALYSED


def trace_of_rerun(
    trace: Trace,
    device: Device,
    captures: list[Capture],
    durations_ns: Mapping[int, int | None],
    probings: Mapping[int, Probing],
) -> Trace:
    """`durations_ns` has the launches that ran, in that order; None where the driver gave none."""
    columns = {k: v for k, v in trace.commands.given.items() if k not in _OF_THE_ORIGINAL_RUN}
    start_ns, end_ns = _laid_out(len(trace.commands), durations_ns, probings)
    flags = trace.commands.flags & int(_OF_THE_CODE)
    origin = ", ".join(f"{each.name} ({each.api})" for each in trace.devices)
    return replace(
        trace,
        source=Source.RERUN,
        title=f"{trace.title or 'A trace'}, rerun on {device.name}",
        made_by="a rerun of launches alone, laid end to end unless they ran together",
        epoch_ns=0,
        timing_disturbed=False,
        details={"inputs from": origin},
        devices=[device],
        queues=[replace(each, device=0) for each in trace.queues],
        threads=[],
        calls=Calls(),
        syncs=Syncs(),
        frames=Frames(),
        changed_sources=ChangedSources(),
        buffers=trace.buffers.replace(call=np.full(len(trace.buffers), NONE)),
        commands=Commands(**columns).replace(start_ns=start_ns, end_ns=end_ns, flags=flags),
        shapes=_shapes(trace, probings),
        captures=captures,
        host_data=[],
        transfer_ends=[],
        dispatches=[],
        measurements=[probings[command].measurement for command in sorted(probings)],
    )


def _laid_out(
    count: int, durations_ns: Mapping[int, int | None], probings: Mapping[int, Probing]
) -> tuple[np.ndarray, np.ndarray]:
    """End to end; but those that ran together lie as they did then."""
    start_ns, end_ns = np.full((2, count), NO_TIME)
    now_ns = 0
    for command, duration_ns in durations_ns.items():
        if start_ns[command] != NO_TIME:
            continue
        together = probings[command].measurement.together if command in probings else []
        for each in together or [command]:
            start, end = (together and probings[each].span_ns) or (0, duration_ns)
            start_ns[each], end_ns[each] = now_ns + start, NO_TIME if end is None else now_ns + end
        now_ns = max(int(end_ns[together or [command]].max()), now_ns + 1)
    return start_ns, end_ns


def _shapes(trace: Trace, probings: Mapping[int, Probing]) -> Shapes:
    """Another compiler's register counts say nothing of this one's."""
    shapes = trace.shapes.replace(registers=np.zeros(len(trace.shapes)))
    changed: dict[str, np.ndarray] = {}
    for command, probing in probings.items():
        for name, value in probing.shape.items():
            if name not in changed:
                changed[name] = getattr(shapes, name).copy()
            changed[name][trace.commands.shape[command]] = value
    return shapes.replace(**changed)
