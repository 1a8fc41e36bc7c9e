"""`lanescope [FILE]`: opens the window."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from lanescope.cli.display import require_display, require_qt
from lanescope.trace.errors import InputError

if TYPE_CHECKING:
    from lanescope.compare.model import Options

EXAMPLES = """\
lanescope                                        # the start page, with the samples
lanescope record -o run.lanescope -- ./program   # measures a real run
lanescope report run.lanescope                   # what is wrong, and the fix
lanescope run.lanescope                          # or another profiler's trace
lanescope matmul.toml                            # simulates a launch file, and shows it
lanescope kernel.cl                              # edits a kernel, and runs it as you type
lanescope good.lanescope bad.lanescope           # compares two traces"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", nargs="?", type=Path, metavar="FILE", help="a trace, launch file, kernel or lesson")
    add("other", nargs="?", type=Path, metavar="OTHER", help="a second trace, to compare with")
    add("--theme", choices=("dark", "light"), default="", help="by default, the last one used")


def run(args: argparse.Namespace) -> int:
    files = [path for path in (args.file, args.other) if path is not None]
    return open_window(files, args.theme)


def open_window(files: list[Path], theme: str = "", tolerances: "Options | None" = None) -> int:
    for path in files:
        if not path.exists():
            raise InputError(f"cannot read {path}: there is no such file")
    require_display()
    require_qt()
    from lanescope.gui.main import run_window

    return run_window(files, theme, tolerances)
