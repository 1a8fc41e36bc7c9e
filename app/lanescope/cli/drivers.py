"""`lanescope drivers`: runs a program on several OpenCL drivers, and compares them."""

import argparse
import shlex
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

from lanescope.capture.drivers import find_driver, list_drivers
from lanescope.capture.options import DEFAULT_BUDGET_BYTES, RecordOptions, parse_size
from lanescope.capture.recording import scratch_folder
from lanescope.cli.comparisons import (
    add_comparison_arguments,
    errors_to_junit,
    options_of,
    print_comparison,
    write_reports,
)
from lanescope.cli.options import add_program, at_least, program_of
from lanescope.cli.terminal import print_json, say
from lanescope.compare.driver_runs import DriverRuns, compare_drivers, run_on_drivers
from lanescope.compare.timing import FEWEST_SAMPLES
from lanescope.trace.errors import InputError
from lanescope.wording import render

EXAMPLES = """\
lanescope drivers -- ./program
lanescope drivers --driver pocl --driver nvidia --runs 5 --junit results.xml -- ./program
lanescope drivers --capture 'blur*' -o traces --html report.html -- python script.py

Each driver is compared with the first. The status is 1 if any differs in a way that matters."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [options] -- PROGRAM [ARGUMENT ...]"
    parser.add_argument(
        "--driver",
        metavar="NAME",
        action="append",
        default=[],
        help="give two or more; the first is the baseline (default: all that doctor lists)",
    )
    parser.add_argument(
        "--runs",
        type=at_least(1),
        default=3,
        metavar="N",
        help="timed runs on each (default: %(default)s)",
    )
    parser.add_argument("-o", "--output", metavar="FOLDER", type=Path, help="keep the traces here")
    parser.add_argument("--timeout", type=float, metavar="SECONDS", help="for each run")
    capture = parser.add_argument_group("outputs", "They are captured in runs of their own.")
    choice = capture.add_mutually_exclusive_group()
    choice.add_argument(
        "--capture", metavar="GLOB", action="append", help="of these kernels (default: all)"
    )
    choice.add_argument("--no-capture", action="store_true", help="do not compare outputs")
    capture.add_argument("--occurrence", metavar="LIST", default="", help="as for record")
    capture.add_argument(
        "--budget", metavar="SIZE", default=str(DEFAULT_BUDGET_BYTES), help="as for record"
    )
    add_comparison_arguments(parser)
    add_program(parser)


def run(args: argparse.Namespace) -> int:
    command = program_of(args)
    if args.timing_threshold is not None and args.runs < FEWEST_SAMPLES:
        raise InputError(
            f"--timing-threshold needs --runs {FEWEST_SAMPLES} or more, to tell a change from noise"
        )
    with errors_to_junit(args), ExitStack() as stack:
        options, drivers = options_of(args), _two_or_more(args.driver or _installed())
        folder = args.output or stack.enter_context(scratch_folder())
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot make the folder {folder}: {error.strerror}") from error
        template = RecordOptions(
            command,
            folder,
            capture=[] if args.no_capture else args.capture or ["*"],
            occurrences=args.occurrence,
            budget_bytes=parse_size(args.budget),
            timeout_s=args.timeout,
        )
        results = run_on_drivers(template, drivers, args.runs, say)
        _check_that_something_ran(results)
        comparisons = compare_drivers(results, options, args.timeout)
        write_reports(args, comparisons)
    if args.json:
        print_json({"drivers": list(drivers), "comparisons": [c.to_json() for c in comparisons]})
    else:
        for comparison in comparisons:
            print()
            print_comparison(comparison)
    for other, comparison in zip(results[1:], comparisons, strict=True):
        if args.output and comparison.first_difference:
            ending = f"-captured-{other.told_capture}.lanescope"
            pair = (args.output / f"{each.name}{ending}" for each in (results[0], other))
            say(f"to see where they part: lanescope {shlex.join(map(str, pair))}")
    return int(any(comparison.matters for comparison in comparisons))


def _check_that_something_ran(results: list[DriverRuns]) -> None:
    first = results[0]
    if first.failure and not any(len(trace.commands) for each in results for trace in each.traces):
        why = render(first.failure, first.caveats).message
        raise InputError(f"on {first.name}, the program {why}")


def _installed() -> list[str]:
    """Those that programs see by themselves come first."""
    return [each.name for each in sorted(list_drivers(), key=lambda each: not each.registered)]


def _two_or_more(names: list[str]) -> dict[str, str]:
    if len(names) < 2:
        raise InputError(
            f"comparing needs two drivers, and there is {f'only {names[0]}' if names else 'none'}. "
            "lanescope doctor lists this machine's; Oclgrind and PoCL run anywhere"
        )
    return labelled(names)


def labelled(names: list[str]) -> dict[str, str]:
    """One driver may be named twice, to see how it differs from itself."""
    seen: Counter[str] = Counter()
    labels = {}
    for name in names:
        label = find_driver(name).name
        seen[label] += 1
        labels[label if seen[label] == 1 else f"{label}.{seen[label]}"] = name
    return labels
