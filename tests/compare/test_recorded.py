"""Real runs: PoCL against itself, against Oclgrind, and against Level Zero."""

import functools
import json
import os
from dataclasses import replace
from pathlib import Path
from unittest import mock

import pytest

from lanescope.compare.comparing import compare
from lanescope.compare.explaining import writer_of
from lanescope.compare.model import Kind, Options
from lanescope.diagnose.replaying import replay
from lanescope.sim import tiers
from lanescope.trace.api_trace import Program
from lanescope.trace.file import load_trace
from tests.capture import support as capture
from tests.capture.support import compile_c, record
from tests.level_zero import support as level_zero
from tests.support import SAMPLES, lanescope, lanescope_json

PROGRAMS = Path(__file__).parent / "programs"
SOURCE = PROGRAMS / "kernels.cl"
STORE_LINE = 1 + next(n for n, s in enumerate(SOURCE.read_text().split("\n")) if "the store" in s)
PIPELINE = "twice,b1,b0 skewed,b2,b1 twice,b3,b2"


@pytest.fixture(scope="module")
def launches(tmp_path_factory):
    return compile_c(PROGRAMS / "launches.c", tmp_path_factory.mktemp("bin") / "run", "-lOpenCL")


@pytest.fixture(scope="module")
def run(tmp_path_factory, launches):
    @functools.cache
    def captured(steps, skew=0, garbage=1, driver="pocl", capture="*", source=SOURCE):
        """glibc fills new memory with a byte that `garbage` chooses."""
        command = [launches, source, f"-DSKEW={skew}", *steps.split()]
        with mock.patch.dict(os.environ, MALLOC_PERTURB_=str(garbage)):
            done = record(
                tmp_path_factory.mktemp("run"), *command, driver=driver, capture=[capture]
            )
        assert done.status == 0, done.output
        return done.trace

    return captured


def test_two_drivers_that_agree(run):
    comparison = compare(run(PIPELINE), run(PIPELINE, garbage=2, driver="oclgrind"))
    assert (comparison.outputs_compared, comparison.first_difference) == (3, None)
    assert not comparison.matters


def test_the_first_dispatch_that_differs_is_named_and_not_its_victim(run):
    comparison = compare(run(PIPELINE), run(PIPELINE, skew=100_000, garbage=2))
    first = comparison.first_difference
    assert (first.kernel, first.buffers[0].name, first.index) == ("skewed", "out", 300)
    assert (first.writer.line, first.writer.work_item) == (STORE_LINE, (300, 0, 0))
    assert first.buffers[0].differs.nonzero()[0].tolist() == [300]
    assert (first.differing_input, first.cause) == ("", None)
    assert "build options differ" in first.explanation
    assert "3 dispatches were compared, and those of 2 differ" in comparison.coverage
    assert writer_of(first.lanes, first.buffers[0], 7).work_item == (7, 0, 0)


def test_a_large_launch_is_explained_from_its_summary(run, monkeypatch):
    a, b = run(PIPELINE), run(PIPELINE, skew=100_000, garbage=2)
    small = compare(a, b).first_difference
    monkeypatch.setattr(tiers, "SMALL_ACCESSES", 0)
    first = compare(a, b).first_difference
    assert first.lanes.dispatch.summary and "_full_record" not in vars(first.lanes.dispatch)
    assert (first.writer.line, first.writer.work_item) == (STORE_LINE, (300, 0, 0))
    assert first.explanation == small.explanation


