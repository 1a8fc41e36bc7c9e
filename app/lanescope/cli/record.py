"""`lanescope record`: runs a program under the tracers."""

import argparse
from pathlib import Path

from lanescope.capture.options import DEFAULT_BUDGET_BYTES, RecordOptions, parse_size
from lanescope.capture.recording import Recording
from lanescope.capture.signals import wait_passing_signals
from lanescope.cli.options import add_program, add_trace_output, program_of
from lanescope.cli.terminal import progress_bar, say
from lanescope.diagnose.unfinished import Unfinished
from lanescope.trace.api_trace import CommandKind
from lanescope.trace.model import Trace
from lanescope.wording.units import counted

_TIMED_OUT = 124  # as timeout(1) gives

EXAMPLES = """\
lanescope record -o run.lanescope -- ./program --its-own-options
lanescope record -o run.lanescope --driver oclgrind -- python script.py
lanescope record -o run.lanescope --capture 'blur*' --occurrence 1,100 -- ./program"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s -o OUT [options] -- PROGRAM [ARGUMENT ...]"
    add_trace_output(parser)
    capture = "keep what is needed to replay the matching kernels; may be repeated"
    add_recording_arguments(parser, capture)


def add_recording_arguments(parser: argparse.ArgumentParser, capture: str) -> None:
    parser.add_argument(
        "--driver", metavar="NAME", default="", help="the one driver to use; see doctor"
    )
    parser.add_argument(
        "--capture",
        metavar="GLOB",
        action="append",
        default=[],
        help=capture,
    )
    parser.add_argument(
        "--occurrence",
        metavar="LIST",
        default="",
        help="capture only these launches of each kernel, counted from 1, such as 1,5-9,20-",
    )
    parser.add_argument(
        "--budget",
        metavar="SIZE",
        default=f"{DEFAULT_BUDGET_BYTES >> 20}M",
        help="the most captured data to keep for each process (default: %(default)s)",
    )
    parser.add_argument(
        "--timeout",
        metavar="SECONDS",
        type=float,
        help="then stop the program and its children, and keep the trace so far",
    )
    parser.add_argument(
        "--no-stacks", action="store_true", help="do not record which of your lines made each call"
    )
    add_program(parser)


def recording_options(args: argparse.Namespace, output: Path) -> RecordOptions:
    return RecordOptions(
        program_of(args),
        output,
        driver=args.driver,
        capture=args.capture,
        occurrences=args.occurrence,
        budget_bytes=parse_size(args.budget),
        compress=args.compress,
        timeout_s=args.timeout,
        stacks=not args.no_stacks,
    )


def run(args: argparse.Namespace) -> int:
    recording = Recording(recording_options(args, args.output))
    status = wait_passing_signals(recording)
    with progress_bar("Reading the logs") as progress:
        trace = recording.finish(progress)
    for line in _summary(trace, recording.output):
        say(line)
    if recording.output != args.output:
        say(f"{args.output} still holds the earlier run")
    return _TIMED_OUT if recording.timed_out else status


def _summary(trace: Trace, output: Path) -> list[str]:
    lines = [problem.with_count for problem in trace.problems]
    lines += Unfinished(trace).sentences()
    if children := trace.details["children_cut_short"]:
        lines.append(f"a child process crashed, was killed or left by _exit: {children}")
    kernels = int((trace.commands.kind == CommandKind.KERNEL).sum())
    recorded = counted(len(trace.commands), "command")
    recorded += f" ({counted(kernels, 'kernel')})"
    if trace.devices:
        recorded += " on " + ", ".join(dict.fromkeys(device.name for device in trace.devices))
    lines.append(f"recorded {recorded} to {output}")
    if captured := sum(not capture.refusal for capture in trace.captures):
        launches = counted(captured, "launch", "launches")
        lines.append(f"captured {launches} for lanescope replay; that disturbed the timing")
    return lines
