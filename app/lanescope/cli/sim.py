"""Simulates a launch file, and writes its trace."""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path

from lanescope.cli.terminal import printable, progress_bar
from lanescope.devices.model import device_names, load_device
from lanescope.sim.job import SCHEDULES
from lanescope.sim.launch.reading import read_launch
from lanescope.sim.launch.simulate import simulate
from lanescope.trace.errors import InputError
from lanescope.trace.file import save_trace
from lanescope.trace.model import Trace
from lanescope.trace.units import counted

EXAMPLES = """\
lanescope sim matmul.toml -o matmul.lanescope
lanescope sim race.sim -o race.lanescope --device classroom --schedule random --seed 3
lanescope sim scan.sim -o scan.lanescope --build-options="-cl-std=CL2.0 -DTILE=8"
"""


def at_least(least: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if not least <= int(text) < 1 << 63:
            raise argparse.ArgumentTypeError(f"must be from {least} to 2**63")
        return int(text)

    return number


def add_machine_arguments(parser: argparse.ArgumentParser) -> None:
    """What `sim` and `replay` both take."""
    add = parser.add_argument
    add("-o", "--output", type=Path, required=True, metavar="OUT", help="the trace to write")
    add("--device", metavar="NAME", help=f"{', '.join(device_names())} or a .toml file")
    add("--schedule", choices=SCHEDULES, metavar="NAME", help=", ".join(SCHEDULES))
    add("--seed", type=at_least(0), metavar="N", help="for the random schedule")
    add("--registers", type=at_least(1), metavar="N", help="for a work-item, if you know it")
    add("--max-steps", type=at_least(1), metavar="N", help="stop after this many steps")
    add("--max-bytes", type=at_least(1), metavar="N", help="stop when the record is this large")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("launch", type=Path, metavar="LAUNCH", help="a .toml, .sim or .tcf file")
    add_machine_arguments(parser)
    add = parser.add_argument
    add("--build-options", metavar="TEXT", help="for the compiler, such as -O2 or -DN=4")
    add("--halt-on-fault", action="store_true", default=None, help="stop at the first bad access")
    add("--compress", action="store_true", help="write a smaller trace that is slower to open")


def run(args: argparse.Namespace) -> int:
    launch = read_launch(args.launch, args.build_options)
    inputs = [args.launch, *(each.program.path for each in launch.dispatches)]
    if args.output.exists() and any(path and args.output.samefile(path) for path in inputs):
        raise InputError(f"{args.output} is an input, and the trace would replace it")
    if args.device:
        launch.device = load_device(args.device)
    for key in ("schedule", "seed", "registers", "max_steps", "max_bytes", "halt_on_fault"):
        if getattr(args, key) is not None:
            setattr(launch, key, getattr(args, key))
    printed: list[str] = []
    with progress_bar(f"Simulating {launch.title}") as progress:
        trace = simulate(launch, progress, printed.append)
    save_trace(trace, args.output, compress=args.compress)  # First: stdout may be a closed pipe.
    sys.stdout.writelines(printed)
    sys.stdout.flush()
    _summarise(trace, args.output)
    return 0


def _summarise(trace: Trace, output: Path) -> None:
    lines = [problem.message for problem in trace.problems]
    if kinds := {fault.kind for each in trace.dispatches for fault in each.faults}:
        lines.append(f"The kernel has faults ({', '.join(sorted(kinds))}); see lanescope report.")
    dispatches = counted(len(trace.dispatches), "dispatch", "dispatches")
    lines.append(f"Wrote {output}: {dispatches}, {counted(trace.steps.count, 'step')}.")
    for line in lines:
        print(printable(line), file=sys.stderr)
