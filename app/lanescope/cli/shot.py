"""`lanescope shot`: draws the window or one of its views to a file, without a display."""

import argparse
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING

from lanescope.cli.display import require_qt
from lanescope.cli.options import add_step, at_least, checked_step, other_output
from lanescope.cli.terminal import progress_bar
from lanescope.cli.versions import add_version_arguments, versions_from
from lanescope.devices.model import load_device
from lanescope.trace.errors import InputError

if TYPE_CHECKING:
    from lanescope.gui.view import View
    from lanescope.gui.window import MainWindow

EXAMPLES = """\
lanescope shot run.lanescope --view timeline -o timeline.svg
lanescope shot matmul.lanescope --view lanes --show time --theme light -o lanes.png
lanescope shot matmul.lanescope --view memory --steps 100:160 -o memory.gif
lanescope shot matmul.lanescope --go 'C[70]' --size 1280x720 --scale 2 -o window.png
lanescope shot naive.toml tiled.toml --view versions --show lanes -o versions.svg"""
VIEWS = (
    *("window", "timeline", "code", "grid", "lanes", "occupancy", "memory", "cost", "roofline"),
    *("details", "values", "writes", "origin", "kernels", "time", "host", "versions", "compare"),
)
_PAGES = ("cost", "roofline", "versions")  # as tall as they need, unless --size says otherwise
_SIZE, _PAGE_SIZE = (1600, 1000), (1280, 720)
_SIDES = range(320, 8001)
_FRAMES = 60


def _size(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"(\d+)[x×](\d+)", text.lower())
    if not found or not all(int(side) in _SIDES for side in found.groups()):
        raise argparse.ArgumentTypeError(f"give WIDTHxHEIGHT, each {_SIDES[0]} to {_SIDES[-1]}")
    return int(found[1]), int(found[2])


def _stretch(text: str) -> tuple[int, int]:
    if not (found := re.fullmatch(r"(\d+):(\d+)", text)):
        raise argparse.ArgumentTypeError("give FIRST:LAST, such as 100:160")
    return int(found[1]), int(found[2])


def _rate(text: str) -> float:
    if not 0.1 <= float(text) <= 50:
        raise argparse.ArgumentTypeError("give 0.1 to 50 frames a second")
    return float(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    about = "a trace or a launch file; two for compare; any number for versions and roofline"
    add("traces", nargs="+", metavar="TRACE", help=about)
    about = "the .png, .svg or .gif to write"
    add("-o", "--output", type=other_output, required=True, metavar="OUT", help=about)
    add(
        "--view", metavar="NAME", help=f"{', '.join(VIEWS)} (default: window; of several, versions)"
    )
    about = "a choice in the view's header, such as spir-v, time, limits or lanes"
    add("--show", action="append", default=[], metavar="CHOICE", help=about)
    add_step(parser)
    places = "also select a work-item (2,0,0), a command (#4) or an element (out[7])"
    add("--go", action="append", default=[], metavar="PLACE", help=places)
    add("--size", type=_size, metavar="WxH", help="by default, 1600x1000, or what a page needs")
    add("--scale", type=int, choices=(1, 2, 3), default=1, help="pixels for each unit of --size")
    add("--theme", choices=("dark", "light"), default="dark", help="by default, dark")
    add("--steps", type=_stretch, metavar="A:B", help="of a GIF (default: from 0 to --step)")
    about = "at most; more steps are sampled evenly (default: %(default)s)"
    add("--frames", type=at_least(2), default=_FRAMES, metavar="N", help=about)
    add("--rate", type=_rate, default=5, metavar="HZ", help="frames a second (default: 5)")
    add_version_arguments(parser)


def run(args: argparse.Namespace) -> int:
    name = args.view or ("versions" if len(args.traces) > 1 else "window")
    shows = list(args.show)
    if name == "roofline":
        name, shows = "versions" if len(args.traces) > 1 else "cost", ["roofline", *shows]
    _check(args, name)
    os.environ["QT_SCALE_FACTOR"] = str(args.scale)
    require_qt()
    from lanescope.gui import headless
    from lanescope.gui.application import application
    from lanescope.gui.frames import frame_steps

    application(offscreen=True)
    size = args.size or (_PAGE_SIZE if name in _PAGES else _SIZE)
    window = headless.headless_window(size, args.theme)
    try:
        view = _open(window, name, args)
        if view is None and shows:
            raise InputError("--show needs the --view whose choice it is")
        if view is not None:
            for title in shows:
                headless.choose(window, view, title)
            headless.resize_view(window, view, size)
        target = window if view is None else view if args.size else view.whole
        if args.output.suffix.lower() != ".gif":
            headless.shoot(window, target, args.output)
            return 0
        first, last = args.steps or (
            0,
            window.context.cursor.step or window.context.cursor.step_count,
        )
        is_still = name in (*_PAGES, "compare")
        for step in (first, last):
            checked_step(window.context.trace, None if is_still else step)
        steps = [] if is_still else frame_steps(first, last, args.frames)
        with progress_bar("Drawing") as progress:
            headless.film(window, target, steps, args.rate, args.output, progress)
    finally:
        window.close()
    return 0


def _check(args: argparse.Namespace, view: str) -> None:
    for path in map(Path, args.traces):
        if args.output.exists() and path.exists() and args.output.samefile(path):
            raise InputError(f"{args.output} is the trace, and the image would replace it")
    if view != "versions" and len(args.traces) != 1 + (view == "compare"):
        raise InputError(
            f"--view {view} takes {'two traces' if view == 'compare' else 'one trace'}"
        )
    if view != "versions" and (args.driver or args.sort):
        raise InputError("--driver and --sort are for --view versions")
    if args.steps and args.output.suffix.lower() != ".gif":
        raise InputError("--steps makes an animation: name the output .gif")
    if args.steps and view in (*_PAGES, "compare"):
        raise InputError(f"--view {view} is the same at every step: leave out --steps")


def _open(window: "MainWindow", name: str, args: argparse.Namespace) -> "View | None":
    """Gives the view, or None for the whole window."""
    from lanescope.gui.headless import go_to, view_alone
    from lanescope.session.loading import load

    context, paths = window.context, list(map(Path, args.traces))
    if name == "versions":
        window.versions_page.state.show(versions_from(args.traces, args))
        return window.versions_page.view
    if name == "compare":
        window.opener.open_all(paths)
        return None
    if name != "window" and name not in window.workspace.views:
        raise InputError(f"there is no view called {name!r}; give one of {', '.join(VIEWS)}")
    with progress_bar("Reading") as progress:
        trace = load(paths[0], progress, args.device and load_device(args.device))
    step = checked_step(trace, args.step)
    context.session.show(trace, paths[0])
    context.flush()
    if step is not None:
        context.session.go_to_step(step)
    elif trace.dispatches:
        context.cursor.move(step=trace.last_simulated_step)
    for place in args.go:
        go_to(window, place)
    if name == "cost" and context.cursor.dispatch is None:
        raise InputError(
            "only a kernel with lanes has a cost: replay the trace, or give --view versions, "
            "which replays what it needs"
        )
    return None if name == "window" else view_alone(window, name)
