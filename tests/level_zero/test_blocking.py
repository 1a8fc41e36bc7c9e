"""The tracer neither blocks nor hoards on a driver that behaves as Intel's does."""

import re

import pytest

from tests.level_zero.support import assert_kernels_match_the_drivers_log, record, run, scenario

QUESTIONS = ["zeEventQueryStatus", "zeEventHostSynchronize", "zeEventQueryKernelTimestamp"]


@pytest.mark.parametrize("question", QUESTIONS)
def test_the_test_driver_blocks_on_a_pending_event_of_an_in_order_list(tmp_path, question):
    done = run(scenario("impatient", QUESTIONS.index(question)), tmp_path)
    assert [line["name"] for line in done.logged("blocked")] == [question]


def test_the_test_driver_keeps_an_allocation_for_a_copy_of_timestamps(tmp_path):
    assert run(scenario("own-timing"), tmp_path).most_kept == 1


@pytest.mark.parametrize("options", [{}, {"capture": ["*"]}])
@pytest.mark.parametrize("name", ["counters", "polled"])
def test_only_our_thread_asks_for_stamps_and_only_once_they_are_there(tmp_path, name, options):
    done = record(scenario(name, 3), tmp_path, options)
    assert_kernels_match_the_drivers_log(done)
    assert done.logged("blocked", "kept") == []
    assert [line["thread"] for line in done.logged("asked")] == ["lanescope"] * done.kernels_run


@pytest.mark.parametrize("options", [{}, {"capture": ["*"]}])
def test_a_reused_event_costs_no_copies_and_shows_its_last_kernels_stamps(tmp_path, options):
    done = record(scenario("profiled", 200), tmp_path, options)
    assert_kernels_match_the_drivers_log(done)
    assert done.logged("blocked") == []
    assert done.most_kept <= 2  # the program's own, and one in its closed list
    last = done.logged("kernel")[199]
    own = re.search(r"own start: (\d+), end: (\d+)", done.output).groups()
    assert tuple(map(int, own)) == (last["start_ticks"], last["end_ticks"])


def test_a_list_that_resets_its_own_event_keeps_bounded_memory(tmp_path):
    short, long = (record(scenario("immediate", times), tmp_path) for times in (50, 2000))
    assert_kernels_match_the_drivers_log(long)
    assert short.most_kept == long.most_kept < 20
    assert long.problems == {}


def test_an_order_that_the_tracer_had_to_add_is_said(tmp_path):
    done = record(scenario("reset-pairs", 100), tmp_path)
    assert_kernels_match_the_drivers_log(done)
    assert done.most_kept < 20
    ((message, count),) = done.problems.items()
    assert "made the next one in its list wait" in message
    assert count == 100 - done.most_kept // 2
