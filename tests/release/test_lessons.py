"""The first release's lessons, as it shipped them, can be solved with today's ticks."""

import pytest

from lanescope.lessons.marking import mark
from lanescope.lessons.playing import first_run, last_run
from lanescope.lessons.reading import read_lesson
from tests.release.questions import FIXTURES

ANSWERS = {
    "1_one_instruction": ["16", "", "16", "", "3", "4", "8", "It does not go down", "12"],
    "2_divergence": ["Nearly twice as long", "55", "", "No", "More than 6 times"],
    "3_work_and_hardware": ["It stays the same", "2", "", "1", "25%"],
    "4_guards_and_bounds": ["4", "", "", ""],
    "5_occupancy": ["It is more than twice as fast", "2", "", "2"],
    "6_coalescing_and_banks": ["4", "2", "", "56", ""],
    "7_barriers_and_races": ["No", "", "Yes", "Yes", "", "No"],
    "8_one_item_or_a_grid": ["It is no faster", "", "32", ""],
    "9_queues": ["1", "1", "Yes", "It falls to about a quarter", "1"],
}


@pytest.mark.parametrize("name", ANSWERS)
def test_the_answers_that_were_right_still_are(name):
    lesson = read_lesson(FIXTURES / "release" / "lessons" / f"{name}.toml")
    for step, answer in zip(lesson.steps, ANSWERS[name], strict=True):
        assert mark(step, answer, last_run(step), first_run(step)).right, step.title
