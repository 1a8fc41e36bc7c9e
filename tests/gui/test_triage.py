"""Where the time goes, the host's line, baselines, and checking in one step."""

import os
import shlex
import subprocess
import time
from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QPointF

from lanescope.gui.dialogs.check import CheckDialog
from lanescope.gui.host import view as host_view
from lanescope.session.host_code import MAX_SOURCE_BYTES, stack_of
from lanescope.trace.api_trace import CallKind, Device, Queue
from lanescope.trace.stacks import Frames
from tests.diagnose.test_profile import KERNEL, RUN, trace_of
from tests.gui.driving import (
    MS,
    button,
    choose_file,
    click,
    opened,
    place_of,
    queue_trace,
    words_in,
)
from tests.support import SAMPLES

LONG_MS = 150_000
SERIAL = SAMPLES / "small_kernels_finish_each_nvidia.lanescope"
RACY = """
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
int main(void) {
    const char *source = "kernel void tally(global int *sum, int by) { sum[0] += by; }";
    cl_platform_id platform; cl_device_id device; size_t items = 64; int zero = 0, by = 7;
    clGetPlatformIDs(1, &platform, 0);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, 0);
    cl_context context = clCreateContext(0, 1, &device, 0, 0, 0);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, 0);
    cl_mem sum = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, 4, &zero, 0);
    cl_program program = clCreateProgramWithSource(context, 1, &source, 0, 0);
    clBuildProgram(program, 0, 0, "", 0, 0);
    cl_kernel kernel = clCreateKernel(program, "tally", 0);
    clSetKernelArg(kernel, 0, sizeof sum, &sum); clSetKernelArg(kernel, 1, 4, &by);
    clEnqueueNDRangeKernel(queue, kernel, 1, 0, &items, &items, 0, 0, 0);
    return clFinish(queue);
}
"""


def bar(window, title):
    return next(each for each in window.workspace.views["time"].bars if each.words[0] == title)


def picked(window):
    emphasis = window.workspace.views["timeline"].canvas.frame().emphasis
    calls = [] if emphasis.calls is None else emphasis.calls.nonzero()[0].tolist()
    return emphasis.commands.nonzero()[0].tolist(), calls


def run_from(path):
    """`RUN`, with the user's frames in this file."""
    names = [str(path) if name == "main.c" else name for name in RUN.names]
    commands = RUN.commands.replace(queue=np.zeros(len(RUN.commands), np.int32))
    return replace(
        RUN,
        names=names,
        commands=commands,
        queues=[Queue("Queue 0")],
        devices=[Device("A device", "OpenCL")],
    )


def test_a_measured_trace_opens_with_its_time_and_each_row_leads_to_its_commands(window):
    opened(window, run_from("main.c"))
    rows = [each.words[0] for each in window.workspace.views["time"].bars]
    assert rows[:2] == ["Building", "Kernels"]
    assert rows[6:10] == ["blur", "sum", "main.c:1", "main.c:3"]
    for title, behind in [
        ("Building", ([], [0])),
        ("Transfers", ([2], [])),
        ("sum", ([1], [])),
        ("main.c:4", ([1, 2], [3])),
    ]:
        bar(window, title).clicked.emit()
        window.context.flush()
        assert picked(window) == behind
    assert "read | 25 ns | " in words_in(window.workspace.views["details"])


def test_the_time_is_limited_to_a_range_or_to_the_steady_state(window):
    spans = [(0, 0, 50), *((0, 10 * n, 10 * n + 5) for n in range(6, 13))]
    opened(window, queue_trace(spans, ["blur", "sum"]))
    view, session = window.workspace.views["time"], window.context.session
    assert bar(window, "blur").subject.time_ns == 65 * MS
    click(window, view.steady)
    assert session.time_range == (65 * MS, 125 * MS)
    assert bar(window, "blur").subject.time_ns == 15 * MS
    assert "3 passes of 2 commands" in words_in(view.controls_widget)
    click(window, bar(window, "blur"))
    assert picked(window)[0] == [2, 4, 6]
    session.choose_range((0, 10 * MS))
    window.context.flush()
    assert not view.steady.isChecked()
    assert [each.words[0] for each in view.bars] == ["Kernels", "blur"]


def test_a_programs_ranges_have_rows_of_their_own_and_limit_the_time(window):
    ranges = [(CallKind.RANGE, "frame", 0, 90), (CallKind.RANGE, "clean", 5, 50)]
    trace = trace_of([(KERNEL, "blur", 10, 70)], [*ranges, (CallKind.OTHER, "set", 6, 8)])
    opened(window, trace)
    host = window.workspace.views["timeline"].canvas.chart.groups[0]
    rows = [(track.note, [row.ids.tolist() for row in track.rows]) for track in host.tracks]
    assert rows == [("ranges", [[0], [1]]), ("", [[2]])]
    window.context.cursor.jump(call=1)
    window.context.flush()
    click(window, button(window.workspace.views["details"], "Only this range"))
    assert bar(window, "blur").subject.time_ns == 40


def test_a_file_is_read_only_when_its_path_is_clicked(window, tmp_path, monkeypatch):
    path, read, real = tmp_path / "main.c", [], host_view.read_source
    path.write_text("one();\ntwo();\n<b>three</b>();\n")
    monkeypatch.setattr(host_view, "read_source", lambda name: read.append(name) or real(name))
    opened(window, run_from(path))
    window.context.session.select_command(0)
    window.context.flush()
    host = window.workspace.views["host"]
    assert "main.c:3" in words_in(window.workspace.views["details"])
    assert [each.is_own for each in host.frames] == [False, True]
    click(window, host.rows[0])
    click(window, host.rows[1])
    assert str(path) in words_in(host)
    assert not read

    click(window, host.ask)
    assert host.source.textCursor().block().text() == "3  <b>three</b>();"
    click(window, host.rows[0])
    assert not host.source.isVisible()
    window.context.session.select_command(1)
    window.context.flush()
    assert "has no line 4" in words_in(host)
    opened(window, run_from(path))
    window.context.session.select_command(0)
    window.context.flush()
    assert not host.source.isVisible()
    assert read == [str(path)]


