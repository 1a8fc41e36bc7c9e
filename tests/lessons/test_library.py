"""Plays every lesson through, with right and wrong answers."""

import pytest

from lanescope.lessons import playing
from lanescope.lessons.marking import mark
from lanescope.lessons.outcomes import did_it_help, outcome_of
from lanescope.lessons.playing import first_run, last_run, with_cursor
from lanescope.lessons.reading import LIBRARY, built_in_lessons, read_lesson
from tests.replay.kernels import run, zeros

# What a learner who has understood would answer, worked out from each lesson's text.
ANSWERS = {
    "1_one_instruction": ["16", "", "16", "", "3", "4", "8", "It does not go down", "12"],
    "2_divergence": ["Nearly twice as long", "55", "", "No", "More than 6 times"],
    "3_work_and_hardware": ["It stays the same", "2", "", "1", "25%"],
    "4_guards_and_bounds": ["4", "", "", ""],
    "5_occupancy": ["It is more than twice as fast", "2", "", "2"],
    "6_coalescing_and_banks": ["4", "2", "", "56", ""],
    "7_barriers_and_races": ["No", "", "Yes", "Yes", "", "No"],
    "8_one_item_or_a_grid": ["It is no faster", "", "32", ""],
    "10_reduction": ["", "Under 80%", "", "Yes", "", ""],
    "11_transpose": ["8", "", "", "224", "", ""],
    "12_matrix_product": ["33", "", "", "", "No: there is a race"],
    "13_histogram": ["Less", "", "It rises", "", "No"],
    "14_scan": ["", "", "129", "57", "", "528 less"],
    "9_queues": ["1", "1", "Yes", "It falls to about a quarter", "1"],
}


def run_of(start):
    return playing.run_of(start, LIBRARY)


LESSONS = [
    *built_in_lessons(),
    *(read_lesson(each.path, cuda=True) for each in built_in_lessons() if each.has_cuda),
]


@pytest.mark.parametrize(
    "lesson", LESSONS, ids=lambda each: each.path.stem + "-cuda" * each.in_cuda
)
def test_right_answers_pass_and_wrong_ones_do_not(lesson):
    for step, answer in zip(lesson.steps, ANSWERS[lesson.path.stem], strict=True):
        before, after = first_run(step), last_run(step)
        right = mark(step, answer, after, before)
        assert right.right, (step.title, right)
        if step.goals:
            assert not mark(step, "", before, before).right, step.title
        for wrong in step.choices.keys() - {answer} or ["1000"] * bool(step.predict):
            assert not mark(step, wrong, after, before).right, step.title


def test_the_first_lesson_needs_no_compiler(monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert all(run_of(step.start).dispatch.step_count for step in built_in_lessons()[0].steps)


def test_more_work_items_that_save_no_time_are_not_called_faster():
    step = built_in_lessons()[7].steps[0]
    last, this = (
        outcome_of(run_of(start).trace, "")
        for start in (step.start, step.change.applied(step.start))
    )
    said = did_it_help(last, this)
    assert said.startswith("As fast as the last run in modelled time, with 32× the work-items")


@pytest.mark.parametrize(("lesson", "number"), [(0, 6), (3, 0)])
def test_a_step_about_bad_accesses_lands_on_one(lesson, number):
    step = built_in_lessons()[lesson].steps[number]
    after = with_cursor(run_of(step.change.applied(step.start)), step.change)
    fault = after.dispatch.faults[0]
    assert (after.step, after.lane) == (fault.step, fault.lanes[0])


def test_a_halted_run_is_not_called_faster():
    step = built_in_lessons()[3].steps[1]
    whole, halted = (
        outcome_of(run_of(start).trace, "")
        for start in (step.start, step.change.applied(step.start))
    )
    assert did_it_help(whole, halted).startswith("This run was stopped")
    assert did_it_help(halted, whole).startswith("The last run was stopped")


@pytest.mark.parametrize(
    ("value", "said"),
    [
        ("x * 0.1f + x * 0.2f + 0.3f - x * 0.3f", "the same results, but for rounding in “out”."),
        ("0.31f", "other values in “out”."),
        ("x * 0.1f + (x * 0.2f + (0.3f - x * 0.3f))", "the same results."),
    ],
)
def test_rounding_is_not_called_other_values(value, said):
    def trace_of(text):
        source = f"""kernel void k(global float *out) {{
            float x = get_global_id(0); out[get_global_id(0)] = {text}; }}"""
        return run(source, 64, 64, buffers=zeros(64, "out"))

    before = trace_of("x * 0.1f + (x * 0.2f + (0.3f - x * 0.3f))")
    this = outcome_of(trace_of(value), "", before)
    assert did_it_help(outcome_of(before, ""), this).endswith(said)
