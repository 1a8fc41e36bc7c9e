"""`lanescope list`: the device commands, by start time."""

import argparse
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import orjson
from numpy.typing import NDArray

from lanescope.cli.options import add_json, add_trace
from lanescope.cli.terminal import opened, printable, progress_bar
from lanescope.diagnose.arguments import NamedArguments
from lanescope.diagnose.summary import lane_figures
from lanescope.diagnose.unfinished import Unfinished
from lanescope.trace.api_trace import NO_TIME, CommandFlag, CommandKind
from lanescope.trace.joins import follow
from lanescope.trace.model import Trace
from lanescope.trace.table import NONE
from lanescope.wording.hosts import format_host
from lanescope.wording.names import short
from lanescope.wording.units import duration

if TYPE_CHECKING:
    from lanescope.diagnose.causes import Causes

EXAMPLES = """\
lanescope list run.lanescope
lanescope list run.lanescope --critical-path --why
lanescope list profile.json.gz --json"""

_ROWS_AT_ONCE = 10_000  # a trace may hold millions, so they are printed as they are made
_KINDS = {int(kind): kind.name.lower() for kind in CommandKind}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_trace(parser)
    parser.add_argument("--why", action="store_true", help="say what each one last waited for")
    only = parser.add_mutually_exclusive_group()
    only.add_argument(
        "--critical-path",
        action="store_true",
        help="list only the chain of commands that decided when the run ended",
    )
    only.add_argument(
        "--unfinished",
        action="store_true",
        help="list only the commands that were never seen to end, as after a crash or a hang",
    )
    add_json(parser)


def run(args: argparse.Namespace) -> int:
    with progress_bar("Reading") as progress:
        trace = opened(args.trace, progress)
    order, footer = trace.steps.order, ""
    if args.critical_path:
        path = _causes(trace).critical_path()
        order, footer = path.commands, f"{path.sentence} "
    unfinished = Unfinished(trace)
    if args.unfinished:
        order = unfinished.commands
    rows = _rows(trace, order, with_costs=args.json)
    if args.why:
        causes = _causes(trace)
        rows = ({**row, "waited_for": causes.explain(row["id"]).to_json()} for row in rows)
    if args.json:
        named = NamedArguments(trace)
        rows = ({**row, "arguments": named.of(row["id"])} for row in rows)
        _print_json(rows)
        return 0
    if len(order):
        _print_table(trace, rows)
        basis = "measured" if trace.has_measured_times else "modelled"
        print(f"\n{footer}Times are {basis}.")
    elif args.unfinished:
        print("No command is unfinished.")
    else:
        none = "No command was seen to end" if len(unfinished.commands) else "No command ran"
        print(footer or f"{none}. See lanescope report for what is known of this trace.")
    for sentence in unfinished.sentences():
        print(printable(sentence))
    return 0


def _causes(trace: Trace) -> "Causes":
    from lanescope.diagnose.causes import causes_of

    return causes_of(trace)


def _rows(trace: Trace, order: NDArray[np.int64], with_costs: bool) -> Iterator[dict[str, Any]]:
    for first in range(0, len(order), _ROWS_AT_ONCE):
        ids = order[first : first + _ROWS_AT_ONCE]
        part = trace.commands.take(ids)
        columns = (ids, part.kind, part.name, part.queue, part.start_ns, part.end_ns, part.flags)
        own = follow(follow(trace.origin_calls[ids], trace.calls.frame), trace.own_frames)
        hosts = {row: trace.host_line(row)._asdict() for row in set(own.tolist()) - {NONE}}
        for command, kind, name, queue, start, end, flags, frame in zip(
            *(np.asarray(column).tolist() for column in (*columns, own)), strict=True
        ):
            dispatch = trace.dispatch_of(command)
            yield {
                "id": command,
                "kind": _KINDS[kind],
                "name": trace.name(name),
                "queue": None if queue == NONE else queue,
                "start_ns": None if start == NO_TIME else start,
                "duration_ns": None if NO_TIME in (start, end) else end - start,
                "suspect": bool(flags & CommandFlag.SUSPECT.value),
                "lanes": None if dispatch is None else lane_figures(dispatch, with_cost=with_costs),
                "host": hosts.get(frame),
            }


def _print_json(rows: Iterator[dict[str, Any]]) -> None:
    """One command a line."""
    separator = ""
    sys.stdout.write("[")
    for row in rows:
        text = orjson.dumps(row, option=orjson.OPT_SERIALIZE_NUMPY).decode()
        sys.stdout.write(f"{separator}\n  {text}")
        separator = ","
    sys.stdout.write("\n]\n")


def _print_table(trace: Trace, rows: Iterator[dict[str, Any]]) -> None:
    width = max(2, len(str(len(trace.commands))))
    print(f"{'id':>{width}}  {'start (ms)':>14}  {'duration':>9}  queue  {'kind':<6}  name")
    for row in rows:
        length = "unknown" if row["duration_ns"] is None else duration(row["duration_ns"])
        start = "unknown" if row["start_ns"] is None else f"{row['start_ns'] / 1e6:,.3f}"
        queue = "" if row["queue"] is None else row["queue"]
        print(
            f"{row['id']:>{width}}  {start:>14}  {length:>9}  {queue:>5}  "
            f"{row['kind']:<6}  {printable(short(row['name']))}{_remark(row)}{_place(row)}"
        )
        if "waited_for" in row:
            print(f"{'':>{width}}  {printable(row['waited_for']['message'])}")


def _place(row: dict[str, Any]) -> str:
    return f"  at {printable(format_host(**row['host']))}" if row["host"] else ""


def _remark(row: dict[str, Any]) -> str:
    if row["suspect"]:
        return "  (impossible timestamps)"
    if row["lanes"]:
        return f"  (simulated: {row['lanes']['simt_efficiency']:.0%} of lanes active)"
    return ""