@pytest.mark.parametrize(
    ("make", "why"),
    [
        (os.mkfifo, "not a regular file"),
        (os.mkdir, "not a regular file"),
        (lambda path: None, "no such file"),
        (lambda path: path.write_bytes(b"\x7fELF\0\0"), "not text"),
        (lambda path: path.write_bytes(b"\n" * (MAX_SOURCE_BYTES + 1)), "too large"),
    ],
)
def test_only_regular_text_of_bounded_size_is_shown(window, tmp_path, make, why):
    make(tmp_path / "main.c")
    opened(window, run_from(tmp_path / "main.c"))
    window.context.session.select_command(0)
    window.context.flush()
    host = window.workspace.views["host"]
    click(window, host.ask)
    assert why in words_in(host)
    assert not host.source.isVisible()


def test_a_stack_that_is_a_circle_is_followed_once():
    (alike,) = stack_of(replace(RUN, frames=Frames(caller=[1, 0] * 10)), 0)
    assert alike.repeats == 2


def test_a_name_is_short_and_its_raw_form_is_found_and_in_the_tooltip(window):
    raw = "_ZTSN4blas5ScaleIfEE"
    opened(window, queue_trace([(0, 0, 10)], [raw]))
    timeline = window.workspace.views["timeline"]
    assert bar(window, "Scale<float>")
    assert raw in timeline.canvas.tip_at(QPointF(place_of(timeline.canvas, 0)))
    for text in ("ScaleIf", "scale<float"):
        timeline.search.setText(text)
        assert len(timeline.matches) == 1


def test_accepting_and_undoing_keep_what_a_person_wrote(window, tmp_path):
    path, details = tmp_path / "accepted.txt", window.workspace.views["details"]
    theirs = "# Ours.\x0c Keep \N{LINE SEPARATOR} this.\n\n0123456789ab another program's\n"
    path.write_text(theirs)
    opened(window, SERIAL)
    finding = window.context.session.finding
    choose_file(path)
    click(window, button(details, "Accept"))
    assert [each.first for each in window.context.analysis.triage.accepted] == [finding]
    assert path.read_text().startswith(f"{theirs}{finding.id} host-sync")
    click(window, button(details, "Undo"))
    assert (path.read_text(), finding.accepted) == (theirs, False)

    click(window, button(details, "Accept"))
    line = f"{path.read_text().removeprefix(theirs).strip()} on purpose: see the review\n"
    path.write_text(theirs + line)
    opened(window, SERIAL)
    (group,) = window.context.analysis.triage.accepted
    assert group.first not in window.side.entries
    window.context.session.choose_finding(group.first)
    window.context.flush()
    click(window, button(details, "Undo"))
    assert (path.read_text(), group.first.accepted) == (f"{theirs}# {line}", False)


@pytest.mark.parametrize("content", [b"int main() {}\n", b"# caf\xe9\n"])
def test_a_file_that_is_no_baseline_is_left_alone(window, tmp_path, content):
    (path := tmp_path / "other.txt").write_bytes(content)
    opened(window, SERIAL)
    choose_file(path)
    window.run("accept")
    assert "other.txt" in window.banner.text.text()
    assert (path.read_bytes(), window.context.session.baseline.path) == (content, None)


def start_check(window, folder):
    (folder / "racy.c").write_text(RACY)
    subprocess.run(["cc", "-g", "racy.c", "-lOpenCL"], cwd=folder, check=True, timeout=120)
    click(window, window.toolbar.buttons["check"])
    dialog = window.findChild(CheckDialog)
    dialog.command.setText(shlex.quote(str(folder / "a.out")))
    dialog.driver.setCurrentText("pocl")
    dialog.go.click()
    return dialog


def test_a_check_ends_on_its_outcome_and_its_first_error(window, qtbot, tmp_path):
    dialog, session = start_check(window, tmp_path), window.context.session
    qtbot.waitUntil(lambda: session.is_open or dialog.error.isVisible(), timeout=LONG_MS)
    window.context.flush()
    assert "Failed | 1 error" in words_in(window.side)
    assert session.finding.kind == "data-race"
    said = words_in(window.workspace.views["details"])
    assert all(
        each in said for each in ("racy.c:16 in main", "sum[0] += by;", "by=7", "made at racy.c:11")
    )
    assert "racy.c:11" in words_in(window.side)  # which made the buffer

    choose_file(tmp_path / "accepted.txt")
    window.run("accept")
    window.context.flush()
    assert "Passed" in words_in(window.side)


def test_a_check_can_be_cancelled_while_it_replays(window, qtbot, tmp_path, monkeypatch):
    def endless(trace, options, progress):
        while True:
            progress(0.5)
            time.sleep(0.02)

    monkeypatch.setattr("lanescope.diagnose.replaying.replay", endless)
    dialog = start_check(window, tmp_path)
    qtbot.waitUntil(
        lambda: dialog.progress.value() == 500 and "Replaying" in dialog.state.text(),
        timeout=LONG_MS,
    )
    dialog.go.click()
    assert (dialog.go.text(), dialog.tasks.running) == ("Check", [])
    assert not window.context.session.is_open
