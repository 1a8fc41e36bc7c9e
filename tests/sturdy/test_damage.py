import contextlib
import random

import pytest

from lanescope.capture.options import RecordOptions
from lanescope.capture.recording import Recording
from lanescope.trace.errors import InputError
from tests.capture.support import DRIVER, PROGRAMS, compile_c
from tests.sturdy import damage, damage_v2


def outcomes(trial, seeds, tmp_path, *more):
    """Whether each seed's file was read. Anything but an InputError fails the test."""
    read = []
    for seed in range(seeds):
        (folder := tmp_path / str(seed)).mkdir()
        read.append(False)
        with contextlib.suppress(InputError):
            trial(random.Random(seed), folder, *more)
            read[-1] = True
    return read


@pytest.mark.parametrize(
    ("trial", "seeds"),
    [
        (damage.trace, 16),
        (damage.summary, 16),
        (damage.structs, 10),
        (damage.spirv_binary, 10),
        (damage.spirv_text, 25),
        (damage.spirv_instruction, 600),
        (damage.launch, 12),
        (damage.foreign_launch, 30),
        (damage.device, 20),
        (damage.lesson, 30),
        (damage_v2.recording, 6),
        (damage_v2.simulation, 6),
        (damage_v2.measured, 10),
        (damage_v2.image_launch, 6),
        (damage_v2.image_file, 12),
        (damage_v2.cuda_launch, 8),
        (damage_v2.cost_keys, 5),
        (damage_v2.cuda_source, 5),
        (damage_v2.llvm_text, 15),
        (damage_v2.ptx, 10),
        (damage_v2.foreign_trace, 20),
        (damage_v2.baseline, 25),
        (damage_v2.tolerances, 6),
        (damage_v2.suite, 10),
        (damage_v2.lesson_keys, 6),
        (damage_v2.answers, 8),
    ],
)
def test_a_damaged_file_is_read_or_refused(trial, seeds, tmp_path):
    assert set(outcomes(trial, seeds, tmp_path)) == {True, False}


@pytest.mark.parametrize(("trial", "seeds"), [(damage_v2.chunks, 1), (damage_v2.progress, 20)])
def test_damage_that_opening_need_not_see(trial, seeds, tmp_path):
    assert any(outcomes(trial, seeds, tmp_path))


def test_a_damaged_log_gives_a_trace_that_opens(tmp_path):
    program = compile_c(PROGRAMS / "commands.c", tmp_path / "commands", "-lOpenCL", "-pthread")
    recording = Recording(RecordOptions([str(program), "ordering"], tmp_path / "x", DRIVER))
    recording.process.wait(60)
    assert all(outcomes(damage.tracer_log, 20, tmp_path, recording.logs))

    (log,) = recording.logs.glob("*.log")
    log.write_bytes(log.read_bytes().replace(b'"text"', b'"texx"'))
    (problem,) = damage.read_logs(recording.logs).problems
    assert problem.message == f"The log {log.name} is damaged: a record lacks 'text'"
