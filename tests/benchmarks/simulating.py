"""The simulator against the first release and against Oclgrind, in CPU time of whole processes.

Ours is `lanescope sim` plus `lanescope report`. Oclgrind is `oclgrind-kernel --data-races
--uninitialized` on the small launch, and is compared by work a second: instructions of a lane.
"""

import argparse
import tempfile
from pathlib import Path
from statistics import geometric_mean

import lanescope
from lanescope.diagnose.kernel.metrics import lane_metrics
from tests.benchmarks._versions import both_versions, cost_of, in_all

KERNELS = Path(__file__).parent / "kernels"
WIDE = ("vecadd", "matmul", "reduce", "collatz")
MEAN_OF = (*WIDE, "gemm512", "stencil", "nbody")
LAUNCHES = {
    **{name: KERNELS / "large" / f"{name}.toml" for name in (*MEAN_OF, "copy1", "hash", "gather")},
    "gemm1024": KERNELS / "large" / "gemm1024.toml",  # The release cannot finish it.
    **{f"small-{name}": KERNELS / f"{name}.sim" for name in (*WIDE, "copy1")},
}


def simulated(version, launch, trace):
    trace.unlink(missing_ok=True)
    return in_all(version("sim", launch, "-o", trace), version("report", trace))


def work_in(trace):
    return lane_metrics(lanescope.open(trace).dispatches[0]).lanes


def oclgrinds_rate(ours, name, trace):
    launch = LAUNCHES[f"small-{name}"]
    simulated(ours, launch, trace)
    command = ["oclgrind-kernel", "--data-races", "--uninitialized", launch]
    return work_in(trace) / cost_of(command, cwd=KERNELS).seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3, help="the fastest of them counts")
    parser.add_argument("--kernels", nargs="+", choices=LAUNCHES, default=list(LAUNCHES))
    parser.add_argument("--no-oclgrind", action="store_true")
    args = parser.parse_args()
    print("| Launch | Release | Now | Speed | Against Oclgrind | File |")
    print("|---|--:|--:|--:|--:|--:|")
    speeds = {}
    with tempfile.TemporaryDirectory() as folder:
        release, ours = both_versions(Path(folder))
        trace = Path(folder) / "run.lanescope"
        for version in (release, ours):
            simulated(version, LAUNCHES["small-reduce"], trace)
        for name in args.kernels:
            versions = [ours] if name == "gemm1024" else [release, ours]
            turns = [
                [simulated(each, LAUNCHES[name], trace) for each in versions]
                for _ in range(args.repeats)
            ]
            *old, new = map(min, zip(*turns, strict=True))
            cells = ["stops", "", "", "", f"{trace.stat().st_size / 1e6:.1f} MB"]
            for column, cost in [*enumerate(old), (1, new)]:
                cells[column] = f"{cost.seconds:.2f} s, {cost.peak_mb:,.0f} MB"
            if old:
                speeds[name] = old[0].seconds / new.seconds
                cells[2] = f"{speeds[name]:.1f}×"
            if name in WIDE and not args.no_oclgrind:
                rate = work_in(trace) / new.seconds
                cells[3] = f"{rate / oclgrinds_rate(ours, name, trace):.0f}×"
            print(f"| {name} | {' | '.join(cells)} |", flush=True)
    if speeds.keys() >= set(MEAN_OF):
        print(
            f"\nGeometric mean of the first seven: {geometric_mean(map(speeds.get, MEAN_OF)):.1f}×"
        )


if __name__ == "__main__":
    main()
