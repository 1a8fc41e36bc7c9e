"""`lanescope values`: a work-item's line and variables at a step."""

import argparse

from lanescope.api.moment import at
from lanescope.cli.options import add_json, add_step, add_trace
from lanescope.cli.terminal import opened, print_json, printable, progress_bar, verbatim
from lanescope.replay.values import LaneValues
from lanescope.trace.geometry import Triple
from lanescope.trace.lanes import Dispatch
from lanescope.trace.progress import watching
from lanescope.trace.table import NONE

EXAMPLES = """\
lanescope values run.lanescope --step 120 --item 7,0,0
lanescope values run.lanescope --item 3,2 --json"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_trace(parser)
    add_step(parser)
    parser.add_argument(
        "--item", type=_item, metavar="X,Y,Z", help="the work-item's global id (default: the first)"
    )
    add_json(parser)


def run(args: argparse.Namespace) -> int:
    trace = opened(args.trace)
    captured = (trace.steps.last(each.command) for each in trace.captures if not each.refusal)
    last = trace.last_simulated_step or max(captured, default=0)
    moment = at(trace, last if args.step is None else args.step)
    with progress_bar("Finding values") as progress, watching(progress):
        dispatch = moment.dispatch
        item = args.item or dispatch.geometry.offset
        found = moment.values(item)
    last_step = found.step or None
    if args.json:
        values = {each.name: each.value for each in found.variables}
        print_json(
            {"line": found.line, "values": values, "kernel": dispatch.kernel, "step": last_step}
        )
    elif last_step is None:
        print(printable(f"Work-item {item} of {dispatch.kernel} has not run by then."))
    else:
        print(printable(f"Work-item {item} of {dispatch.kernel} last ran at step {last_step:,}."))
        _print_values(dispatch, found)
    return 0


def _item(text: str) -> Triple:
    try:
        x, y, z, *others = *map(int, text.strip("()[] ").split(",")), 0, 0
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not X,Y,Z, such as 7,0,0") from None
    if len(others) > 2:
        raise argparse.ArgumentTypeError(f"{text!r} has more than three coordinates")
    return x, y, z


def _print_values(dispatch: Dispatch, found: LaneValues) -> None:
    file = int(dispatch.code.file[found.code])
    lines = dispatch.sources[file].text.split("\n") if file != NONE else []
    if found.line:
        text = lines[found.line - 1].strip() if found.line <= len(lines) else ""
        print(verbatim(f"line {found.line}: {text.expandtabs(1)}"))
    width = max((len(each.name) for each in found.variables), default=0)
    for each in found.variables:
        print(verbatim(f"  {each.name:<{width}} = {each.text}"))
