"""`lanescope merge`: joins traces, or makes one of the logs that a killed recorder left."""

import argparse
from pathlib import Path

from lanescope.capture.merge import merge
from lanescope.capture.reader.folder import read_logs
from lanescope.cli.options import add_trace_output
from lanescope.cli.terminal import say
from lanescope.files import open_trace
from lanescope.trace.errors import InputError
from lanescope.trace.file import save_trace
from lanescope.trace.model import Trace
from lanescope.wording.units import counted

EXAMPLES = """\
lanescope merge rank*.lanescope -o all.lanescope
lanescope merge before.lanescope after.lanescope --together -o both.lanescope
lanescope merge run.lanescope.logs-k3x9/ -o run.lanescope"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "traces", metavar="TRACE", nargs="+", type=Path, help="a trace, or a folder of logs"
    )
    add_trace_output(parser)
    parser.add_argument(
        "--together", action="store_true", help="start all at time 0, not by the wall clock"
    )


def run(args: argparse.Namespace) -> int:
    merged = merge([_open(path) for path in args.traces], together=args.together)
    save_trace(merged, args.output, compress=args.compress)
    for problem in merged.problems:
        say(problem.with_count)
    say(f"wrote {counted(len(merged.commands), 'command')} to {args.output}")
    return 0


def _open(path: Path) -> Trace:
    if not path.is_dir():
        return open_trace(path)
    trace = read_logs(path)
    if not trace.made_by:
        causes = "".join(f". {problem.message}" for problem in trace.problems[:3])
        raise InputError(f"{path} is a folder with no readable logs of Lanescope's in it{causes}")
    return trace
