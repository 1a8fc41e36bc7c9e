"""Rectangles, shared memory and Level Zero's transfers are checked, and the faulty one is named."""

import os
from pathlib import Path
from unittest import mock

import pytest

from lanescope.compare.comparing import compare
from lanescope.compare.transfers import check_transfers
from tests.capture.support import compile_c, record
from tests.faulty.support import faulty_driver
from tests.level_zero import support as level_zero


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    source = Path(__file__).parent / "programs" / "transfers.c"
    program = compile_c(source, tmp_path_factory.mktemp("built") / "transfers", "-lOpenCL")

    def recorded(scenario, budget=1 << 28, **faults):
        options = {"driver": str(faulty_driver()), "capture": ["*"], "budget_bytes": budget}
        with mock.patch.dict(os.environ, faults):
            done = record(tmp_path_factory.mktemp("run"), program, scenario, **options)
        assert done.status == 0, done.output
        return done.trace

    return recorded


def on_level_zero(folder, way, **faults):
    program = level_zero.program(level_zero.PROGRAMS / "transfers.c")
    words = [program, level_zero.module(level_zero.PROGRAMS / "kernels.cl"), "transfers", way]
    return level_zero.record(words, folder, {"capture": ["*"]}, **faults).trace


def blamed(trace):
    return [each.command.command for each in check_transfers(trace, "B").faults][:1]


@pytest.mark.parametrize(("scenario", "count"), [("rectangles", 4), ("shared", 3)])
def test_all_of_a_sound_drivers_transfers_are_checked(run, scenario, count):
    found = check_transfers(run(scenario), "A")
    assert (len(found.checked), found.total, found.faults) == (count, count, [])


@pytest.mark.parametrize(
    ("fault", "command"), [("write-pitch", 0), ("copy-pitch", 1), ("read-pitch", 3)]
)
def test_a_faulty_rectangle_is_named(run, fault, command):
    assert blamed(run("rectangles", FAULT=fault)) == [command]


def test_a_faulty_copy_of_shared_memory_is_named(run):
    assert blamed(run("shared", FAULT="svm-short", FAULT_TRANSFER="1")) == [0]


def test_transfers_that_the_budget_had_no_room_for_do_not_pass(run):
    found = compare(run("rectangles"), run("rectangles", budget=1500)).differences
    assert any(each.matters and "transfers in B" in each.message for each in found)


@pytest.mark.parametrize("way", range(3))
def test_level_zeros_are_checked_however_the_program_waits(tmp_path, way):
    found = check_transfers(on_level_zero(tmp_path, way), "A")
    assert (len(found.checked), found.total, found.faults) == (6, 6, [])


@pytest.mark.parametrize(("width", "command"), [(201, 2), (102, 4), (20, 6), (104, 8)])
def test_a_faulty_level_zero_copy_is_named(tmp_path, width, command):
    assert blamed(on_level_zero(tmp_path, width % 3, ZE_TEST_SHORT_COPY=width)) == [command]
