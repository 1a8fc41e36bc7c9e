"""Calls and commands in words, for tooltips and the inspector alike."""

from lanescope.gui.widgets import tip
from lanescope.trace.api_trace import NO_TIME, CommandFlag, CommandKind
from lanescope.trace.model import Trace
from lanescope.trace.stacks import HostLine
from lanescope.trace.statuses import format_failure
from lanescope.trace.table import NONE
from lanescope.wording.hosts import format_host
from lanescope.wording.names import short
from lanescope.wording.units import duration, size

Facts = list[tuple[str, str]]

_KINDS = {
    CommandKind.KERNEL: "Kernel",
    CommandKind.WRITE: "Upload",
    CommandKind.READ: "Read-back",
    CommandKind.HOST_EVENT: "Host event",
    CommandKind.OTHER: "Command",
}
_FLAGS = {
    CommandFlag.BLOCKING: "blocks the host",
    CommandFlag.SUSPECT: "impossible stamps",
    CommandFlag.UNKNOWN_OUTCOME: "never seen to end",
    CommandFlag.FAILED: "failed",
    CommandFlag.HOST_SCOPE_EVENT: "host-scope event",
}


def timing_word(trace: Trace) -> str:
    return "measured" if trace.has_measured_times else "modelled"


def command_kind(trace: Trace, command: int) -> str:
    kind = CommandKind(min(int(trace.commands.kind[command]), CommandKind.OTHER))
    return _KINDS.get(kind, kind.name.capitalize())


def command_title(trace: Trace, command: int) -> str:
    return short(trace.command_name(command)) or command_kind(trace, command)


def call_title(trace: Trace, call: int) -> str:
    return short(trace.name(trace.calls.name[call]))


def raw_name(name: str) -> Facts:
    """Nothing, if that is how it is shown anyway."""
    return [("Raw name", name)] if short(name) != name else []


def host_facts(host: HostLine | None) -> Facts:
    if host is None:
        return []
    return [("Your line", format_host(*host)), *([("File", host.file)] if host.file else [])]


def command_flags(trace: Trace, command: int) -> list[str]:
    return [words for flag, words in _FLAGS.items() if trace.commands.flags[command] & flag]


def moment(time_ns: int) -> str:
    """A time from the trace's start, to the nanosecond."""
    return f"{time_ns / 1e6:,.6f}".rstrip("0").rstrip(".") + " ms"


def command_facts(trace: Trace, command: int) -> Facts:
    commands = trace.commands
    queued, submitted = int(commands.queued_ns[command]), int(commands.submitted_ns[command])
    start, end = int(commands.start_ns[command]), int(commands.end_ns[command])
    facts: Facts = []
    if NO_TIME not in (start, end):
        facts.append(("Duration", f"{duration(end - start)}, {timing_word(trace)}"))
    if start != NO_TIME:
        facts.append(("Start", moment(start)))
    if commands.queue[command] != NONE:
        facts.append(("Queue", trace.queues[commands.queue[command]].name))
    left_queue = start if submitted == NO_TIME else submitted
    if NO_TIME < queued < left_queue:
        facts.append(("Queued for", duration(left_queue - queued)))
    if NO_TIME < submitted < start:
        facts.append(("Submitted for", duration(start - submitted)))
    if moved := int(commands.size_bytes[command]):
        rate = f", {moved / (end - start):.3g} GB/s" if NO_TIME < start < end else ""
        facts.append(("Size", size(moved) + rate))
    if commands.flags[command] & CommandFlag.INJECTED_EVENT:
        facts.append(("Timed by", "an event that the tracer added"))
    return facts + _shape_facts(trace, int(commands.shape[command]))


def call_facts(trace: Trace, call: int) -> Facts:
    calls = trace.calls
    start, end = int(calls.start_ns[call]), int(calls.end_ns[call])
    facts = [
        ("Duration", "it never returned" if end == NO_TIME else duration(end - start)),
        ("Start", moment(start)),
    ]
    if calls.thread[call] != NONE:
        facts.append(("Thread", trace.threads[calls.thread[call]].name))
    if calls.queue[call] != NONE:
        facts.append(("Queue", trace.queues[calls.queue[call]].name))
    if calls.program[call] != NONE and (options := trace.programs[calls.program[call]].options):
        facts.append(("Build options", options))
    return facts


def call_failure(trace: Trace, call: int) -> str:
    """Why a call failed, or nothing if it succeeded."""
    return format_failure(trace, call) if trace.calls.status[call] else ""


def command_tip(trace: Trace, command: int) -> str:
    hints = command_flags(trace, command)
    if trace.dispatch_of(command) is not None:
        hints.append("double-click for its lanes")
    elif trace.capture_of(command) is not None:
        hints.append("double-click to replay it")
    hint = "; ".join(hints)
    facts = command_facts(trace, command) + host_facts(trace.host_of_command(command))
    facts += raw_name(trace.command_name(command))
    return tip(command_title(trace, command), facts, hint[:1].upper() + hint[1:])


def call_tip(trace: Trace, call: int) -> str:
    facts = call_facts(trace, call) + host_facts(trace.host_of(call))
    facts += raw_name(trace.name(trace.calls.name[call]))
    return tip(call_title(trace, call), facts, call_failure(trace, call))


def _shape_facts(trace: Trace, shape: int) -> Facts:
    if shape == NONE:
        return []
    row = {name: int(column[shape]) for name, column in trace.shapes.columns().items()}
    axes = "xyz"[: row["dimensions"] or 3]

    def sizes(name: str, between: str = " × ") -> str:
        return between.join(f"{row[f'{name}_{axis}']:,}" for axis in axes)

    facts = []
    if row["global_x"]:
        facts.append(("Work-items", sizes("global")))
    if row["global_x"] or row["local_x"]:
        facts.append(("Group size", sizes("local") if row["local_x"] else "the driver chose"))
    if any(row[f"offset_{axis}"] for axis in axes):
        facts.append(("Offset", sizes("offset", ", ")))
    if row["local_bytes"]:
        facts.append(("Local memory", size(row["local_bytes"])))
    if row["private_bytes"]:
        facts.append(("Private memory", size(row["private_bytes"])))
    if row["registers"]:
        facts.append(("Registers", str(row["registers"])))
    return facts
