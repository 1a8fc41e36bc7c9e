"""What recording costs a Level Zero program of tiny kernels, against the same program untraced.

It runs on the test driver, or with --own-driver on this machine's GPU. The time is the program's
own, around its launches and waits.
"""

import argparse
import re
import statistics
import tempfile
from pathlib import Path

from tests.benchmarks._tables import print_table
from tests.level_zero.support import record, run, scenario

PATTERNS = {
    "tiny-appends": "Immediate list, one wait",
    "tiny-batches": "Immediate list, a wait every 100",
    "tiny-in-order": "In-order list, a wait every 100",
    "tiny-executions": "One list executed and waited for",
    "tiny-pile-up": "One list executed, one wait",
}


def figures(done):
    seconds, peak_kib = re.search(r"loop ns: (\d+), peak KiB: (\d+)", done.output).groups()
    return int(seconds) / 1e9, int(peak_kib) / 1024


def measure(command, folder, settings):
    plain = figures(run(command, folder, **settings))
    done = record(command, folder, **settings)
    assert done.trace.commands.timed()[done.kernels].sum() == done.kernels_run, "kernels were lost"
    done.path.unlink()
    return (*plain, *figures(done))


def row(pattern, folder, args):
    settings = {"ZE_TEST_LOG": "", "driver": {} if args.own_driver else None}
    command = scenario(pattern, args.kernels)
    runs = [measure(command, folder, settings) for _ in range(args.repeats)]
    plain, plain_mib, ours, our_mib = map(statistics.median, zip(*runs, strict=True))
    return (
        PATTERNS[pattern],
        f"{plain:.3f} s",
        f"{ours / plain:.2f}×",
        f"{(ours - plain) / args.kernels * 1e6:+.1f} µs",
        f"{our_mib - plain_mib:+.0f} MiB",
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--own-driver", action="store_true")
    parser.add_argument("--kernels", type=int, default=50_000)
    parser.add_argument("--repeats", type=int, default=7)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        print_table(
            ["Pattern", "Untraced", "Recorded", "For a launch", "Memory"],
            (row(pattern, Path(scratch), args) for pattern in PATTERNS),
        )


if __name__ == "__main__":
    main()
