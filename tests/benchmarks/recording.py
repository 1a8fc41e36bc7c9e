"""What recording costs a program that launches tiny kernels, against the same program untraced.

The time is the program's own, around its launches and finishes. "Own stamps" is the untraced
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
from tests.benchmarks._tables import print_table

SOURCE = Path(__file__).parent / "programs" / "tiny_kernels.c"


def parse(output):
    seconds, peak_kib, *_ = output.decode().strip().splitlines()[-1].split()
    return float(seconds), int(peak_kib) / 1024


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


def row(program, environment, per_finish, args):
    command = [str(program), str(args.kernels), str(per_finish)]
    runs = [
        (
            *untraced(command, environment),
            untraced([*command, "self-timed"], environment)[0],
            *traced(command, args.driver, program.parent),
        )
        for _ in range(args.repeats)
    ]
    columns = list(zip(*runs, strict=True))
    plain, plain_mib, stamped, ours, our_mib, _, finishing = map(statistics.median, columns)
    assert set(columns[5]) == {args.kernels}, "kernels were lost"
    return (
        f"{per_finish:,}",
        f"{plain:.3f} s",
        f"{ours / plain:.2f}×",
        f"{stamped / plain:.2f}×",
        f"{our_mib - plain_mib:+.0f} MiB",
        f"{finishing:.2f} s",
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--driver", default="pocl")
    parser.add_argument("--kernels", type=int, default=50_000)
    parser.add_argument("--repeats", type=int, default=7)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        program = Path(scratch, "tiny_kernels")
        subprocess.run(["cc", "-O2", SOURCE, "-lOpenCL", "-o", program], check=True, timeout=60)
        environment = dict(os.environ)
        choose_driver(environment, find_driver(args.driver), Path(scratch, "vendors"))
        first = f"On `{args.driver}`, a finish every"
        print_table(
            [first, "Untraced", "Recorded", "Own stamps", "Memory", "Making the trace"],
            (row(program, environment, each, args) for each in (args.kernels, 100, 1)),
        )


if __name__ == "__main__":
    main()
