"""What `record --capture '*'` keeps of a 1080p pipeline, and what it costs.

The peer is recording it without capture. Give a command after `--` to record that in place of
programs/frames.c.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from lanescope.trace.file import load_trace
from tests.benchmarks._tables import print_table

SOURCE = Path(__file__).parent / "programs" / "frames.c"
MIB = 1 << 20


def measured(*words):
    """Seconds, and the peak memory in MiB of the largest of its processes."""
    began = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(["timeout", "900", *map(str, words)], **quiet) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, words
    return time.perf_counter() - began, usage.ru_maxrss / 1024


def row(command, driver, budget, path):
    record = [sys.executable, "-m", "lanescope.cli", "record", "--driver", driver, "-o", path]
    capture = ["--capture", "*", "--budget", budget] if budget else []
    seconds, peak = measured(*record, *capture, "--", *command)
    trace = load_trace(path)
    kept = [trace.command_name(each.command) for each in trace.captures if not each.refusal]
    size = f"{path.stat().st_size / MIB:.0f} MiB"
    budget = budget or "No capture"
    return budget, len(kept), len(set(kept)), size, f"{peak:.0f} MiB", f"{seconds:.1f} s"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--driver", default="pocl")
    parser.add_argument("--budgets", nargs="+", default=["512M", "64M"])
    parser.add_argument("command", nargs="*")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        path, program = Path(scratch, "run.lanescope"), f"{scratch}/frames"
        subprocess.run(["cc", "-O2", SOURCE, "-lOpenCL", "-o", program], check=True, timeout=60)
        command = args.command or [program]
        row(command, args.driver, None, path)  # It fills the caches.
        print_table(
            ["Budget", "Launches kept", "Kernels", "File", "Peak memory", "Time"],
            (row(command, args.driver, budget, path) for budget in [None, *args.budgets]),
        )


if __name__ == "__main__":
    main()
