"""`lanescope samples`: copies the samples out of the package, for the manual's walk-throughs."""

import argparse
import shutil
from pathlib import Path

from lanescope.cli.terminal import say
from lanescope.files.samples import sample_folder
from lanescope.trace.errors import InputError

EXAMPLES = """\
lanescope samples                 # makes ./sample_traces
lanescope samples ~/course/gpu"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder",
        nargs="?",
        type=Path,
        default="sample_traces",
        metavar="FOLDER",
        help="a new folder (default: %(default)s)",
    )


def run(args: argparse.Namespace) -> int:
    if args.folder.exists():
        raise InputError(f"{args.folder} exists already; name a new folder")
    shutil.copytree(sample_folder(), args.folder, ignore=shutil.ignore_patterns("__pycache__"))
    say(f"copied the samples to {args.folder}; their kernels and programs are in its sources/")
    return 0