def test_with_no_source_the_element_is_still_named(run):
    a, b = (
        replace(trace, programs=[Program(is_vendor_binary=True)])
        for trace in (run(PIPELINE), run(PIPELINE, skew=100_000, garbage=2))
    )
    first = compare(a, b).first_difference
    assert (first.kernel, first.index // 4, first.writer) == ("skewed", 300, None)
    assert "vendor's binary" in first.explanation


@pytest.mark.parametrize(
    ("options", "agree"),
    [
        (Options(ulps=99_999), False),
        (Options(ulps=100_000), True),
        (Options(relative=0.01), True),
        (Options(ulps=0, absolute=2), True),
        (Options(ulps=0, absolute=0.1), False),
    ],
)
def test_tolerances(run, options, agree):
    comparison = compare(run(PIPELINE), run(PIPELINE, skew=100_000, garbage=2), options)
    assert (comparison.first_difference is None) == agree


def test_rounding_passes_by_default_even_behind_a_byte_pointer(run):
    a, b = (run("skewed_bytes,b1,b0 twice,b2,b1", skew=skew) for skew in (0, 3))
    comparison = compare(a, b)
    assert not comparison.matters
    assert "by at most 3 ULPs" in comparison.coverage
    assert compare(a, b, Options(relative=1e-9)).matters
    assert compare(a, b, Options(ulps=2)).first_difference.buffers[0].a.dtype == "float32"


@pytest.mark.parametrize(("kernel", "excused"), [("steep", True), ("twice_but_one", False)])
def test_an_inputs_rounding_excuses_only_what_it_can_account_for(run, kernel, excused):
    a, b = (run(f"skewed,b1,b0 {kernel},b2,b1", skew=skew) for skew in (0, 3))
    first = compare(a, b).first_difference
    assert (first.kernel, first.index, first.rounded_input) == (kernel, 300, "in")
    assert ("both sides may be right" in first.explanation) == excused


def test_a_difference_of_two_exact_values_has_no_rounding_to_excuse_it(run):
    a, b = (run("residue,b1,b0", skew=skew) for skew in (0, 1))
    assert compare(a, b).first_difference.values[0] == 0
    assert not compare(a, b, Options(absolute=1e-4)).matters


def test_garbage_counts_only_when_a_kernel_reads_it(run):
    steps = "half_of,b1,b0 first_half,b2,b1 twice,b3,b1"
    comparison = compare(run(steps), run(steps, garbage=99))
    first = comparison.first_difference
    assert (first.kernel, first.index, first.differing_input) == ("twice", 256, "")
    assert first.cause.kind == "uninitialised-read"
    assert "those of 1 differ" in comparison.coverage


def test_an_undefined_result_is_the_cause_and_not_rounding(run, tmp_path):
    """For a negative float the simulator gives 0, and x86 does not."""
    source = tmp_path / "wraps.cl"
    source.write_text(
        "kernel void wraps(global uint *out, global float *in) { int i = get_global_id(0);\n"
        "    out[i] = convert_uint(-2 - fabs(in[i])) - SKEW; }"
    )
    a, b = (run("wraps,b1,b0", skew=skew, source=source) for skew in (0, 1))
    assert "undefined-result at line 2" in replay(a).trace.dispatches[0].verdict.message
    assert compare(a, b).first_difference.cause.kind == "undefined-result"


def test_a_cause_in_a_kernel_that_was_not_captured_is_not_pinned_on_the_next(run):
    a, b = (run(PIPELINE, skew=skew, capture="twice") for skew in (0, 100_000))
    first = compare(a, b).first_difference
    assert (first.command_a, first.differing_input) == (2, "in[300]")


def test_opencl_against_level_zero(run, tmp_path):
    steps = " ".join(f"churn,b{n},20" for n in range(1, 5))
    opencl = run(steps, source=SAMPLES / "sources/engines.cl")
    same, other = (
        level_zero.record([*level_zero.engines("one-index"), rounds], tmp_path, {"capture": ["*"]})
        for rounds in ("20", "21")
    )
    comparison = compare(opencl, same.trace)
    assert (len(comparison.alignment.a), comparison.outputs_compared) == (4, 4)
    assert not comparison.matters
    assert compare(opencl, other.trace).first_difference.differing_input == "rounds"


def test_two_runs_of_a_concurrent_program_do_not_differ(tmp_path):
    program = compile_c(SAMPLES / "sources/small_kernels.c", tmp_path / "small", "-lOpenCL")
    runs = [record(tmp_path, program, "queue-each", 300).trace for _ in range(4)]
    assert not any(compare(a, b).matters for a in runs for b in runs)


def test_drivers_runs_each_several_times(launches, tmp_path):
    words = ["--driver", "pocl", "--driver", "oclgrind", "--runs", 2, "-o", tmp_path, "--json"]
    done = lanescope("drivers", *words, "--", launches, SOURCE, "-DSKEW=0", "twice,b1,b0")
    [comparison] = json.loads(done.stdout)["comparisons"]
    assert (comparison["a"]["name"], comparison["b"]["name"]) == ("pocl", "oclgrind")
    assert (comparison["outputs_compared"], comparison["timings"][0]["a"]["samples"]) == (1, 2)
    assert len(list(tmp_path.glob("*.lanescope"))) == 8


def drivers(launches, script, *words, **options):
    """Oclgrind against itself. The shell `script` runs the program as "$@"."""
    program = ["sh", "-c", script, "sh", launches, SOURCE, "-DSKEW=0", "twice,b1,b0"]
    both = ["--driver", "oclgrind", "--driver", "oclgrind", "--runs", 1]
    done = lanescope("drivers", "--json", *both, *words, "--", *program, **options)
    return json.loads(done.stdout)


def test_drivers_reports_a_hang_on_one(launches, tmp_path):
    script = 'test -e ran && exec sleep 60; touch ran; exec "$@"'
    result = drivers(launches, script, "--no-capture", "--timeout", 8, status=1, cwd=tmp_path)
    [difference] = result["comparisons"][0]["differences"]
    assert "was stopped after 8 s" in difference["message"]


def test_drivers_does_not_pass_when_every_launch_is_refused(tmp_path):
    commands = compile_c(capture.PROGRAMS / "commands.c", tmp_path / "c", "-lOpenCL", "-pthread")
    both = ["--driver", "pocl", "--driver", "pocl", "--runs", 1]
    result = lanescope("drivers", "--json", *both, "--", commands, "no_launch", status=1)
    [comparison] = json.loads(result.stdout)["comparisons"]
    assert comparison["differences"][0]["title"] == "No outputs could be compared"
    assert "On both sides, clEnqueueNDRangeKernel failed" in comparison["notes"][-1]


def test_drivers_leaves_no_earlier_file_for_a_run_that_it_skips(launches, tmp_path):
    (stale := tmp_path / "oclgrind-run-1.txt").write_text("passed")
    (own := tmp_path / "notes.txt").write_text("mine")
    drivers(launches, '"$@"; kill -SEGV $$', "-o", tmp_path, status=1)
    assert own.exists() and not stale.exists()


@pytest.mark.parametrize(
    ("script", "words", "causes"),
    [
        ('"$@"; kill -SEGV $$', [], ["crashed with signal 11"] * 2),
        ('test -e ran && exec "$@"; touch ran; echo no luck', [], ["It printed: no luck"]),
        ('"$@"', ["--capture", "thrice"], ["no launch matches 'thrice'"]),
        ('"$@"', ["--budget", "16"], ["size budget"]),
    ],
    ids=["a crash on both", "a failing baseline", "a wrong glob", "a small budget"],
)
def test_drivers_does_not_pass_what_it_could_not_compare(launches, tmp_path, script, words, causes):
    [comparison] = drivers(launches, script, *words, status=1, cwd=tmp_path)["comparisons"]
    messages = [each["message"] for each in comparison["differences"] if each["matters"]]
    assert all(cause in message for cause, message in zip(causes, messages, strict=True))


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--runs", "2", "--timing-threshold", "5", "--", "true"], "needs --runs 3"),
        (["--driver", "pocl", "--", "true"], "needs two drivers"),
        (["--driver", "pocl", "--driver", "nonesuch", "--", "true"], "no OpenCL driver called"),
        (["--driver", "pocl", "--driver", "pocl", "--", "false"], "submitted no command"),
    ],
)
def test_drivers_names_bad_use(words, cause):
    assert cause in lanescope("drivers", *words, status=2).stderr


