"""Runs the benchmarks that are named, or all of them, each in a process of its own.

They print the tables of docs/benchmarks.md, and fail if that page has no such table.
"""

import argparse
import subprocess
import sys
from pathlib import Path

from tests.benchmarks._tables import with_tables
from tests.support import ROOT

PAGE = ROOT / "docs" / "benchmarks.md"
NAMES = sorted(path.stem for path in Path(__file__).parent.glob("[a-z]*.py"))

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("names", nargs="*", default=NAMES, metavar="NAME", help=", ".join(NAMES))
parser.add_argument("--write", action="store_true", help="put the new tables in the page")
args = parser.parse_args()
for name in args.names:
    print(f"\n## {name}", flush=True)
    command = [sys.executable, "-m", f"tests.benchmarks.{name}"]
    printed = subprocess.check_output(command, text=True, timeout=3600)
    print(printed, end="", flush=True)
    page = with_tables(PAGE.read_text(), printed)
    if args.write:
        PAGE.write_text(page)
