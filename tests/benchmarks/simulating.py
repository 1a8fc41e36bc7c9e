"""The simulator against Oclgrind, as whole processes run in turn, and at ten times the size.

Ours is `lanescope sim` plus `lanescope report`: compiled, fully recorded, every check run. The peer
is `oclgrind-kernel --data-races --uninitialized`, which records nothing.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import geometric_mean, median

KERNELS = Path(__file__).parent / "kernels"
WIDE = ("vecadd", "matmul", "reduce", "collatz")
LANESCOPE = Path(sys.executable).with_name("lanescope")

# Each launch with about ten times the work, as edits of its text.
TENFOLD = {
    "vecadd": {"4194304": "41943040", "1048575": "10485759", "1048576": "10485760"},
    "matmul": {"128": "272", "65536": "295936", "16383": "73983"},
    "reduce": {"1048576": "10485760", "262143": "2621439", "262144": "2621440", "4096": "40960"},
    "collatz": {"262144": "2621440", "65536": "655360"},
    "copy1": {"1048576": "10485760"},
}


def measured(*commands, folder):
    """The seconds that they take one after another, and the most megabytes that one holds."""
    started, peak = time.perf_counter(), 0
    for command in commands:
        quiet = subprocess.DEVNULL
        with subprocess.Popen(command, cwd=folder, stdout=quiet, stderr=quiet) as process:
            _, status, usage = os.wait4(process.pid, 0)
        assert status == 0, command
        peak = max(peak, usage.ru_maxrss)
    return time.perf_counter() - started, peak / 1024


def ours(launch, scratch):
    trace = scratch / "run.lanescope"
    trace.unlink(missing_ok=True)
    commands = [LANESCOPE, "sim", launch, "-o", trace], [LANESCOPE, "report", trace]
    return measured(*commands, folder=KERNELS)


def peer(launch):
    return measured(["oclgrind-kernel", "--data-races", "--uninitialized", launch], folder=KERNELS)


def tenfold(name, scratch):
    text = (KERNELS / f"{name}.sim").read_text()
    for old, new in TENFOLD[name].items():
        text = text.replace(old, new)
    (scratch / f"{name}.sim").write_text(text)
    return scratch / f"{name}.sim"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--kernels", nargs="+", default=list(TENFOLD))
    parser.add_argument("--no-tenfold", action="store_true")
    args = parser.parse_args()
    print("| Kernel | Oclgrind | Lanescope | Speed | Peak | Tenfold: time | Tenfold: peak |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    ratios = {}
    with tempfile.TemporaryDirectory() as folder:
        for name in args.kernels:
            launch, scratch = KERNELS / f"{name}.sim", Path(folder)
            pairs = [(peer(launch), ours(launch, scratch)) for _ in range(args.repeats)]
            theirs, seconds = (median(pair[side][0] for pair in pairs) for side in (0, 1))
            peak, ratios[name] = max(pair[1][1] for pair in pairs), theirs / seconds
            growth = "| |"
            if not args.no_tenfold:
                large = ours(tenfold(name, scratch), scratch)
                growth = f"{large[0] / seconds:.1f}× | {large[1] / peak:.1f}× |"
            figures = f"{theirs:.1f} s | {seconds:.2f} s | {ratios[name]:.1f}× | {peak:.0f} MB"
            print(f"| {name} | {figures} | {growth}", flush=True)
    if wide := [ratios[name] for name in WIDE if name in ratios]:
        print(f"\nGeometric mean of the wide kernels: {geometric_mean(wide):.1f}×")


if __name__ == "__main__":
    main()