def sample_pair(name):
    return [SAMPLES / f"{name}_{driver}.lanescope" for driver in ("pocl", "nvidia")]


def test_the_sample_that_overlaps_on_one_driver_says_so_first():
    pocl, nvidia = sample_pair("small_kernels_out_of_order")
    for traces, status in (((pocl, nvidia), 1), ((nvidia, pocl), 0)):
        result = lanescope_json("diff", *traces, status=status)
        assert (result["differences"][0]["kind"], result["first_difference"]) == (
            Kind.CONCURRENCY,
            None,
        )


def test_the_sample_with_a_missing_barrier_names_the_line_and_the_race():
    first = lanescope_json("diff", *sample_pair("warp_sum"), status=1)["first_difference"]
    named = [first[key] for key in ("kernel", "buffer", "index", "a", "b", "line")]
    assert named == ["sum", "totals", 0, 7, 64, 12]
    assert (first["cause"]["kind"], first["cause"]["line"]) == ("data-race", 8)


def test_the_sample_pipeline_agrees_on_both_drivers():
    assert "and agree" in lanescope("diff", *sample_pair("edges")).stdout


def test_a_work_group_size_that_the_driver_chose_is_named_as_a_reason():
    a, b = (load_trace(path) for path in sample_pair("warp_sum"))
    without_replay = Options(replay=False)
    assert "to the driver" not in compare(a, b, without_replay).first_difference.explanation
    for axis in "xyz":
        setattr(b.shapes, f"local_{axis}", getattr(b.shapes, f"local_{axis}") * 0)
    assert "to the driver" in compare(a, b, without_replay).first_difference.explanation


