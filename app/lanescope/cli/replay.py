"""`lanescope replay`: simulates captured dispatches, and checks each against the real device."""

import argparse
from pathlib import Path
from typing import Any

import msgspec

from lanescope.cli.machine import MACHINE_OPTIONS, add_machine_arguments
from lanescope.cli.options import add_json, add_trace_output, override, parsed_by
from lanescope.cli.terminal import print_json, printable, progress_bar
from lanescope.cli.tolerances import add_tolerance_arguments, rules_of, tolerance_of
from lanescope.devices.model import load_device
from lanescope.diagnose.replaying import chosen_captures, replay
from lanescope.evidence import Evidence, kind_of
from lanescope.evidence.verdicts import NoOutput, NotReplayed, StoppedEarly
from lanescope.files import open_trace
from lanescope.replay.notation import parse_element, parse_group_size, parse_numbers
from lanescope.sim.captured.options import ReplayOptions
from lanescope.sim.captured.replaying import Replay
from lanescope.trace.errors import InputError
from lanescope.trace.file import save_trace
from lanescope.trace.lanes import Dispatch
from lanescope.wording import render

EXAMPLES = """\
lanescope record -o run.lanescope --capture 'blur*' -- ./program
lanescope replay run.lanescope -o lanes.lanescope
lanescope replay run.lanescope -o lanes.lanescope --command 12 --groups 0,8-11
lanescope replay run.lanescope -o lanes.lanescope --kernel blur --element 'out[70123]'"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("trace", type=Path, metavar="TRACE", help="recorded with --capture")
    add_trace_output(parser)
    add_machine_arguments(parser)
    add("--kernel", metavar="GLOB", help="replay only kernels of this name")
    numbers, element = parsed_by(parse_numbers), parsed_by(parse_element)
    add("--command", type=numbers, metavar="IDS", help="replay only these, as `list` numbers them")
    part = parser.add_mutually_exclusive_group().add_argument
    part("--groups", type=numbers, metavar="LIST", help="only these work-groups, x fastest")
    part(
        "--element",
        type=element,
        metavar="'BUFFER[INDEX]'",
        help="only the work-group that wrote this element, or the texel IMAGE(X, Y)",
    )
    add(
        "--local-size",
        type=parsed_by(parse_group_size),
        metavar="X,Y,Z",
        help="the size of a work-group, where the program left it to the driver",
    )
    add_json(parser)
    add_tolerance_arguments(parser)


def run(args: argparse.Namespace) -> int:
    trace = open_trace(args.trace)
    commands = chosen_captures(trace, args.command or (), args.kernel or "*")
    options = ReplayOptions(commands, load_device(args.device) if args.device else None)
    override(options, args, *MACHINE_OPTIONS, "local_size", "groups", "element")
    options.tolerance, options.rules = tolerance_of(args), rules_of(args)
    with progress_bar("Replaying") as progress:
        done = replay(trace, options, progress)
    rows = _rows(done)
    if not done.replayed:
        raise InputError("\n".join(["nothing could be replayed", *map(_line, rows[:20])]))
    save_trace(done.trace, args.output, compress=args.compress)
    if args.json:
        print_json(rows)
    else:
        print(printable("\n".join(map(_line, rows)), lines=True))
    return 0


def _rows(done: Replay) -> list[dict[str, Any]]:
    outcomes = {each.command: _outcome(each) for each in done.replayed}
    for command, reason in done.refusals.items():
        outcomes[command] = _no_verdict("not replayed", NotReplayed(reason))
    return [
        {"command": command, "kernel": done.trace.command_name(command), **outcomes[command]}
        for command in sorted(outcomes)
    ]


def _outcome(dispatch: Dispatch) -> dict[str, Any]:
    verdict, whole = dispatch.verdict, dispatch.geometry.group_count
    found = {
        "device": dispatch.device.get("name", ""),
        "groups": len(dispatch.residency),
        "of": whole,
    }
    if verdict is None:
        why = StoppedEarly(dispatch.stop_reason) if dispatch.stop_reason else NoOutput()
        return _no_verdict("not compared", why) | found
    assert verdict.evidence is not None  # It has just been made.
    return {
        "verdict": verdict.outcome,
        "message": verdict.message,
        **found,
        "max_ulps": verdict.max_ulps,
        "differing": verdict.differing_elements,
        "kind": kind_of(verdict.evidence),
        "evidence": msgspec.to_builtins(verdict.evidence),
        "reason": msgspec.to_builtins(verdict.reason),
        "caveats": msgspec.to_builtins(verdict.caveats),
        "coverage": msgspec.to_builtins(verdict.coverage),
    }


def _no_verdict(outcome: str, why: Evidence) -> dict[str, Any]:
    return {
        "verdict": outcome,
        "message": render(why).message,
        "kind": kind_of(why),
        "evidence": msgspec.to_builtins(why),
    }


def _line(row: dict[str, Any]) -> str:
    how = f" on {row['device']}" if "device" in row else ""
    if row.get("groups") != row.get("of"):
        how += f", {row['groups']:,} of {row['of']:,} work-groups"
    return f"{row['command']:>5}  {row['kernel']}{how}: {row['verdict']}. {row['message']}"
