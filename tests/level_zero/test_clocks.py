"""Timers that wrap, drift, stick and lie."""

import numpy as np
import pytest

from lanescope.trace.api_trace import CommandFlag, CommandKind
from tests.level_zero.support import ask, assert_kernels_match_the_drivers_log, record, scenario

IMPOSSIBLE = "Commands have impossible timestamps, and are left out of totals"


def no_overlap(done):
    commands, rows = done.trace.commands, done.kernels
    return (commands.start_ns[rows[1:]] >= commands.end_ns[rows[:-1]]).all()


@pytest.mark.parametrize("pairs", ["", "no-clock-pairs"])
@pytest.mark.parametrize("bits", [32, 36, 64])
def test_a_kernel_across_the_wrap_has_its_exact_duration(tmp_path, bits, pairs):
    switches = {"ZE_TEST_TIMER_BITS": bits, "ZE_TEST_WRAP_MS": 100, "ZE_TEST_QUIRKS": pairs}
    for _ in range(10):  # now and then the wrap falls between two kernels
        done = record(scenario("steady", 200), tmp_path, **switches)
        assert_kernels_match_the_drivers_log(done, bits=bits)
        assert done.problems == {}
        if any(line["end_ticks"] < line["start_ticks"] for line in done.logged("kernel")):
            return
    pytest.fail("no kernel ran across the wrap")


def test_a_timer_that_wraps_many_times(tmp_path):
    done = record(scenario("steady", 1000), tmp_path, ZE_TEST_TIMER_BITS=23, ZE_TEST_WRAP_MS=1)
    assert (np.diff([line["start_ticks"] for line in done.logged("kernel")]) < 0).sum() >= 2
    assert_kernels_match_the_drivers_log(done, bits=23)


@pytest.mark.parametrize("pairs", ["", "no-clock-pairs"])
def test_drift_invents_no_overlap_and_no_early_start(tmp_path, pairs):
    done = record(scenario("steady", 500), tmp_path, ZE_TEST_DRIFT_PPM=100, ZE_TEST_QUIRKS=pairs)
    commands, rows, error = done.trace.commands, done.kernels, done.trace.devices[0].clock_error_ns
    assert no_overlap(done)
    assert error is not None
    assert (commands.start_ns[rows] + error >= done.trace.calls.start_ns[commands.call[rows]]).all()
    assert done.problems == {}


def test_a_stuck_timer_is_said_and_shows_no_concurrency(tmp_path):
    done = record(scenario("repeat"), tmp_path, ZE_TEST_QUIRKS="stuck-timer")
    assert done.flagged(CommandFlag.SUSPECT) == np.sort(done.kernels).tolist()
    assert any("same timestamps" in message for message in done.problems)
    assert ask("report", done.path, "--json")["summary"]["max_kernel_concurrency"] <= 1


def test_stamps_from_before_the_submission_are_suspect_and_the_program_goes_on(tmp_path):
    done = record(scenario("pipeline"), tmp_path, ZE_TEST_QUIRKS="early-stamps")
    assert done.kernels_run == 3
    assert done.flagged(CommandFlag.SUSPECT) == np.sort(done.kernels).tolist()
    assert done.problems == {IMPOSSIBLE: 3}


def test_a_ten_minute_fill_is_flagged_and_kept_out_of_totals(tmp_path):
    done = record(
        scenario("pipeline"), tmp_path, ZE_TEST_QUIRKS="long-fills", ZE_TEST_TIMER_BITS=64
    )
    assert done.flagged(CommandFlag.SUSPECT) == done.rows(CommandKind.FILL).tolist()
    assert done.problems == {IMPOSSIBLE: 1}
    assert done.trace.commands.end_ns[done.trace.commands.timed()].max() < 100e9


@pytest.mark.parametrize("quirk", ["no-stamps", "no-timestamp-pools"])
def test_without_stamps_the_launches_are_still_there(tmp_path, quirk):
    done = record(scenario("repeat"), tmp_path, ZE_TEST_QUIRKS=quirk)
    assert len(done.kernels) == done.kernels_run == 10
    assert not done.trace.commands.timed()[done.kernels].any()
    assert done.flagged(CommandFlag.UNKNOWN_OUTCOME) == []
    assert done.problems["The driver gave no timestamps for some commands"] == 10
