"""The modelled schedule of each GPU sample's finding, against its measured, repaired twin; and
the saving that `build-time` promises on PoCL, against that of keeping the binaries."""

import subprocess
import tempfile
import tomllib
from pathlib import Path
from statistics import median

import lanescope
from lanescope.diagnose.findings import all_findings
from lanescope.diagnose.profile import profile
from lanescope.diagnose.summary import summarise
from lanescope.diagnose.what_if import what_if
from lanescope.files import open_trace
from lanescope.wording.units import duration
from tests.benchmarks._tables import print_table
from tests.support import SAMPLES


def schedules():
    for path in sorted(SAMPLES.glob("*.toml")):
        about = tomllib.loads(path.read_text())
        if not (about.get("needs_gpu") and "repaired" in about and "finding" in about):
            continue
        trace = open_trace(path.with_suffix(".lanescope"))
        finding = next(f for f in all_findings(trace) if f.kind == about["finding"])
        if (schedule := what_if(trace, finding)) is None:
            continue
        before = summarise(trace).span_ns
        after = summarise(open_trace(SAMPLES / f"{about['repaired']}.lanescope")).span_ns
        modelled = int(schedule.end_ns.max() - schedule.start_ns.min())
        yield (
            f"`{finding.kind}`",
            *map(duration, (before, modelled, after)),
            f"{modelled / after - 1:+.1%}",
            f"{(before - modelled) / (before - after) - 1:+.1%}",
        )


def builds(folder, runs=5):
    source, program = Path(__file__).with_name("programs") / "builds.c", f"{folder}/builds"
    subprocess.run(["cc", source, "-o", program, "-lOpenCL"], check=True, timeout=120)
    promised, saved = [], []
    for _ in range(1 + runs):  # The first fills the driver's cache, and the folder.
        slow, kept = (lanescope.record([program, *more], driver="pocl") for more in ([], [folder]))
        assert slow.details["exit_status"] == kept.details["exit_status"] == 0
        promised += [f.saving_ns for f in all_findings(slow) if f.kind == "build-time"] or [0]
        saved.append(profile(slow).total_ns - profile(kept).total_ns)
    promised_ns, saved_ns = median(promised[1:]), median(saved[1:])
    yield "`build-time`", duration(promised_ns), duration(saved_ns)


if __name__ == "__main__":
    times = ["Measured", "Modelled with the fix", "Measured with the fix"]
    print_table(["Finding", *times, "Error in run time", "Error in saving"], schedules())
    with tempfile.TemporaryDirectory() as scratch:
        print_table(["Finding", "Promised", "Saved"], builds(scratch))