def test_a_build_that_fails_is_named(launches, tmp_path):
    trace = tmp_path / "run.lanescope"
    done = lanescope("record", "-o", trace, "--", launches, SOURCE, "-DSKEW=)", status=1)
    assert "CL_BUILD_PROGRAM_FAILURE" in done.stderr
    assert "Refused       clBuildProgram failed" in lanescope("report", trace).stdout


def test_each_kernel_that_differs_on_agreeing_inputs_is_explained(run):
    a, b = (run("skewed,b1,b0 skewed_bytes,b2,b0 twice,b3,b1", skew=n) for n in (0, 100_000))
    firsts = [each.first for each in compare(a, b).differences if each.matters]
    assert [(first.kernel, first.writer.work_item[0]) for first in firsts] == [
        ("skewed", 300),
        ("skewed_bytes", 0),
    ]


@pytest.mark.parametrize(
    ("step", "values"),
    [
        ("skewed_integers,b1", (1000, 1001)),
        ("skewed_union,b1", (1000, 1001)),
        ("skewed_bits,b1,b0", None),
    ],
)
def test_integers_that_are_stored_among_floats_are_not_rounded(run, step, values):
    first = compare(run(step), run(step, skew=1)).first_difference
    assert (first and first.values) == values


def test_a_kernel_that_one_side_did_not_capture_is_not_passed_over(run):
    a, b = run(PIPELINE), run(PIPELINE, capture="twice")
    assert "2 of 3 dispatches" in compare(a, b).coverage
    assert "skewed was never compared. B did not capture it" in compare(a, b).coverage
    required = Options(require_outputs=True)
    assert compare(a, b, required).matters and compare(b, a, required).matters
    assert not compare(b, b, required).matters


def test_drivers_fails_on_outputs_that_differ_only_in_the_second_capture(launches, tmp_path):
    script = 'echo >> runs; exec "$1" "$2" -DSKEW=$(($(wc -l < runs) == 4 ? 999 : 0)) skewed,b1,b0'
    result = drivers(launches, script, "--runs", 2, status=1, cwd=tmp_path)
    assert result["comparisons"][0]["first_difference"]["element"] == "out[300]"


def test_a_kernel_is_not_blamed_for_magnifying_its_inputs_rounding(run):
    a, b = (run("skewed,b1,b0 fraction,b2,b1", skew=skew) for skew in (0, 3))
    first = compare(a, b).first_difference
    assert (first.kernel, first.rounded_input) == ("fraction", "in")
    assert "The simulator" not in first.explanation
