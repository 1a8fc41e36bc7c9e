"""`lanescope export`: a trace in another format, whole, cut to a range of time, or stripped."""

import argparse
import re
from decimal import Decimal

from lanescope.cli.options import add_trace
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

_UNITS_NS = {"ns": 1, "us": 10**3, "µs": 10**3, "μs": 10**3, "ms": 10**6, "s": 10**9}
_FOREVER_NS = 1 << 62


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_trace(parser)
    parser.add_argument(
        "-o",
        "--output",
        metavar="OUT",
        required=True,
        help="ends in .lanescope, .json or .csv; the last two may add .gz",
    )
    parser.add_argument(
        "--from", dest="start", type=_time, metavar="TIME", help="keep from here, such as 1.5s"
    )
    parser.add_argument("--to", dest="end", type=_time, metavar="TIME", help="keep up to here")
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
    time_range = None
    if args.start is not None or args.end is not None:
        time_range = (args.start or 0, _FOREVER_NS if args.end is None else args.end)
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


def _time(text: str) -> int:
    found = re.fullmatch(rf"(\d+\.?\d*|\.\d+) ?({'|'.join(_UNITS_NS)})|0", text.strip())
    if not found:
        raise argparse.ArgumentTypeError(f"{text!r} is not a time such as 250us, 40ms or 1.5s")
    return min(int(Decimal(found[1]) * _UNITS_NS[found[2]]), _FOREVER_NS) if found[1] else 0
