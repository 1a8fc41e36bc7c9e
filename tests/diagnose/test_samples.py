"""Every sample opens with the finding that it is there to show."""

import functools
import tomllib

import pytest

from lanescope.diagnose.findings import all_findings
from lanescope.diagnose.what_if import what_if
from lanescope.files import open_trace
from tests.diagnose.script import kinds, only
from tests.support import SAMPLES

DESCRIBED = {path.stem: tomllib.loads(path.read_text()) for path in sorted(SAMPLES.glob("*.toml"))}


@functools.cache
def diagnosed(name):
    trace = open_trace(SAMPLES / f"{name}.lanescope")
    return trace, all_findings(trace)


@pytest.mark.parametrize("name", [name for name, about in DESCRIBED.items() if "finding" in about])
def test_its_finding_comes_first_and_its_twin_lacks_it(name):
    about, (_, found) = DESCRIBED[name], diagnosed(name)
    assert about["finding"] in kinds(found)
    severity = found[kinds(found).index(about["finding"])].severity
    assert next(f.kind for f in found if f.severity == severity) == about["finding"]
    if "repaired" in about:
        assert about["finding"] not in kinds(diagnosed(about["repaired"])[1])


def test_each_cause_has_a_sample():
    assert {about.get("finding") for about in DESCRIBED.values()} >= {
        "host-sync",
        "in-order-queue",
        "driver-serialised",
        "shared-engine",
        "host-scope-event",
        "low-parallelism",
        "tiny-commands",
        "unordered-access",
    }


@pytest.mark.parametrize(
    ("form", "kind"),
    [
        ("finish_each", "host-sync"),
        ("in_order", "in-order-queue"),
        ("out_of_order", "driver-serialised"),
    ],
)
def test_the_model_predicts_the_repaired_run_on_a_real_gpu(form, kind):
    trace, found = diagnosed(f"small_kernels_{form}_nvidia")
    schedule = what_if(trace, only(found, kind))
    repaired = diagnosed("small_kernels_queue_each_nvidia")[0].commands
    measured_ns = repaired.end_ns.max() - repaired.start_ns.min()
    assert schedule.end_ns.max() - schedule.start_ns.min() == pytest.approx(measured_ns, rel=0.1)
