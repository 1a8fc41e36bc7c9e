"""Real launches that share one buffer, before and after their replay."""

from dataclasses import replace

import numpy as np
import pytest

from lanescope.diagnose.findings import all_findings, overlap_verdict
from lanescope.files import open_trace
from lanescope.files.stripping import strip
from lanescope.spirv import compilers, programs
from lanescope.trace.api_trace import CommandFlag
from tests.capture.support import compile_c, kernels, record
from tests.diagnose.script import only
from tests.support import ROOT, lanescope

NOTE, LIKELY, PROVEN = ("note", "likely"), ("error", "likely"), ("error", "proven")


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    target = tmp_path_factory.mktemp("program") / "program"
    return compile_c(ROOT / "tests/diagnose/programs/shared_buffers.c", target, "-lOpenCL")


def gravest(trace):
    found = [each for each in all_findings(trace) if each.kind == "unordered-access"]
    return (found[0].severity, found[0].confidence) if found else None


def replayed(folder, *options):
    lanescope("replay", folder / "run.lanescope", "-o", folder / "lanes.lanescope", *options)
    return open_trace(folder / "lanes.lanescope")


@pytest.mark.parametrize(
    ("words", "recorded", "with_lanes"),
    [
        ("bump:0:0 bump:1:16", None, None),
        ("weave:0:0 weave:1:1", None, None),
        ("tile:0:0 tile:1:16", None, None),
        ("below:0:9 bump:1:9", None, None),
        ("count:0:0 count:1:1", None, None),
        ("bump:0:0 twice:0:0 bump:1:16 twice:1:16", None, None),
        ("bump:0:0 bump:1:15", PROVEN, PROVEN),
        ("tile:0:0 bump:1:207", PROVEN, PROVEN),
        ("below:0:9 bump:1:8", PROVEN, PROVEN),
        ("bump:0:0 bump:0:16 bump:1:0", PROVEN, PROVEN),
        ("whole:0:1 whole:1:1", PROVEN, PROVEN),
        ("count:0:16 read", PROVEN, PROVEN),
        ("scatter:0:0 scatter:1:16", LIKELY, None),
    ],
)
def test_unordered_launches(program, tmp_path, words, recorded, with_lanes):
    trace = record(tmp_path, program, "run", *words.split(), capture=["*"]).trace
    assert gravest(trace) == gravest(strip(trace)) == recorded
    assert gravest(replayed(tmp_path)) == with_lanes


def test_atomics_on_both_sides_prove_no_race(program, tmp_path):
    assert gravest(record(tmp_path, program, "run", "count:0:0", "count:1:0").trace) == LIKELY


def in_turn(trace):
    """The finding that kernels ran one by one, or None."""
    trace.devices[0].units = 64  # so that there is room, on any machine
    return next((each for each in all_findings(trace) if each.kind == "in-order-queue"), None)


@pytest.mark.parametrize(
    ("words", "confidence"),
    [
        ("own own buffers", "proven"),
        ("own own parts:512", "proven"),
        ("own own hosted:512", "proven"),
        ("own own svm:4", "proven"),
        ("captured own svm:4", "proven"),
        ("own own svm:4 upload", "likely"),
        ("linked linked svm", "likely"),
        ("produce consume buffers", None),
        ("own own parts:0", None),
        ("own own hosted:0", None),
        ("own own svm:0", None),
        ("captured own svm:0", None),
    ],
)
def test_kernels_are_independent_only_if_no_memory_joins_them(program, tmp_path, words, confidence):
    trace = record(tmp_path, program, "pair", *words.split()).trace
    finding = in_turn(trace)
    assert (finding and finding.confidence) == confidence
    assert confidence or "needs" in overlap_verdict(trace, [])


def test_a_fix_names_the_order_that_it_must_keep(program, tmp_path):
    """The third kernel needs the first."""
    finding = in_turn(record(tmp_path, program, "pair", "own", "own", "parts:512").trace)
    keep = finding.evidence.kernels.keep
    assert (keep.first.id, keep.second.id, keep.pairs) == (0, 2, 1) and "Keep" in finding.fix


def test_with_no_compiler_nothing_is_proven(program, tmp_path, monkeypatch):
    monkeypatch.setattr(compilers, "find_opencl_compiler", lambda: None)
    monkeypatch.setattr(programs, "_compile", programs._compile.__wrapped__)
    finding = in_turn(record(tmp_path, program, "pair", "produce", "consume", "buffers").trace)
    assert [each.__struct_config__.tag for each in finding.caveats] == ["code-not-analysed"]
    assert gravest(record(tmp_path, program, "run", "bump:0:0", "bump:1:0").trace) == NOTE


@pytest.mark.parametrize("name", ["small_kernels_in_order", "init_missing_finish"])
def test_a_trace_without_ranges_proves_no_independence_and_no_race(name):
    trace = open_trace(next((ROOT / "sample_traces").glob(f"{name}*.lanescope")))
    flags = trace.commands.flags & ~np.uint16(CommandFlag.ANALYSED)
    uses = trace.uses.replace(range_count=np.zeros(len(trace.uses)))
    first = all_findings(replace(trace, commands=trace.commands.replace(flags=flags), uses=uses))[0]
    assert first.kind in ("in-order-queue", "unordered-access") and first.confidence == "likely"


def test_equal_launches_share_their_ranges(program, tmp_path):
    trace = record(tmp_path, program, "run", *["bump:0:3", "bump:0:5"] * 9).trace
    assert trace.ranges.offset_bytes.tolist() == [12, 20]
    assert (trace.uses.first_range == np.arange(18) % 2).all()


def test_a_kernel_named_like_a_built_in_keeps_its_name(program, tmp_path):
    trace = record(tmp_path, program, "all", capture=["step"]).trace
    assert {"step", "_cl_own"} <= {trace.command_name(each) for each in kernels(trace)}
    assert [each.kernel for each in replayed(tmp_path).dispatches] == ["step"]
    assert "clSetKernelArg failed" in only(all_findings(trace), "refused-call").message


@pytest.mark.parametrize(("more", "severity"), [([], "error"), (["bump:0:0"], "note")])
def test_a_kernel_that_cannot_be_made_is_recorded(program, tmp_path, more, severity):
    trace = record(tmp_path, program, "run", "absent:0:0", *more).trace
    finding = only(all_findings(trace), "refused-call")
    assert (finding.severity, "CL_INVALID_KERNEL_NAME" in finding.message) == (severity, True)


def test_a_replay_that_was_stopped_settles_nothing(program, tmp_path):
    record(tmp_path, program, "run", "scatter:0:0", "scatter:1:16", capture=["*"])
    trace = replayed(tmp_path, "--max-steps", "2")
    assert all(each.stopped for each in trace.dispatches) and len(trace.dispatches) == 2
    assert gravest(trace) == LIKELY
