"""`lanescope who`: every write to one element."""

import argparse
from typing import Any

import numpy as np

from lanescope.cli.elements import add_element, chosen_element, how_to_get_lanes
from lanescope.cli.options import add_step, add_trace, checked_step
from lanescope.cli.terminal import opened, print_json, printable, progress_bar
from lanescope.replay.aside import lanes_of
from lanescope.replay.history import History, Write, Writer, bytes_at, history
from lanescope.replay.indexes.buffer_accesses import is_whole
from lanescope.replay.regions import element_at
from lanescope.replay.shown import ElementReader, plain, text_of
from lanescope.trace.api_trace import CommandKind
from lanescope.trace.lanes import AccessKind
from lanescope.trace.model import Trace
from lanescope.trace.progress import watching
from lanescope.trace.stacks import HostLine
from lanescope.trace.table import NONE
from lanescope.trace.texels import decode_numbers
from lanescope.wording.hosts import format_host
from lanescope.wording.names import short
from lanescope.wording.units import counted

EXAMPLES = """\
lanescope who run.lanescope 'out[7]'
lanescope who run.lanescope 'out[7]' --step 120 --json
lanescope who run.lanescope 'tile[2][3]' --group 5
lanescope who run.lanescope 'frame(640, 360)'
lanescope who run.lanescope 'particles[3].mass'"""

_SHOWN_AT_EACH_END = 20
_HOW = {
    AccessKind.ATOMIC_WRITE: " (atomic)",
    AccessKind.ATOMIC_UPDATE: " (atomic)",
    AccessKind.ASYNC_WRITE: " (async copy)",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_trace(parser)
    add_element(parser)
    add_step(parser)
    parser.add_argument("--all", action="store_true", help="list every write of a long history")
    parser.add_argument("--json", action="store_true", help="print JSON, with every write")


def run(args: argparse.Namespace) -> int:
    trace = opened(args.trace)
    step, element = checked_step(trace, args.step), chosen_element(trace, args)
    with progress_bar("Finding writes") as progress, watching(progress):
        writes = history(trace, element.address, step, simulate=True)
        reader = ElementReader(trace, element)
        data = bytes_at(trace, element.address, step)
        now = reader.value(data, step)
    form, colour = element.texel, None
    if form and data:
        colour = list(decode_numbers(form, np.frombuffer(data, form.dtype)))
    buffer = element.address.region.buffer
    made = None if buffer == NONE else trace.host_of_buffer(buffer)
    if args.json:
        listed = [_as_json(trace, write, reader.value(write.data, write.step)) for write in writes]
        kind = "struct" if element.members else element.dtype.name
        found = {
            "value": plain(now),
            "type": kind,
            "writes": listed,
            "host": made and made._asdict(),
        }
        print_json(found | ({"read_as": plain(colour)} if form else {}))
        return 0

    if made:
        print(printable(f"{trace.buffer_name(buffer)} was made at {format_host(*made)}."))
    when = "at the end" if step is None else f"after step {step:,}"
    if not writes:
        print(printable(f"{element.name} is unwritten {when}."))
        return 0
    held = "is not known" if now is None else f"= {text_of(now)}"
    held += f", read as {text_of(colour)}," if colour and form and form.dtype.kind != "f" else ""
    print(printable(f"{element.name} {held} {when}; {counted(len(writes), 'write')}:"))
    _print_writes(trace, writes, reader, every=args.all)
    return 0


def _print_writes(trace: Trace, writes: History, reader: ElementReader, *, every: bool) -> None:
    skipped = 0 if every else max(len(writes) - 2 * _SHOWN_AT_EACH_END, 0)
    shown = [*writes[:_SHOWN_AT_EACH_END], *writes[-_SHOWN_AT_EACH_END:]] if skipped else [*writes]
    rows = [("step", "value", "by")]
    for write in shown:
        value = text_of(reader.value(write.data, write.step))
        place = f"; enqueued at {format_host(*host)}" if (host := _host_of(trace, write)) else ""
        rows.append((f"{write.step:,}", value, _author(trace, write) + place))
    if skipped:
        rows.insert(1 + _SHOWN_AT_EACH_END, ("...", "", f"{skipped:,} more; --all lists them"))
    step_width, value_width = (max(len(row[column]) for row in rows) for column in (0, 1))
    for step, value, author in rows:
        print(printable(f"  {step:>{step_width}}  {value:>{value_width}}  {author}"))
    unclear = [w for w in shown if w.data is None or (w.by == Writer.KERNEL and w.lane == NONE)]
    if unclear := [each for each in unclear if not _is_the_devices(trace, each)]:
        commands = [write.command for write in unclear if write.command != NONE]
        print(f"For values and work-items, {printable(how_to_get_lanes(trace, commands))}.")


def _as_json(trace: Trace, write: Write, value: Any) -> dict[str, Any]:
    host = _host_of(trace, write)
    return {
        "by": write.by.value,
        "command": None if write.command == NONE else write.command,
        "value": plain(value),
        "global_id": write.item,
        "line": write.line,
        "step": None if write.lane == NONE else write.step,
        "certain": write.certain,
        "source": element_at(trace, write.source).name if write.source else None,
        "description": _author(trace, write),
        "host": host and host._asdict(),
    }


def _host_of(trace: Trace, write: Write) -> HostLine | None:
    return None if write.command == NONE else trace.host_of_command(write.command)


def _is_the_devices(trace: Trace, write: Write) -> bool:
    """A kernel's write that none of its lanes made, although all were simulated."""
    if write.by != Writer.KERNEL or write.lane != NONE or write.data is None:
        return False
    dispatch = lanes_of(trace, write.command)
    return dispatch is not None and is_whole(trace, dispatch)


def _author(trace: Trace, write: Write) -> str:
    if write.command == NONE:
        return "the host, as initial data"
    number = f"(command {write.command})"
    if write.by == Writer.KERNEL:
        who = f"{short(trace.command_name(write.command))} {number}"
    elif write.by == Writer.HOST:
        mapped = trace.commands.kind[write.command] in (CommandKind.MAP, CommandKind.UNMAP)
        who = f"the host, {'through a map' if mapped else 'in an upload'} {number}"
    else:
        source = f" from {element_at(trace, write.source).name}" if write.source else ""
        who = f"a {write.by}{source} {number}"
    if write.item is not None and write.kind is not None:
        line = f", line {write.line}" if write.line else ""
        return f"{who}, work-item {write.item}{line}{_HOW.get(write.kind, '')}"
    if _is_the_devices(trace, write):
        return f"{who}, as the device left it: not what the simulator got"
    return who if write.certain else f"{who} may have written it"
