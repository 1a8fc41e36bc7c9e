"""Real launches that share one buffer, before and after their replay."""

import pytest

from lanescope.diagnose.findings import all_findings, overlap_verdict
from lanescope.files import open_trace
from tests.capture.support import compile_c, kernels, record
from tests.diagnose.script import only
from tests.support import ROOT, lanescope

NOTE, LIKELY, PROVEN = ("note", "likely"), ("error", "likely"), ("error", "proven")


@pytest.fixture(scope="module")
def slices(tmp_path_factory):
    target = tmp_path_factory.mktemp("slices") / "slices"
    return compile_c(ROOT / "tests/diagnose/programs/slices.c", target, "-lOpenCL")


def gravest(trace):
    found = [each for each in all_findings(trace) if each.kind == "unordered-access"]
    return (found[0].severity, found[0].confidence) if found else None


def replayed(folder, *options):
    lanescope("replay", folder / "run.lanescope", "-o", folder / "lanes.lanescope", *options)
    return open_trace(folder / "lanes.lanescope")


@pytest.mark.parametrize(
    ("words", "recorded", "with_lanes"),
    [
        ("bump:0:0 bump:1:16", NOTE, None),
        ("weave:0:0 weave:1:1", NOTE, None),
        ("bump:0:0 bump:1:15", NOTE, PROVEN),
        ("bump:0:0 bump:0:16 bump:1:0", NOTE, PROVEN),
        ("bump:0:0 twice:0:0 bump:1:16 twice:1:16", NOTE, None),
        ("bump:0:0 twice:1:0", LIKELY, PROVEN),
        ("whole:0:1 whole:1:1", LIKELY, PROVEN),
        ("bump:0:16 read", PROVEN, PROVEN),
    ],
)
def test_unordered_launches(slices, tmp_path, words, recorded, with_lanes):
    trace = record(tmp_path, slices, "run", *words.split(), capture=["*"]).trace
    assert gravest(trace) == recorded
    assert gravest(replayed(tmp_path)) == with_lanes


@pytest.mark.parametrize(("kernel", "hedged"), [("bump", True), ("whole", False)])
def test_slices_in_turn_are_not_said_to_need_each_other(slices, tmp_path, kernel, hedged):
    trace = record(tmp_path, slices, "run", *(f"{kernel}:0:{16 * i}" for i in range(4))).trace
    trace.devices[0].units = 64  # so that there is room, on any machine
    verdict = overlap_verdict(trace, [])
    assert ("If the parts are separate" in verdict, "needs" in verdict) == (hedged, not hedged)


def test_a_kernel_named_like_a_built_in_keeps_its_name(slices, tmp_path):
    trace = record(tmp_path, slices, "all", capture=["step"]).trace
    assert {"step", "_cl_own"} <= {trace.command_name(each) for each in kernels(trace)}
    assert [each.kernel for each in replayed(tmp_path).dispatches] == ["step"]
    assert "clSetKernelArg failed" in only(all_findings(trace), "refused-call").message


@pytest.mark.parametrize(("more", "severity"), [([], "error"), (["bump:0:0"], "note")])
def test_a_kernel_that_cannot_be_made_is_recorded(slices, tmp_path, more, severity):
    trace = record(tmp_path, slices, "run", "absent:0:0", *more).trace
    finding = only(all_findings(trace), "refused-call")
    assert (finding.severity, "CL_INVALID_KERNEL_NAME" in finding.message) == (severity, True)


def test_a_replay_that_was_stopped_settles_nothing(slices, tmp_path):
    record(tmp_path, slices, "run", "bump:0:0", "bump:1:0", capture=["*"])
    trace = replayed(tmp_path, "--max-steps", "2")
    assert all(each.stopped for each in trace.dispatches) and len(trace.dispatches) == 2
    assert gravest(trace) == NOTE
