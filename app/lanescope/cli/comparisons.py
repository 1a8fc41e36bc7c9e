"""What `diff` and `drivers` share: their options, and the ways in which they report."""

import argparse
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from lanescope.cli.options import add_json, other_output
from lanescope.cli.prose import BOLD, CYAN, DIM, GREEN, RED, paragraph, styled
from lanescope.cli.terminal import printable
from lanescope.cli.tolerances import add_tolerance_arguments, amount, rules_of, tolerance_of
from lanescope.compare.model import Comparison, Difference, Options, Side
from lanescope.trace.errors import InputError
from lanescope.trace.output import replacing
from lanescope.wording.differences.timing import format_spread
from lanescope.wording.phrases import shortened
from lanescope.wording.units import counted, duration

_MOST_TIMINGS = 8
_NAME_WIDTH = 28


def add_report_arguments(parser: argparse.ArgumentParser) -> None:
    add_json(parser)
    reports = parser.add_argument_group("reports")
    reports.add_argument(
        "--junit", type=other_output, metavar="FILE", help="write JUnit XML, for CI"
    )
    reports.add_argument(
        "--html", type=other_output, metavar="FILE", help="write one page, to attach to a bug"
    )


def add_comparison_arguments(parser: argparse.ArgumentParser) -> None:
    add_report_arguments(parser)
    add_tolerance_arguments(parser)
    parser.add_argument(
        "--any-size",
        action="store_true",
        help="allow other global and work-group sizes, as when they are fitted to the device",
    )
    parser.add_argument(
        "--timing-threshold",
        type=lambda text: amount(text.removesuffix("%")) / 100,
        metavar="PERCENT",
        help="fail if a kernel or transfer is clearly slower by more than this",
    )
    parser.add_argument(
        "--no-replay", action="store_true", help="do not simulate to find the line and the cause"
    )


def options_of(args: argparse.Namespace) -> Options:
    tolerance = tolerance_of(args)
    return Options(
        ulps=tolerance.ulps,
        absolute=tolerance.atol,
        relative=tolerance.rtol,
        timing_threshold=args.timing_threshold,
        replay=not args.no_replay,
        any_order=tuple(args.any_order),
        any_size=args.any_size,
        exact=tolerance.exact,
        rules=rules_of(args),
    )


@contextmanager
def errors_to_junit(args: argparse.Namespace) -> Iterator[None]:
    """Or else CI would publish an earlier job's report, which may have passed."""
    try:
        yield
    except InputError as error:
        if args.junit:
            from lanescope.compare.junit import junit_of_error

            with suppress(InputError), replacing(args.junit) as stream:
                stream.write(junit_of_error(str(error)))
        raise


def write_reports(args: argparse.Namespace, comparisons: Sequence[Comparison]) -> None:
    if args.junit:
        from lanescope.compare.junit import junit

        with replacing(args.junit) as stream:
            stream.write(junit(comparisons))
    if args.html:
        from lanescope.compare.page import page

        with replacing(args.html) as stream:
            stream.write(page(comparisons).encode())


def print_comparison(comparison: Comparison) -> None:
    _print_side("A", comparison.a)
    _print_side("B", comparison.b)
    for difference in comparison.differences:
        print_difference(difference)
    _print_timings(comparison)
    print()
    paragraph("", comparison.coverage)
    print(styled(comparison.verdict, RED if comparison.matters else GREEN))


def _print_side(letter: str, side: Side) -> None:
    summary = side.summary
    print(styled(f"{letter}  {printable(side.name)}", BOLD))
    paragraph(
        "   ",
        f"{side.devices or 'No device'}: {counted(summary.commands, 'command')} in "
        f"{duration(summary.span_ns)}, at most "
        f"{counted(summary.max_kernel_concurrency, 'kernel')} at once",
    )
    for problem in side.trace.problems:
        paragraph("   Problem: ", problem.message)


def print_difference(difference: Difference) -> None:
    kind = styled(f"{difference.kind}:", RED if difference.matters else CYAN)
    note = "" if difference.matters else " " + styled("[note]", DIM)
    print(f"\n{kind} {styled(printable(difference.title), BOLD)}{note}")
    paragraph("  ", difference.message)
    paragraph("  Where:   ", difference.command)
    if not (first := difference.first):
        return
    paragraph("  Written: ", first.written_at)
    if first.cause:
        paragraph("  Fix:     ", first.cause.fix)


def _print_timings(comparison: Comparison) -> None:
    rows = [["Median (spread)", "Samples", "A", "B", "B is"]]
    timings = comparison.timings
    if not comparison.timings_judged:
        if timings:
            print(styled("\nToo few launches to judge durations: --json lists them.", DIM))
        return
    for timing in timings[:_MOST_TIMINGS]:
        rows.append(
            [
                shortened(printable(timing.name), _NAME_WIDTH),
                f"{timing.a.samples:,} / {timing.b.samples:,}",
                format_spread(timing.a),
                format_spread(timing.b),
                timing.verdict,
            ]
        )
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    header, *lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    print("", styled(header, DIM), *lines, sep="\n")
    if more := len(timings) - len(lines):
        print(styled(f"and {more:,} more: see --json", DIM))
