"""`lanescope export`: a trace in another format, whole, cut to a range of time, or stripped."""

import argparse

from lanescope.cli.options import add_time_range, add_trace, time_range_of
from lanescope.cli.terminal import progress_bar, say
from lanescope.files import open_trace
from lanescope.files.exporting import export_format, export_trace
from lanescope.files.stripping import strip
from lanescope.wording.units import counted

EXAMPLES = """\
lanescope export run.lanescope -o run.json        # for Perfetto
lanescope export run.lanescope -o run.csv         # for a spreadsheet
lanescope export huge.json.gz -o huge.lanescope   # import once, open at once from then on
lanescope export huge.json --from 2s --to 2.5s -o part.lanescope
lanescope export run.lanescope --strip --compress -o shareable.lanescope"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_trace(parser)
    parser.add_argument(
        "-o",
        "--output",
        metavar="OUT",
        required=True,
        help="ends in .lanescope, .json or .csv; the last two may add .gz",
    )
    add_time_range(parser)
    parser.add_argument(
        "--strip",
        action="store_true",
        help="leave out buffer contents, source, lanes, build options and paths",
    )
    parser.add_argument(
        "--compress", action="store_true", help="deflate a .lanescope file, for sharing"
    )


def run(args: argparse.Namespace) -> int:
    export_format(args.output, compress=args.compress)  # refuse a bad name before a long import
    time_range = time_range_of(args)
    with progress_bar(f"Reading {args.trace}") as progress:
        trace = open_trace(args.trace, progress, time_range_ns=time_range)
    if args.strip:
        trace = strip(trace)
    with progress_bar(f"Writing {args.output}") as progress:
        export_trace(trace, args.output, progress, compress=args.compress)
    for problem in trace.problems:
        say(problem.message)
    say(f"wrote {counted(len(trace.commands), 'command')} to {args.output}")
    if args.strip:
        say(
            "it holds no buffer contents, source, lanes, build options or folders; times, sizes "
            "and the names of kernels, parameters and devices stay"
        )
    return 0
