"""`lanescope reproducer`: writes one launch as a C program, for a driver's bug tracker."""

import argparse
import shlex
from pathlib import Path

from lanescope.capture.drivers import find_driver
from lanescope.cli.options import at_least
from lanescope.cli.rerun import add_run_arguments
from lanescope.cli.terminal import printable, progress_bar
from lanescope.cli.tolerances import rules_of, tolerance_of
from lanescope.reproducer.making import ReproducerOptions, write_reproducer
from lanescope.rerunning.launch import LEVEL_ZERO, OPENCL
from lanescope.rerunning.opening import open_captured
from lanescope.rerunning.reruns import RerunOptions

EXAMPLES = """\
lanescope reproducer good.lanescope --command 12 -o bug && make -C bug run
lanescope reproducer good.lanescope --command 12 -o bug --driver nvidia
lanescope reproducer bad.lanescope --command 12 -o bug --expect simulator

Only --driver runs the trace's code here, natively."""

_APIS = {"opencl": OPENCL, "level-zero": LEVEL_ZERO}
_CHOOSING = {OPENCL: "OCL_ICD_VENDORS", LEVEL_ZERO: "ZE_ENABLE_ALT_DRIVERS"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("trace", type=Path, metavar="TRACE", help="recorded with --capture; or a launch file")
    add("--command", type=at_least(0), required=True, metavar="N", help="as `list` numbers it")
    add("-o", "--output", type=Path, required=True, metavar="FOLDER", help="a new or empty one")
    add("--expect", choices=("recorded", "simulator"), default="recorded", help="whose output")
    add("--api", choices=_APIS, help="by default the driver's, or else the recorded one")
    add("--driver", metavar="NAME", help="keep only work-groups that show the fault on this")
    add_run_arguments(parser)


def run(args: argparse.Namespace) -> int:
    driver = find_driver(args.driver) if args.driver else None
    rerun = RerunOptions(None, args.repeats, args.timeout, tolerance_of(args), rules_of(args))
    options = ReproducerOptions(args.expect == "simulator", _APIS.get(args.api, ""), driver, rerun)
    with progress_bar("Making the reproducer") as progress:
        trace = open_captured(args.trace, progress)
        made = write_reproducer(trace, args.command, args.output, options, progress)
    choice = f"{_CHOOSING[made.api]}={shlex.quote(driver.library)} " if driver else ""
    how = f"To run it: {choice}make -C {shlex.quote(str(args.output))} run"
    print(printable("\n".join([*made.remarks(), how]), lines=True))
    return 0
