"""The modelled schedule of each GPU sample's finding, against its measured, repaired twin."""

import tomllib

from lanescope.diagnose.findings import all_findings
from lanescope.diagnose.summary import summarise
from lanescope.diagnose.what_if import what_if
from lanescope.files import open_trace
from lanescope.wording.units import duration
from tests.support import SAMPLES


def main():
    print("| Sample | Finding | Measured | Modelled with the fix | Measured with the fix ", end="")
    print("| Error in run time | Error in saving |\n|---|---|--:|--:|--:|--:|--:|")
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
        print(
            f"| {path.stem} | {finding.kind} | {duration(before)} | {duration(modelled)} "
            f"| {duration(after)} | {modelled / after - 1:+.1%} "
            f"| {(before - modelled) / (before - after) - 1:+.1%} |"
        )


if __name__ == "__main__":
    main()
