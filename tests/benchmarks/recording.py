"""What recording costs a program that launches tiny kernels, against the same program untraced.

The time is the program's own, around its launches and finishes. "Self-timed" is the untraced
program asking the driver for the same stamps: the part of the cost that no tracer can avoid.
"""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from lanescope.capture.drivers import find_driver
from lanescope.capture.options import RecordOptions
from lanescope.capture.recording import Recording
from lanescope.capture.tracers import choose_driver
from lanescope.trace.api_trace import CommandKind

SOURCE = Path(__file__).parent / "programs" / "tiny_kernels.c"


def parse(output):
    seconds, peak_kib, device = output.decode().strip().splitlines()[-1].split(maxsplit=2)
    return float(seconds), int(peak_kib) / 1024, device


def untraced(command, environment):
    return parse(subprocess.check_output(command, env=environment, timeout=600))


def traced(command, driver, folder):
    """Also the kernels that have good stamps, and the seconds taken to make the trace."""
    recording = Recording(RecordOptions(command, folder / "run.lanescope", driver), piped=True)
    output = b"".join(iter(lambda: recording.read_output(5), None))
    began = time.perf_counter()
    commands = recording.finish().commands
    assert recording.status == 0, output
    kernels = int((commands.timed() & (commands.kind == CommandKind.KERNEL)).sum())
    return *parse(output), kernels - 1, time.perf_counter() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--driver", default="pocl")
    parser.add_argument("--kernels", type=int, default=50_000)
    parser.add_argument("--repeats", type=int, default=7)
    args = parser.parse_args()
    print(
        "| Finish every | Untraced | Self-timed | Recorded | Recorded / untraced "
        "| Recorded / self-timed | Peak memory, untraced and recorded | Lost | Making the trace |"
    )
    print("|---" * 9 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        folder, program = Path(scratch), f"{scratch}/tiny_kernels"
        subprocess.run(["cc", "-O2", SOURCE, "-lOpenCL", "-o", program], check=True, timeout=60)
        environment = dict(os.environ)
        choose_driver(environment, find_driver(args.driver), folder / "vendors")
        for per_finish in (args.kernels, 100, 1):
            command = [program, str(args.kernels), str(per_finish)]
            runs = [
                (
                    untraced(command, environment),
                    untraced([*command, "self-timed"], environment),
                    traced(command, args.driver, folder),
                )
                for _ in range(args.repeats)
            ]

            def median(way, figure, runs=runs):
                return statistics.median(run[way][figure] for run in runs)

            plain, layout, ours = (median(way, 0) for way in range(3))
            lost = sum(args.kernels - run[2][3] for run in runs)
            print(
                f"| {per_finish:,} | {plain:.3f} s | {layout:.3f} s | {ours:.3f} s "
                f"| {ours / plain:.2f} | {ours / layout:.2f} "
                f"| {median(0, 1):.0f} and {median(2, 1):.0f} MiB "
                f"| {lost} | {median(2, 4):.2f} s |",
                flush=True,
            )
    devices = " and ".join({way[2] for run in runs for way in run})
    print(f"\n{args.kernels:,} kernels on {devices}; medians of {args.repeats} interleaved runs.")


if __name__ == "__main__":
    main()
