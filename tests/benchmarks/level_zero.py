"""What recording costs a Level Zero program of tiny kernels, against the same program untraced.

It runs on the test driver, or with --own-driver on this machine's GPU. The time is the program's
own, around its launches and waits. "Layer alone" is the loader's tracing layer with no tracer.
"""

import argparse
import re
import statistics
import tempfile
from pathlib import Path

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
    layer = figures(run(command, folder, ZE_ENABLE_TRACING_LAYER=1, **settings))
    done = record(command, folder, **settings)
    lost = done.kernels_run - int(done.trace.commands.timed()[done.kernels].sum())
    done.path.unlink()
    return (*plain, layer[0], *figures(done), lost)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--own-driver", action="store_true")
    parser.add_argument("--kernels", type=int, default=50_000)
    parser.add_argument("--repeats", type=int, default=7)
    args = parser.parse_args()
    settings = {"ZE_TEST_LOG": "", "driver": {} if args.own_driver else None}
    print(
        "| Pattern | Untraced | Layer alone | Recorded | Recorded / untraced | Added to a launch "
        "| Peak memory, untraced and recorded | Lost |"
    )
    print("|---" * 8 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        for name, title in PATTERNS.items():
            command = scenario(name, args.kernels)
            runs = [measure(command, Path(scratch), settings) for _ in range(args.repeats)]
            columns = list(zip(*runs, strict=True))
            plain, plain_mib, layer, ours, our_mib = map(statistics.median, columns[:5])
            print(
                f"| {title} | {plain:.3f} s | {layer:.3f} s | {ours:.3f} s | {ours / plain:.2f} "
                f"| {(ours - plain) / args.kernels * 1e6:.2f} µs "
                f"| {plain_mib:.0f} and {our_mib:.0f} MiB | {sum(columns[5])} |",
                flush=True,
            )
    where = "this machine's driver" if args.own_driver else "the test driver"
    print(f"\n{args.kernels:,} kernels on {where}; medians of {args.repeats} interleaved runs.")


if __name__ == "__main__":
    main()
