"""`lanescope who`: every write to one element."""

import argparse
from typing import Any

from lanescope.cli import options
from lanescope.cli.terminal import print_json, printable
from lanescope.files import open_trace
from lanescope.replay.history import Write, Writer, bytes_at, history
from lanescope.replay.regions import Element, element_at
from lanescope.trace.lanes import AccessKind
from lanescope.trace.model import Trace
from lanescope.trace.run import CommandKind
from lanescope.trace.table import NONE
from lanescope.trace.units import counted

EXAMPLES = """\
  lanescope who run.lanescope 'out[7]'
  lanescope who run.lanescope 'out[7]' --step 120 --json
  lanescope who run.lanescope 'tile[2][3]' --group 5"""

_SHOWN_AT_EACH_END = 20
_HOW = {
    AccessKind.ATOMIC_WRITE: " (atomic)",
    AccessKind.ATOMIC_UPDATE: " (atomic)",
    AccessKind.ASYNC_WRITE: " (async copy)",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("trace", metavar="TRACE")
    options.add_element(parser)
    options.add_step(parser)
    parser.add_argument("--all", action="store_true", help="list every write of a long history")
    parser.add_argument("--json", action="store_true", help="print JSON, with every write")


def run(args: argparse.Namespace) -> int:
    trace = open_trace(args.trace)
    step, element = options.checked_step(trace, args.step), options.chosen_element(trace, args)
    writes, data = history(trace, element.address, step), bytes_at(trace, element.address, step)
    if args.json:
        listed = [_as_json(trace, element, write) for write in writes]
        print_json({"value": element.value(data), "type": element.dtype.name, "writes": listed})
        return 0

    when = "at the end" if args.step is None else f"after step {args.step:,}"
    if not writes:
        print(printable(f"{element.name} has never been written, {when}."))
        return 0
    held = "is not known" if data is None else f"= {_value(element, data)}"
    print(printable(f"{element.name} {held} {when}; {counted(len(writes), 'write')}:"))
    skipped = 0 if args.all else max(len(writes) - 2 * _SHOWN_AT_EACH_END, 0)
    shown = [*writes[:_SHOWN_AT_EACH_END], *writes[-_SHOWN_AT_EACH_END:]] if skipped else [*writes]
    rows = [("step", "value", "by")]
    rows += [(f"{w.step:,}", _value(element, w.data), _author(trace, w)) for w in shown]
    if skipped:
        rows.insert(1 + _SHOWN_AT_EACH_END, ("...", "", f"{skipped:,} more; --all lists them"))
    step_width, value_width = (max(len(row[column]) for row in rows) for column in (0, 1))
    for at, value, author in rows:
        print(printable(f"  {at:>{step_width}}  {value:>{value_width}}  {author}"))
    if any(w.data is None or (w.by == Writer.KERNEL and w.lane == NONE) for w in shown):
        record = "" if trace.captures else "record with --capture and "
        print(f"For values and work-items, {record}run `lanescope replay`.")
    return 0


def _as_json(trace: Trace, element: Element, write: Write) -> dict[str, Any]:
    return {
        "by": write.by.value,
        "command": None if write.command == NONE else write.command,
        "value": element.value(write.data),
        "global_id": write.item,
        "line": write.line,
        "step": None if write.lane == NONE else write.step,
        "certain": write.certain,
        "source": element_at(trace, write.source).name if write.source else None,
        "description": _author(trace, write),
    }


def _value(element: Element, data: bytes | None) -> str:
    return "?" if data is None else str(element.dtype.type(element.value(data)))


def _author(trace: Trace, write: Write) -> str:
    if write.command == NONE:
        return "the host, as initial data"
    number = f"(command {write.command})"
    if write.by == Writer.KERNEL:
        who = f"{trace.command_name(write.command)} {number}"
    elif write.by == Writer.HOST:
        mapped = trace.commands.kind[write.command] in (CommandKind.MAP, CommandKind.UNMAP)
        who = f"the host, {'through a map' if mapped else 'in an upload'} {number}"
    else:
        source = f" from {element_at(trace, write.source).name}" if write.source else ""
        who = f"a {write.by}{source} {number}"
    if write.item is not None and write.kind is not None:
        line = f", line {write.line}" if write.line else ""
        return f"{who}, work-item {write.item}{line}{_HOW.get(write.kind, '')}"
    return who if write.certain else f"{who} may have written it"
