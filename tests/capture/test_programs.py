"""Programs as libraries load them: linked, as binaries, under one name, through another loader."""

import shutil

import pytest

from lanescope.capture.drivers import opencl_loaders
from lanescope.capture.library_caches import cache_behind
from lanescope.diagnose.findings import all_findings
from lanescope.diagnose.totals import totals
from lanescope.spirv.programs import module_of
from lanescope.trace.api_trace import Program, Unit
from tests.capture.support import (
    DRIVERS,
    kernels,
    needs_compiler,
    problems,
    record,
    replayed,
    untraced,
    with_lanes,
)

SCALED = "kernel void k(global int *o) { o[get_global_id(0)] *= N; }"
BROKEN = "kernel void k(global int *o) { *o = %s; }"


def found(trace, kind):
    return [each for each in all_findings(trace) if each.kind == kind]


@needs_compiler
@pytest.mark.parametrize("driver", DRIVERS)
def test_each_unit_has_its_own_options_statics_and_lines(builds, tmp_path, driver):
    header = "typedef struct { int a; } P;\nstatic int own(int x) { return x + N; }"
    library = '#include "own.h"\n\nvoid put(global int *o, int x) { o[0] = own(x); }'
    kernel = """#include "own.h"
        void put(global int *o, int x);
        kernel void k(global int *o) { put(o, own(0)); }"""
    words = ["units", header, library, "-DN=3", kernel, "-DN=100"]
    run = record(tmp_path, builds, *words, capture=["*"], driver=driver)
    assert [unit.options for unit in run.trace.program_of(0).units] == ["-DN=3", "-DN=100"]
    (dispatch,) = replayed(run.trace).dispatches
    store = dispatch.batches.code[-1]
    file, line = dispatch.sources[dispatch.code.file[store]], dispatch.code.line[store]
    assert run.output == "103 255\n" and (file.name, line) == ("unit1.cl", 3)
    assert "o[0] = own(x)" in file.text.splitlines()[2]


@needs_compiler
def test_units_may_share_an_inline_function():
    shared = "inline int twice(int x) { return 2 * x; }\n"
    kernels = [f"kernel void {name}(global int *o) {{ *o = twice(*o); }}" for name in "abc"]
    units = [Unit(shared + kernel) for kernel in kernels]
    module = module_of(Program(source="\n".join(each.source for each in units), units=units))
    assert sorted(entry.name for entry in module.entry_points) == ["a", "b", "c"]
    assert not any(function.imported for function in module.functions.values())


@pytest.mark.parametrize("processes", [1, 2])
@pytest.mark.parametrize("driver", DRIVERS)
def test_a_binary_built_in_the_recording_is_its_source(builds, tmp_path, driver, processes):
    script = '"$0" round_trip "$@"' if processes == 1 else '"$0" save "$@" && "$0" load "$1"'
    words = ["sh", "-c", script, builds, tmp_path / "k.bin", SCALED, "-DN=3"]
    run = record(tmp_path, *words, capture=["*"], driver=driver)
    program = run.trace.program_of(0)
    assert run.output == "0 765\n" and (program.source, program.options) == (SCALED, "-DN=3")
    assert not run.trace.captures[0].refusal and not run.trace.problems
    assert processes == 2 or not found(run.trace, "repeated-build")


def test_a_binary_from_an_earlier_run_is_warned_of(builds, tmp_path):
    untraced(tmp_path, builds, "save", tmp_path / "k.bin", SCALED, "-DN=3")
    for name, advice in [
        ("any", "under ~/.cache, clear"),
        ("libafopencl.so", "~/.arrayfire, clear"),
    ]:
        loader = shutil.copy(builds, tmp_path / name)
        trace = record(tmp_path, loader, "load", tmp_path / "k.bin", capture=["*"]).trace
        assert "vendor binary" in trace.captures[0].refusal and advice in problems(trace)
    assert cache_behind("/lib/libc.so.6\n") is None


@pytest.mark.parametrize(("capture", "seen"), [([], "1 /kept\n"), (["*"], "0 \n")])
def test_libraries_caches_are_off_only_while_capturing(tmp_path, monkeypatch, capture, seen):
    monkeypatch.setenv("CCACHE", "1")
    monkeypatch.setenv("CLFFT_CACHE_PATH", "/kept")
    script = 'echo "$CCACHE $CLFFT_CACHE_PATH"'
    assert record(tmp_path, "sh", "-c", script, capture=capture).output == seen


@pytest.mark.parametrize("driver", DRIVERS)
def test_kernels_of_one_name_are_told_apart(builds, tmp_path, driver):
    added = SCALED.replace("*=", "+=")
    words = ["each", SCALED, "-DN=2", SCALED, "-DN=3", added, "-DN=2", SCALED, "-DN=2"]
    trace = record(tmp_path, builds, *words, capture=["k"], occurrences="1", driver=driver).trace
    assert [capture.command for capture in trace.captures] == kernels(trace)[:3].tolist()
    table = totals(trace)
    rows = dict(zip(table.labels, table.count.tolist(), strict=True))
    assert [count for label, count in rows.items() if label.startswith("k (")] == [2, 1, 1]


@needs_compiler
def test_their_findings_are_kept_apart(builds, tmp_path):
    racy = BROKEN % "get_global_id(0) + N"
    words = ["each", racy, "-DN=1", racy, "-DN=2", racy, "-DN=1"]
    races = found(with_lanes(record(tmp_path, builds, *words, capture=["k"]).trace), "data-race")
    assert [each.commands for each in races] == [[0, 4], [2]]


@pytest.mark.parametrize("driver", DRIVERS)
def test_each_failed_build_gives_the_compilers_log(builds, tmp_path, driver):
    words = ["each", SCALED, "-DN=2", BROKEN % "absent", "", BROKEN % "missing", ""]
    first, second = found(record(tmp_path, builds, *words, driver=driver).trace, "refused-call")
    assert "absent" in first.message and "missing" in second.message
    assert (first.severity, first.confidence) == ("warning", "proven")


def test_so_does_a_build_with_a_callback(builds, tmp_path):
    run = record(tmp_path, builds, "notified", BROKEN % "absent")
    assert run.output.endswith("notified 1\n") and "absent" in run.trace.programs[-1].log


@pytest.mark.parametrize("early", [["early"], []])
@pytest.mark.parametrize("driver", DRIVERS)
def test_launches_through_a_second_loader_are_recorded(builds, tmp_path, driver, early):
    system = next(path for path, takes_layers in opencl_loaders().items() if takes_layers)
    second = shutil.copy(system, tmp_path / "libOpenCL-second.so")
    run = record(tmp_path, builds, "borrowed", second, *early, driver=driver)
    assert run.output == "2 257\n" and len(kernels(run.trace)) == 2
    assert [each.kind for each in run.trace.problems] == ([] if early else ["loader-found-late"])


@needs_compiler
@pytest.mark.parametrize("driver", DRIVERS)
def test_samplers_that_are_never_used_do_not_stop_a_replay(builds, tmp_path, driver):
    source = """constant sampler_t own = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
        int next(int x, sampler_t unused) { return x + 1; }
        kernel void k(global int *o, sampler_t given) {
            o[get_global_id(0)] = next(next(o[get_global_id(0)], own), given);
        }"""
    replayed(record(tmp_path, builds, "sampler", source, capture=["*"], driver=driver).trace)
