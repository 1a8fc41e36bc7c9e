"""Each kind on a real program, recorded on PoCL or the Level Zero test driver, and on its twin.

A loaded machine changes every time in these runs, so the tests assert only what order decides.
tests/level_zero/test_findings.py has `host-scope-event`, and the device with one engine.
"""

import functools
import subprocess

import pytest

from lanescope.capture.options import RecordOptions
from lanescope.capture.recording import Recording
from lanescope.capture.signals import wait_passing_signals
from lanescope.diagnose.causes import causes_of
from lanescope.diagnose.findings import all_findings
from lanescope.diagnose.what_if import what_if
from lanescope.evidence import Evidence
from lanescope.evidence.queues import errors, lost_time
from lanescope.evidence.queues import serialisation as serialisation_evidence
from lanescope.spirv.compilers import compile_opencl
from tests.diagnose import test_savings
from tests.diagnose.kinds import kinds_in
from tests.diagnose.script import kinds, only, serialisation
from tests.level_zero import test_findings as on_level_zero
from tests.support import ROOT, SAMPLES

PROGRAMS = ROOT / "tests/diagnose/programs"
LIBRARIES = {"queues": "-lOpenCL", "host_memory": "-lOpenCL", "lists": "-lze_loader"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("queues")
    for name, library in LIBRARIES.items():
        flags = ["-Wall", "-Wextra", "-Werror", "-I", SAMPLES / "sources"]
        command = ["cc", *flags, PROGRAMS / f"{name}.c", "-o", folder / name, library]
        subprocess.run(command, check=True, timeout=120)
    module = folder / "lists.spv"
    module.write_bytes(compile_opencl((PROGRAMS / "lists.cl").read_text(), "lists.cl"))
    return folder


@pytest.fixture(scope="module")
def record(folder):
    """Records 'PROGRAM FORM [DRIVER]' once, and gives the trace and its findings."""
    asking = [ROOT / "tests/level_zero/with-driver", "printenv", "ZE_ENABLE_ALT_DRIVERS"]
    test_driver = subprocess.check_output(asking, text=True, timeout=120).strip()

    @functools.cache
    def run(case, *more, capture=()):
        program, form, *named = case.split()
        arguments = [str(folder / "lists.spv"), form] if program == "lists" else [form]
        driver = None if program == "lists" else next(iter(named), "pocl")
        command = ["timeout", "120", str(folder / program), *arguments, *more]
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("ZE_ENABLE_ALT_DRIVERS", test_driver)
            # Two workers on any machine: one leaves no room, and many are hard to fill.
            patch.setenv("POCL_MAX_PTHREAD_COUNT", "2")
            output = folder / " ".join([case, *more, *capture])
            recording = Recording(
                RecordOptions(command, output, driver=driver, capture=list(capture))
            )
            assert wait_passing_signals(recording) == 0
            trace = recording.finish()
        return trace, all_findings(trace)

    return run


SERIAL = [
    ("host-sync", "proven", "queues finish_each", "queues many_queues"),
    ("host-sync", "proven", "queues wait_each", "queues out_of_order"),
    ("host-sync", "likely", "queues poll_each", "queues out_of_order"),
    ("host-sync", "likely", "queues read_each", "queues many_queues"),
    ("host-sync", "proven", "lists synchronous", "lists two_indexes"),
    ("in-order-queue", "proven", "queues one_queue", "queues many_queues"),
    ("in-order-queue", "likely", "queues one_output", "queues sub_buffers"),
    ("in-order-queue", "proven", "lists in_order_list", "lists two_indexes"),
    ("false-dependency", "proven", "queues event_chain", "queues many_queues"),
    ("false-dependency", "proven", "queues marker_chain", "queues many_queues"),
    ("false-dependency", "proven", "queues barriers", "queues out_of_order"),
    ("head-of-line", "proven", "queues blocked_first", "queues ready_first"),
    ("head-of-line", "proven", "queues behind_user_event", "queues ready_first"),
    ("shared-engine", "proven", "lists one_index", "lists two_indexes"),
    ("driver-serialised", "proven", "lists one_list", "lists two_indexes"),
]


@pytest.mark.parametrize(("kind", "confidence", "faulty", "repaired"), SERIAL)
def test_why_kernels_did_not_overlap(record, kind, confidence, faulty, repaired):
    trace, found = record(faulty)
    assert serialisation(found) == [kind]
    finding = only(found, kind)
    assert finding.confidence == confidence
    assert 0 < what_if(trace, finding).saving_ns <= finding.saving_ns
    assert serialisation(record(repaired)[1]) == []


OTHER = [
    ("low-parallelism", "1 work-item", "queues lone_item", "queues whole_grid"),
    ("tiny-commands", "of about 8 B", "queues tiny_fills", "queues one_fill"),
    ("repeated-build", "2 more times", "queues rebuild", "queues build_variants"),
    ("host-bound", "3 pauses", "queues host_between", "queues filling"),
    ("late-submit", "not submitted", "queues unflushed oclgrind", "queues flushed oclgrind"),
    ("late-submit", "not submitted", "lists late", "lists two_indexes"),
    ("copy-not-overlapped", "96 MiB", "queues copies_in_line", "queues copies_aside"),
    ("round-trip", "64 times", "queues by_host", "queues on_device"),
    ("refused-call", "WORK_GROUP_SIZE", "queues uneven_groups", "queues even_groups"),
    ("unordered-access", "(#0)", "queues missing_wait", "queues waits_by_marker"),
    ("unordered-access", "(#0)", "lists missing_barrier", "lists with_barrier"),
]


@pytest.mark.parametrize(("kind", "words", "faulty", "repaired"), OTHER)
def test_other_faults(record, kind, words, faulty, repaired):
    assert words in only(record(faulty)[1], kind).message
    assert kind not in kinds(record(repaired)[1])


def test_every_kind_has_a_repaired_twin():
    elsewhere = {
        "host-access": test_the_hosts_own_accesses,
        "build-time": test_savings.test_loading_binaries_saves_what_build_time_says,
        "host-scope-event": on_level_zero.test_the_cause_and_no_other,
    }
    every = kinds_in(Evidence, errors, lost_time, serialisation_evidence)
    assert every == {case[0] for case in SERIAL + OTHER} | elsewhere.keys()


def test_each_repair_keeps_the_output(folder):
    @functools.cache
    def checksum(case):
        command = [folder / "queues", case.split()[1], "sum"]
        return subprocess.check_output(command, timeout=120)

    # These twins do other work than their faulty forms, and serve only as quiet cases.
    unlike = {"queues one_output", "queues behind_user_event", "queues lone_item"}
    for *_, faulty, repaired in SERIAL + OTHER:
        if faulty.startswith("queues") and faulty not in unlike:
            assert checksum(faulty) == checksum(repaired), faulty
    assert checksum("queues pipeline") != checksum("queues one_queue")


@pytest.mark.parametrize(
    ("form", "mistake", "confidence"),
    [
        ("read_map", "still-mapped", "proven"),
        ("write_map", "still-mapped", "proven"),
        ("changed_source", "source-changed", "proven"),
        ("no_wait", "read-not-awaited", "likely"),
    ],
)
def test_the_hosts_own_accesses(record, form, mistake, confidence):
    finding = only(record(f"host_memory {form}", capture=("*",))[1], "host-access")
    assert (finding.details["mistake"], finding.confidence) == (mistake, confidence)
    assert finding.severity == "error"
    assert "host-access" not in kinds(record(f"host_memory {form}", "mended", capture=("*",))[1])


@pytest.mark.parametrize("form", ["both_read", "read_into_source"])
def test_sound_uses_of_the_hosts_memory(record, form):
    trace, found = record(f"host_memory {form}", capture=("*",))
    assert len(trace.mappings) + len(trace.changed_sources) == 1
    assert "host-access" not in kinds(found)


def test_a_changed_source_on_level_zero(record):
    finding = only(record("lists changed_source", capture=("*",))[1], "host-access")
    assert "zeEventHostSynchronize" in finding.fix
    assert "host-access" not in kinds(record("lists awaited_upload", capture=("*",))[1])


@pytest.mark.parametrize(
    "case",
    [
        "queues pipeline",
        "queues pipeline_finish_each",
        "queues pipeline_of_events",
        "queues pipeline_of_copies",
        "queues pipeline_through_host",
        "queues filling",
        "queues waits_by_polling",
        "queues waits_by_user_event",
        "queues slices_by_offset",
        "queues sub_buffers",
        "lists pipeline",
        "lists waits_first",
    ],
)
def test_sound_programs_raise_no_alarm(record, case):
    trace, found = record(case)
    assert trace.commands.timed().sum() >= 2
    assert set(serialisation(found)) <= ({"in-order-queue"} if "slices" in case else set())
    assert "error" not in [finding.severity for finding in found]


@pytest.mark.parametrize("case", ["queues one_queue", "queues event_chain", "queues finish_each"])
def test_the_critical_path_runs_through_serial_kernels(record, case):
    assert causes_of(record(case)[0]).critical_path().commands.tolist() == [0, 1, 2, 3]
