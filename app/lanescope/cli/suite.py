"""`lanescope suite`: many programs and traces against several drivers."""

import argparse
from pathlib import Path

from lanescope.cli.comparisons import add_report_arguments, errors_to_junit, print_difference
from lanescope.cli.drivers import labelled
from lanescope.cli.options import at_least, other_output
from lanescope.cli.prose import GREEN, RED, paragraph, styled
from lanescope.cli.terminal import print_json, printable, say
from lanescope.cli.tolerances import add_tolerance_arguments, rules_of, tolerance_of
from lanescope.compare.model import Options
from lanescope.compare.suite.files import read_baseline, read_cases, write_baseline
from lanescope.compare.suite.reports import suite_junit, suite_page, verdict
from lanescope.compare.suite.running import Cell, Suite, failures_of
from lanescope.trace.errors import InputError
from lanescope.trace.output import replacing

EXAMPLES = """\
lanescope suite suite.toml --driver pocl --driver nvidia --write-baseline known.toml
lanescope suite suite.toml --driver pocl --driver nvidia --baseline known.toml --html matrix.html

This runs the suite's programs, and its traces' code, natively: use it only on those that you trust.
The status is 1 for any failure that the baseline does not list."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("suite", type=Path, metavar="FILE", help="TOML: a table for each program or trace")
    about = "may be repeated; programs are compared with the first"
    add("--driver", metavar="NAME", action="append", required=True, help=about)
    add("--runs", type=at_least(1), default=1, metavar="N", help="of each (default: %(default)s)")
    add("--timeout", type=float, metavar="SECONDS", help="for each run")
    add("--baseline", type=Path, metavar="FILE", help="failures that are known")
    add("--write-baseline", type=other_output, metavar="FILE", help="list all failures as known")
    add_report_arguments(parser)
    add_tolerance_arguments(parser)


def run(args: argparse.Namespace) -> int:
    with errors_to_junit(args):
        suite = _suite(args)
        cells = list(suite.run(read_baseline(args.baseline) if args.baseline else {}, say))
    if args.write_baseline:
        write_baseline(args.write_baseline, failures_of(cells))
    if args.junit:
        with replacing(args.junit) as stream:
            stream.write(suite_junit(cells))
    if args.html:
        with replacing(args.html) as stream:
            stream.write(suite_page(args.suite.name, cells, list(suite.drivers)).encode())
    if args.json:
        print_json([_json(cell) for cell in cells])
    else:
        _print(cells)
    return int(any(cell.new for cell in cells))


def _suite(args: argparse.Namespace) -> Suite:
    cases, limits = read_cases(args.suite), tolerance_of(args)
    drivers = labelled(args.driver)
    if len(drivers) < 2 and any(case.program for case in cases.values()):
        raise InputError("a suite with programs needs two drivers, to compare them")
    options = Options(
        limits.ulps, limits.atol, limits.rtol, exact=limits.exact, rules=rules_of(args)
    )
    return Suite(cases, args.suite.absolute().parent, drivers, options, args.runs, args.timeout)


def _json(cell: Cell) -> dict[str, object]:
    new = cell.new
    return {
        "case": cell.case,
        "driver": cell.driver,
        "outcome": cell.outcome,
        "failures": [each.to_json() | {"new": each in new} for each in cell.failures],
        "gone": cell.gone,
        "coverage": cell.coverage,
    }


def _print(cells: list[Cell]) -> None:
    for cell in cells:
        outcome = styled(cell.outcome, RED if cell.new else GREEN)
        print(f"{printable(f'{cell.case} on {cell.driver}')}: {outcome}")
        paragraph("  ", cell.coverage)
        for title in cell.gone:
            paragraph("  Gone: ", title)
        for difference in cell.new:
            print_difference(difference)
        print()
    print(styled(verdict(cells), RED if any(cell.new for cell in cells) else GREEN))
