"""Checks what a trace says that probes measured."""

from lanescope.trace.api_trace import CommandKind
from lanescope.trace.bounds import check_indexes, each_row, row_of, within
from lanescope.trace.measured import MOST_TOGETHER, MOST_UNITS, WIDTH, Measurement
from lanescope.trace.model import Trace
from lanescope.trace.table import NONE

_LONGEST_NS = 1 << 52  # which a float holds exactly
_MOST_REGISTERS = 1 << 16


def check_measurement(measured: Measurement, trace: Trace) -> None:
    commands, command = trace.commands, measured.command
    row_of("command", command, commands)
    placed = NONE not in (commands.shape[command], commands.queue[command])
    if commands.kind[command] != CommandKind.KERNEL or not placed:
        raise ValueError("its command is no launch on a queue")
    within("its device's units", trace.device_of(command).units, 0, MOST_UNITS)
    within("duration_ns", measured.duration_ns)
    for name, run in (("timing", measured.timing), ("counting", measured.counting)):
        within(f"{name}.duration_ns", run.duration_ns)
        within(f"{name}.registers", run.registers, 0, _MOST_REGISTERS)
    _check_groups(measured, trace)

    lines = measured.lines
    check_indexes(measured, frozenset())
    within("lines.line", lines.line)
    within("lines.executions", lines.executions)
    within("lines.issued", lines.issued)
    within("lanes", measured.lanes)
    if len(measured.lanes) != len(lines) * WIDTH:
        raise ValueError(f"lanes must have {WIDTH} counts for each of the lines")
    most = measured.lanes.reshape(-1, WIDTH).max(axis=1)
    each_row("a lane ran more of a line than was issued", most <= lines.issued)


def _check_groups(measured: Measurement, trace: Trace) -> None:
    groups, together = measured.groups, measured.together
    within("group_count", measured.group_count, len(groups))
    within("groups.unit", groups.unit, 0, MOST_UNITS - 1)
    within("groups.start_ns", groups.start_ns, 0, _LONGEST_NS)
    within("groups.end_ns", groups.end_ns, 0, _LONGEST_NS)
    each_row("a work-group ends before it starts", groups.start_ns <= groups.end_ns)
    within("the length of together", len(together), 0, MOST_TOGETHER)
    if together and (measured.command not in together or len(set(together)) < len(together)):
        raise ValueError("together must name its own command, and none twice")
    for other in map(trace.measurement_of, together):
        if other is None or other.together != together or not len(other.groups):
            raise ValueError("together names a command that was not measured in the same run")
