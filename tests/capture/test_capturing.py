"""`record --capture`."""

import shutil

import numpy as np
import pytest

from lanescope.spirv.includes import includes_a_file
from lanescope.spirv.reader import read_module
from lanescope.trace.api_trace import CommandKind
from lanescope.trace.table import NONE
from tests.capture.support import DRIVERS, kernels, needs_compiler, problems, record, untraced

NUMBERS = np.arange(256, dtype=np.int32)


def argument(capture, index):
    """The integers that a pointer argument points to, before and after."""
    pointer = capture.arguments[index]
    snapshot = capture.snapshots[pointer.snapshot]
    both = (snapshot.before, snapshot.after)
    return [each[pointer.offset_bytes :].view(np.int32) for each in both]


def test_events_still_order_captured_kernels(commands, tmp_path):
    run = record(tmp_path, commands, "ordering", capture=["add"])
    first, second = run.trace.captures
    assert run.output == "11 266\n" and run.trace.timing_disturbed
    assert (argument(first, 1)[0] == NUMBERS).all()
    assert (argument(first, 0)[1] == NUMBERS + 1).all()
    assert (argument(second, 1)[0] == NUMBERS + 1).all()
    assert (argument(second, 0)[1] == NUMBERS + 11).all()
    assert second.arguments[2].value == (10).to_bytes(4, "little")
    assert len(run.trace.commands) == 6 and not run.trace.problems


def test_a_user_event_does_not_deadlock_and_later_writes_do_not_leak_in(commands, tmp_path):
    run = record(tmp_path, commands, "gated_upload", capture=["*"])
    (capture,) = run.trace.captures
    assert run.output == "-5 -5\n"
    assert (argument(capture, 1)[0] == NUMBERS).all()
    assert (argument(capture, 0)[1] == NUMBERS + 1).all()
    assert capture.snapshots[capture.arguments[1].snapshot].defined is None


def test_the_programs_events_still_describe_its_kernels(commands, tmp_path):
    def without_counts(output):
        return [line for line in output.splitlines() if not line.startswith("references")]

    run = record(tmp_path, commands, "properties", capture=["*"])
    assert without_counts(run.output) == without_counts(untraced(tmp_path, commands, "properties"))
    run = record(tmp_path, commands, "durations", capture=["*"])
    own = np.array([line.split() for line in run.output.splitlines()], np.int64)
    ours = run.trace.commands
    assert (ours.end_ns - ours.start_ns == own[:, 3] - own[:, 2]).all()


@pytest.mark.parametrize("driver", DRIVERS)
def test_a_sub_buffer_shares_its_parents_snapshot(commands, tmp_path, driver):
    trace = record(tmp_path, commands, "geometry", capture=["add", "st*"], driver=driver).trace
    stage, add = trace.captures
    assert stage.arguments[1].local_bytes == 96
    assert len(add.snapshots) == 1
    assert [each.offset_bytes for each in add.arguments[:2]] == [512, 0]
    assert (argument(add, 0)[1][:64] == argument(add, 1)[0][:64] + 5).all()
    assert (argument(add, 1)[0] == argument(stage, 0)[1]).all()


@needs_compiler
def test_a_captured_program_has_its_spirv(commands, tmp_path):
    trace = record(tmp_path, commands, "geometry", capture=["add"]).trace
    names = [entry.name for entry in read_module(trace.programs[0].spirv).entry_points]
    assert names == ["add", "spin", "stage"]


def test_svm(commands, tmp_path):
    (capture,) = record(tmp_path, commands, "svm", capture=["*"]).trace.captures
    before, after = argument(capture, 0)
    assert (before == -1).all() and (after == NUMBERS[:128] + 3).all()


def test_the_data_of_transfers_is_kept(commands, tmp_path):
    trace = record(tmp_path, commands, "transfers", capture=["*"]).trace
    kept = {payload.command: payload for payload in trace.payloads}
    assert (kept[NONE].data.view(np.int32) == NUMBERS).all()
    assert kept[0].offset_bytes == 16 and (kept[0].data.view(np.int32) == NUMBERS[:128]).all()
    assert (kept[1].size_bytes, kept[1].data.view(np.int32).tolist()) == (64, [7])
    assert kept[3].data[64:80].view(np.int32).tolist() == [4, 5, 6, 7]
    assert trace.commands.kind[7] == CommandKind.UNMAP and kept[7].data.view(np.int32)[-1] == 1234
    assert "Nothing was captured" in problems(trace)


def test_bytes_that_were_never_written_are_marked(commands, tmp_path):
    first, second = record(tmp_path, commands, "partly_written", capture=["*"]).trace.captures
    out, copied = (first.snapshots[each.snapshot].defined for each in first.arguments[:2])
    assert not out.any()
    assert np.flatnonzero(copied).tolist() == list(range(128, 192))
    assert second.snapshots[second.arguments[1].snapshot].defined is None


def test_launches_are_chosen_by_name_and_occurrence(commands, tmp_path):
    trace = record(tmp_path, commands, "repeated", 9, capture=["a*"], occurrences="2,4-5,9-").trace
    assert [capture.command // 2 + 1 for capture in trace.captures] == [2, 4, 5, 9]
    assert [argument(capture, 0)[0][0] for capture in trace.captures] == [1, 3, 4, 8]


def test_equal_contents_count_once_and_the_rest_is_said_to_be_left_out(commands, tmp_path):
    same = record(tmp_path, commands, "repeated", 40, "same", capture=["add"], budget_bytes=8192)
    assert len(same.trace.captures) == 40 and not same.trace.problems

    run = record(tmp_path, commands, "repeated", 40, capture=["add"], budget_bytes=8192)
    kept = [capture for capture in run.trace.captures if not capture.refusal]
    assert run.output == "40 295\n" and len(kernels(run.trace)) == 80
    assert 7 <= len(kept) < 40  # as many as fit uncompressed, at least
    assert [capture.command for capture in kept] == list(range(0, 2 * len(kept), 2))
    assert f"it did not fit the size budget ({40 - len(kept)})" in problems(run.trace)


@needs_compiler
def test_includes_are_resolved_as_they_were_at_the_build(commands, tmp_path):
    folder = tmp_path / "headers"
    (folder / "deep").mkdir(parents=True)
    (folder / "deep" / "outer.h").write_text('#pragma once\n#include "value.h"\nint two(void);\n')
    (folder / "deep" / "value.h").write_text("#define VALUE 7\n")
    (folder / "value.h").write_text("#define VALUE 8\n")
    source = (
        '#include <deep/outer.h>\n#include "deep/outer.h"\n#if 0\n#include "absent.h"\n#endif\n'
        "kernel void seven(global int *out) { out[get_global_id(0)] = VALUE; }"
    )
    script = f'"$@" && {shutil.which("rm")} -r {folder}'
    command = ["sh", "-c", script, "sh", commands, "built", source, f"-I {folder}"]
    run = record(tmp_path, *command, capture=["*"])
    program = run.trace.programs[1]
    assert run.output == "7 7\n" and not folder.exists()
    assert "VALUE 7" in program.source and "VALUE 8" not in program.source
    assert not includes_a_file(program.source) and program.spirv


@needs_compiler
def test_linked_sources_become_one(commands, tmp_path):
    run = record(tmp_path, commands, "linked", capture=["*"])
    program = run.trace.programs[run.trace.shapes.program[0]]
    assert run.output == "7 7\n" and "#define SEVEN 7" in program.source and program.spirv
