"""Each kind on a real program, recorded on PoCL or the Level Zero test driver, and on its twin.

A loaded machine changes every time in these runs, so the tests assert only what order decides.
"""

import functools
import os
import subprocess
import sys

import pytest

from lanescope.diagnose.causes import causes_of
from lanescope.diagnose.findings import all_findings
from lanescope.diagnose.what_if import what_if
from lanescope.files import open_trace
from lanescope.spirv.compilers import compile_opencl
from tests.diagnose.script import kinds, only, serialisation
from tests.support import ROOT, SAMPLES

PROGRAMS = ROOT / "tests/diagnose/programs"


@pytest.fixture(scope="module")
def record(tmp_path_factory):
    """Records 'PROGRAM FORM [VARIABLE=VALUE]' once, and gives the trace and its findings."""
    folder = tmp_path_factory.mktemp("queues")
    for name, library in (("queues", "-lOpenCL"), ("lists", "-lze_loader")):
        flags = ["-Wall", "-Wextra", "-Werror", "-I", SAMPLES / "sources"]
        command = ["cc", *flags, PROGRAMS / f"{name}.c", "-o", folder / name, library]
        subprocess.run(command, check=True, timeout=120)
    module = folder / "lists.spv"
    module.write_bytes(compile_opencl((PROGRAMS / "lists.cl").read_text(), "lists.cl"))

    @functools.cache
    def run(case):
        program, form, *switches = case.split()
        out = folder / f"{case}.lanescope"
        command = [sys.executable, "-m", "lanescope.cli", "record", "-o", out]
        if program == "lists":
            command = [
                ROOT / "tests/level_zero/with-driver",
                *command,
                "--",
                folder / program,
                module,
            ]
        else:
            command += ["--driver", switches.pop() if switches else "pocl", "--", folder / program]
        # Two workers on any machine: one would leave no room, and many would fill it otherwise.
        variables = os.environ | {"POCL_MAX_PTHREAD_COUNT": "2"}
        variables |= dict(switch.split("=") for switch in switches)
        subprocess.run([*command, form], check=True, timeout=150, env=variables)
        trace = open_trace(out)
        return trace, all_findings(trace)

    return run


SCOPED = "ZE_TEST_QUIRKS=host-scope-serialises"


@pytest.mark.parametrize(
    ("kind", "confidence", "faulty", "repaired"),
    [
        ("host-sync", "proven", "queues finish_each", "queues many_queues"),
        ("host-sync", "proven", "queues wait_each", "queues out_of_order"),
        ("host-sync", "likely", "queues read_each", "queues many_queues"),
        ("host-sync", "proven", "lists synchronous", "lists two_indexes"),
        ("in-order-queue", "proven", "queues one_queue", "queues many_queues"),
        ("in-order-queue", "proven", "queues two_pipelines", "queues many_queues"),
        ("in-order-queue", "likely", "queues one_output", "queues sub_buffers"),
        ("in-order-queue", "proven", "lists in_order_list", "lists two_indexes"),
        ("false-dependency", "proven", "queues event_chain", "queues many_queues"),
        ("false-dependency", "proven", "queues barriers", "queues out_of_order"),
        ("false-dependency", "proven", "lists event_chain", "lists two_indexes"),
        ("false-dependency", "proven", "lists barriers", "lists two_indexes"),
        ("head-of-line", "proven", "queues blocked_first", "queues ready_first"),
        ("head-of-line", "proven", "queues behind_user_event", "queues ready_first"),
        ("head-of-line", "proven", "lists blocked_first", "lists ready_first"),
        ("shared-engine", "proven", "lists one_index", "lists two_indexes"),
        (
            "host-scope-event",
            "likely",
            f"lists host_scope {SCOPED}",
            f"lists device_scope {SCOPED}",
        ),
        ("driver-serialised", "proven", "lists one_list", "lists two_indexes"),
    ],
)
def test_why_kernels_did_not_overlap(record, kind, confidence, faulty, repaired):
    trace, found = record(faulty)
    assert serialisation(found) == [kind]
    finding = only(found, kind)
    assert finding.confidence == confidence
    assert 0 < what_if(trace, finding).saving_ns <= finding.saving_ns
    assert serialisation(record(repaired)[1]) == []


@pytest.mark.parametrize(
    ("kind", "words", "faulty", "repaired"),
    [
        ("low-parallelism", "1 work-item", "queues lone_item", "queues whole_grid"),
        ("tiny-commands", "of about 8 B", "queues tiny_fills", "queues one_fill"),
        ("repeated-build", "2 more times", "queues rebuild", "queues build_variants"),
        ("repeated-build", "zeModuleCreate", "lists reloaded", "lists two_indexes"),
        ("host-bound", "3 pauses", "queues host_between", "queues filling"),
        ("host-bound", "clBuildProgram", "queues build_between", "queues filling"),
        ("late-submit", "not submitted", "queues unflushed oclgrind", "queues flushed oclgrind"),
        ("late-submit", "not submitted", "lists late", "lists two_indexes"),
        ("copy-not-overlapped", "96 MiB", "queues copies_in_line", "queues copies_aside"),
        ("unordered-access", "(#0)", "queues missing_wait", "queues waits_by_marker"),
        ("unordered-access", "(#0)", "lists missing_barrier", "lists with_barrier"),
    ],
)
def test_other_faults(record, kind, words, faulty, repaired):
    assert words in only(record(faulty)[1], kind).message
    assert kind not in kinds(record(repaired)[1])


@pytest.mark.parametrize(
    "case",
    [
        "queues pipeline",
        "queues pipeline_finish_each",
        "queues pipeline_of_events",
        "queues pipeline_of_copies",
        "queues pipeline_through_host",
        "queues filling",
        "queues filling_finish_each",
        "queues waits_by_polling",
        "queues waits_by_user_event",
        "queues slices_by_offset",
        "queues sub_buffers",
        "lists pipeline",
        "lists host_scope",
        "lists waits_first",
    ],
)
def test_sound_programs_raise_no_alarm(record, case):
    trace, found = record(case)
    assert trace.commands.timed().sum() >= 2
    assert set(serialisation(found)) <= ({"in-order-queue"} if "slices" in case else set())
    assert "error" not in [finding.severity for finding in found]


def test_one_engine_is_told_to_fuse(record):
    finding = only(record("lists two_indexes ZE_TEST_ENGINES=1")[1], "driver-serialised")
    assert finding.saving_ns is None
    assert "index" not in finding.fix


@pytest.mark.parametrize("case", ["queues one_queue", "queues event_chain", "queues finish_each"])
def test_the_critical_path_runs_through_serial_kernels(record, case):
    assert causes_of(record(case)[0]).critical_path().commands.tolist() == [0, 1, 2, 3]
