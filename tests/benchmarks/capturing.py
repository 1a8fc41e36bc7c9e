"""What `record --capture '*'` keeps of a 1080p pipeline, and what it costs.

With $LANESCOPE_RELEASE, the `lanescope` command of another version, that is measured too. Give a
command after `--` to record it in place of programs/frames.c.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from lanescope.trace.file import load_trace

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


def row(name, lanescope, command, driver, budget, folder):
    path, record = folder / "run.lanescope", [*lanescope, "record", "--driver", driver]
    measured(*record, "-o", path, "--", *command)  # It fills the caches.
    plain_s, plain_peak = measured(*record, "-o", path, "--", *command)
    seconds, peak = measured(
        *record, "-o", path, "--capture", "*", "--budget", budget, "--", *command
    )
    trace = load_trace(path)
    kept = [trace.command_name(each.command) for each in trace.captures if not each.refusal]
    kernels = {trace.command_name(each.command) for each in trace.captures}
    return (
        f"| {name} | {budget} | {len(kept)} of {len(trace.captures)} "
        f"| {len(set(kept))} of {len(kernels)} | {path.stat().st_size / MIB:.0f} MiB "
        f"| {peak:.0f} MiB | {seconds:.1f} s | {plain_s:.1f} s, {plain_peak:.0f} MiB |"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--driver", default="pocl")
    parser.add_argument("--budget", action="append")
    parser.add_argument("command", nargs="*")
    args = parser.parse_args()
    versions = {"This": [sys.executable, "-m", "lanescope.cli"]}
    if release := os.environ.get("LANESCOPE_RELEASE"):
        versions["Release"] = [release]
    print("| Version | Budget | Launches | Kernels | File | Peak memory | Time | Without capture |")
    print("|---" * 8 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        folder, program = Path(scratch), f"{scratch}/frames"
        subprocess.run(["cc", "-O2", SOURCE, "-lOpenCL", "-o", program], check=True, timeout=60)
        for budget in args.budget or ["512M", "64M"]:
            for name, lanescope in versions.items():
                command = args.command or [program]
                print(row(name, lanescope, command, args.driver, budget, folder), flush=True)


if __name__ == "__main__":
    main()
