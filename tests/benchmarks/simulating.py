"""The simulator against the first release and against Oclgrind, in CPU time of whole processes.

Ours is `lanescope sim` plus `lanescope report`. Oclgrind is `oclgrind-kernel --data-races
--uninitialized` on the small launch, and is compared by work a second: instructions of a lane.
"""

import argparse
import tempfile
from pathlib import Path

import lanescope
from lanescope.diagnose.kernel.metrics import lane_metrics
from tests.benchmarks._tables import print_table
from tests.benchmarks._versions import both_versions, cost_of, in_all

KERNELS = Path(__file__).parent / "kernels"
WIDE = ("vecadd", "matmul", "reduce", "collatz")
LAUNCHES = {
    "vecadd": "21M items, in a file of 354 MB",
    "matmul": "384², tiled",
    "reduce": "5M items",
    "collatz": "1.3M items",
    "gemm512": "",
    "gemm1024": "",  # The release cannot finish it.
    "stencil": "1080p",
    "nbody": "4,096 bodies",
    "copy1": "10 MiB by one work-item",
    "hash": "",
    "gather": "",
}


def simulated(version, launch, trace):
    trace.unlink(missing_ok=True)
    return in_all(version("sim", launch, "-o", trace), version("report", trace))


def work_in(trace):
    return lane_metrics(lanescope.open(trace).dispatches[0]).lanes


def oclgrinds_rate(ours, name, trace):
    launch = KERNELS / f"{name}.sim"
    simulated(ours, launch, trace)
    command = ["oclgrind-kernel", "--data-races", "--uninitialized", launch]
    return work_in(trace) / cost_of(command, cwd=KERNELS).seconds


def row(name, release, ours, trace, repeats):
    launch = KERNELS / "large" / f"{name}.toml"
    versions = [ours] if name == "gemm1024" else [release, ours]
    turns = [[simulated(each, launch, trace) for each in versions] for _ in range(repeats)]
    *old, new = map(min, zip(*turns, strict=True))
    rate = work_in(trace) / new.seconds
    return (
        ", ".join(filter(None, [name, LAUNCHES[name]])),
        f"{new.seconds:.2f} s",
        f"{new.peak_mb:,.0f} MB",
        f"{old[0].seconds / new.seconds:.1f}×" if old else "",
        f"{rate / oclgrinds_rate(ours, name, trace):.0f}×" if name in WIDE else "",
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3, help="the fastest of them counts")
    parser.add_argument("--kernels", nargs="+", choices=LAUNCHES, default=list(LAUNCHES))
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        release, ours = both_versions(Path(folder))
        trace = Path(folder) / "run.lanescope"
        for version in (release, ours):
            simulated(version, KERNELS / "reduce.sim", trace)
        print_table(
            ["Launch", "Time", "Memory", "Against the release", "Against Oclgrind"],
            (row(name, release, ours, trace, args.repeats) for name in args.kernels),
        )


if __name__ == "__main__":
    main()
