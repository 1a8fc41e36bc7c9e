"""`lanescope sim`: simulates a launch file, and writes its trace."""

import argparse
import sys
from pathlib import Path

from lanescope.cli.machine import MACHINE_OPTIONS, add_machine_arguments
from lanescope.cli.options import add_trace_output, override
from lanescope.cli.terminal import printable, progress_bar, speak_of
from lanescope.devices.model import load_device
from lanescope.sim.launch.model import KernelSource
from lanescope.sim.launch.reading import read_launch
from lanescope.sim.launch.simulate import simulate
from lanescope.trace.file import save_trace
from lanescope.trace.input import read_bytes
from lanescope.trace.model import Trace
from lanescope.wording.units import counted

EXAMPLES = """\
lanescope sim matmul.toml -o matmul.lanescope
lanescope sim race.sim -o race.lanescope --device classroom --schedule random --seed 3
lanescope sim matmul.toml --program student.cl -o student.lanescope
lanescope sim scan.sim -o scan.lanescope --build-options="-cl-std=CL2.0 -DTILE=8"
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("launch", type=Path, metavar="LAUNCH", help="a .toml, .sim or .tcf file")
    add_trace_output(parser)
    add_machine_arguments(parser)
    add = parser.add_argument
    add("--program", type=Path, metavar="FILE", help="run this program in place of the launch's")
    add("--build-options", metavar="TEXT", help="for the compiler, such as -O2 or -DN=4")
    add("--halt-on-fault", action="store_true", default=None, help="stop at the first bad access")


def run(args: argparse.Namespace) -> int:
    launch = read_launch(args.launch, args.build_options)
    if args.program:
        program = KernelSource(args.program.name, read_bytes(args.program), args.program)
        for dispatch in launch.dispatches:
            dispatch.program = program
    if args.device:
        launch.device = load_device(args.device)
    override(launch, args, *MACHINE_OPTIONS, "halt_on_fault")
    printed: list[str] = []
    with progress_bar(f"Simulating {launch.title}") as progress:
        trace = simulate(launch, progress, printed.append)
    save_trace(trace, args.output, compress=args.compress)  # First: stdout may be a closed pipe.
    sys.stdout.writelines(printed)
    sys.stdout.flush()
    speak_of(trace)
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
