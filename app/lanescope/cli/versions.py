"""`lanescope versions`: kernels side by side, and why one is faster than another."""

import argparse

from lanescope.cli.options import add_json
from lanescope.cli.prose import BOLD, DIM, paragraph, styled
from lanescope.cli.terminal import print_json, printable, progress_bar
from lanescope.devices.model import load_device
from lanescope.diagnose.cost import table
from lanescope.diagnose.cost.versions import Version
from lanescope.session.gathering import Gathered, parse_source, versions_of
from lanescope.wording.phrases import shortened

EXAMPLES = """\
lanescope versions naive.toml tiled.toml padded.toml --device h200
lanescope versions reduce-*.toml --sort --window
lanescope versions run.lanescope                   # each captured kernel of one trace
lanescope versions old=a.lanescope:blur new=b.lanescope:blur --json

--driver runs the kernels natively, so use it only on files that you trust."""
_LONGEST_NAME = 24


def add_arguments(parser: argparse.ArgumentParser) -> None:
    about = "[NAME=]FILE[:KERNEL], of a launch file or a trace; KERNEL is a glob, or #COMMAND"
    parser.add_argument("sources", nargs="+", metavar="VERSION", help=about)
    add_version_arguments(parser)
    parser.add_argument("--window", action="store_true", help="show them, with code and lanes")
    add_json(parser)


def add_version_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--device", metavar="NAME", help="model all on this device, or device file")
    add("--driver", default="", metavar="NAME", help="also run each on this driver, and time it")
    add("--sort", action="store_true", help="put the slowest first")


def versions_from(texts: list[str], args: argparse.Namespace) -> list[Gathered]:
    sources, device = list(map(parse_source, texts)), args.device and load_device(args.device)
    with progress_bar("Simulating") as progress:
        versions = versions_of(sources, device, args.driver, progress)
    return sorted(versions, key=lambda each: -each.time_ns) if args.sort else versions


def run(args: argparse.Namespace) -> int:
    if args.window:
        from lanescope.cli.display import require_display, require_qt

        require_display()
        require_qt()
        from lanescope.gui.main import run_window

        device = load_device(args.device) if args.device else None
        return run_window([], "", versions=versions_from(args.sources, args), device=device)
    versions = versions_from(args.sources, args)
    if args.json:
        print_json(table.Versions(versions).to_json())
    else:
        _print([*versions])
    return 0


def _print(versions: list[Version]) -> None:
    names = [printable(shortened(each.name, _LONGEST_NAME)) for each in versions]
    parts = table.figures(versions)
    rows = [["", *names], *(row for part in parts.values() for row in part)]
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))

    def line(title: str, cells: list[str]) -> str:
        aligned = (cell.rjust(width) for cell, width in zip(cells, widths, strict=True))
        return f"  {title:<{first}}  {'  '.join(aligned)}"

    print(styled(line("", names), BOLD))
    for heading, part in parts.items():
        print(styled(heading, DIM))
        for title, *cells in part:
            print(line(title, cells))
    for version, remarks in zip(versions, table.remarks(versions), strict=True):
        print(f"\n{styled(printable(version.name), BOLD)}")
        for remark in remarks:
            paragraph("  ", remark)
    print()
    paragraph("", table.basis(versions))
