"""`lanescope diff`: how a trace differs from a baseline."""

import argparse
from dataclasses import replace
from pathlib import Path

from lanescope.cli.comparisons import (
    add_comparison_arguments,
    errors_to_junit,
    options_of,
    print_comparison,
    write_reports,
)
from lanescope.cli.terminal import print_json, progress_bar, speak_of
from lanescope.cli.window import open_window
from lanescope.compare.comparing import compare
from lanescope.files import open_trace
from lanescope.trace.errors import InputError
from lanescope.trace.progress import part_of

EXAMPLES = """\
lanescope diff before.lanescope after.lanescope
lanescope diff pocl.lanescope nvidia.lanescope --rtol 1e-5 --html report.html
lanescope diff pocl.lanescope nvidia.lanescope --rtol 1e-5 --window
lanescope diff main.json branch.json --timing-threshold 10 --junit results.xml

The status is 1 if B differs in output or structure, has a new error, or has lost concurrency."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("a", metavar="A", help="the baseline: a trace, ours or another profiler's")
    parser.add_argument("b", metavar="B", help="the trace to judge")
    parser.add_argument(
        "--require-outputs",
        action="store_true",
        help="fail if nothing was captured, or a kernel was on one side only",
    )
    parser.add_argument(
        "--window", action="store_true", help="show it in the window, with the same tolerances"
    )
    add_comparison_arguments(parser)


def run(args: argparse.Namespace) -> int:
    with errors_to_junit(args):
        options = replace(options_of(args), require_outputs=args.require_outputs)
    if args.window:
        if args.json or args.junit or args.html:
            raise InputError("--window writes no report: leave out --json, --junit and --html")
        return open_window([Path(args.a), Path(args.b)], tolerances=options)
    with errors_to_junit(args), progress_bar("Comparing") as progress:
        a = open_trace(args.a, part_of(progress, 0, 3))
        b = open_trace(args.b, part_of(progress, 1, 3))
        speak_of(a, b)
        comparison = compare(a, b, options, part_of(progress, 2, 3))
    comparison.a.label, comparison.b.label = _labels(Path(args.a), Path(args.b))
    write_reports(args, [comparison])
    if args.json:
        print_json(comparison.to_json())
    else:
        print_comparison(comparison)
    return int(comparison.matters)


def _labels(a: Path, b: Path) -> list[str]:
    """Reports get shared, so they hold no more of a path than tells the two apart."""
    kept = 1 if a.name != b.name else 2
    return [str(Path(*path.parts[-kept:])).encode(errors="replace").decode() for path in (a, b)]
