"""`lanescope shot`: draws the window or one of its views to a PNG file, without a display."""

import argparse
import os
import re
from pathlib import Path

from lanescope.cli.display import require_qt
from lanescope.cli.options import add_step, checked_step, other_output
from lanescope.cli.terminal import progress_bar
from lanescope.trace.errors import InputError

EXAMPLES = """\
lanescope shot run.lanescope --view timeline -o timeline.png
lanescope shot matmul.lanescope --view lanes --step 120 --theme light -o lanes.png
lanescope shot matmul.lanescope --go 'C[70]' --size 1280x720 --scale 2 -o window.png"""
VIEWS = (
    "window",
    "timeline",
    "code",
    "grid",
    "lanes",
    "occupancy",
    "memory",
    "details",
    "values",
    "writes",
    "origin",
    "kernels",
    "time",
    "host",
)
_SIDES = range(320, 8001)


def _size(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"(\d+)[x×](\d+)", text.lower())
    if not found or not all(int(side) in _SIDES for side in found.groups()):
        raise argparse.ArgumentTypeError(f"give WIDTHxHEIGHT, each {_SIDES[0]} to {_SIDES[-1]}")
    return int(found[1]), int(found[2])


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("trace", type=Path, metavar="TRACE", help="a trace or a launch file")
    add(
        "-o",
        "--output",
        type=other_output,
        required=True,
        metavar="OUT.png",
        help="the image to write",
    )
    views = f"{', '.join(VIEWS)} (default: %(default)s)"
    add("--view", default="window", metavar="NAME", help=views)
    add_step(parser)
    places = "also select a work-item (2,0,0), a command (#4) or an element (out[7])"
    add("--go", action="append", default=[], metavar="PLACE", help=places)
    add("--size", type=_size, default=(1600, 1000), metavar="WxH", help="by default, 1600x1000")
    add("--scale", type=int, choices=(1, 2, 3), default=1, help="pixels for each unit of --size")
    add("--theme", choices=("dark", "light"), default="dark", help="by default, dark")


def run(args: argparse.Namespace) -> int:
    if args.output.exists() and args.trace.exists() and args.output.samefile(args.trace):
        raise InputError(f"{args.output} is the trace, and the image would replace it")
    os.environ["QT_SCALE_FACTOR"] = str(args.scale)
    require_qt()
    from lanescope.gui.application import application
    from lanescope.gui.main import go_to, headless_window, shoot
    from lanescope.session.loading import load

    with progress_bar("Reading") as progress:
        trace = load(args.trace, progress)
    step = checked_step(trace, args.step)
    application(offscreen=True)
    window = headless_window(trace, args.trace, args.size, args.theme)
    try:
        if step is not None:
            window.context.session.go_to_step(step)
        elif trace.dispatches:
            window.context.cursor.move(step=trace.last_simulated_step)
        for place in args.go:
            go_to(window, place)
        shoot(window, args.view, args.output)
    finally:
        window.close()
    return 0
