"""Lesson files as a teacher writes them, and the fields that they change."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lanescope.lessons import progress
from lanescope.lessons.build_errors import complaint_about
from lanescope.lessons.conditions import parse_condition, parse_term
from lanescope.lessons.editing import fitted, source_of, with_source
from lanescope.lessons.fields import fields_of, with_field
from lanescope.lessons.lesson import Change
from lanescope.lessons.marking import mark, number_in
from lanescope.lessons.measures import MEASURES
from lanescope.lessons.playing import with_cursor
from lanescope.lessons.reading import built_in_lessons, read_lesson
from lanescope.sim.launch.simulate import simulate
from lanescope.trace.errors import InputError
from tests.lessons.test_library import run_of
from tests.support import ROOT

GUARDS = built_in_lessons()[3]
TEXT = GUARDS.path.read_text()


@pytest.mark.parametrize(
    "contents",
    [TEXT.replace("\n", "\r\n").encode(), TEXT.encode("utf-8-sig"), TEXT.strip().encode("utf-16")],
    ids=["CRLF", "BOM", "UTF-16"],
)
def test_a_lesson_reads_the_same_however_it_was_saved(tmp_path, contents):
    (tmp_path / "é l.toml").write_bytes(contents)
    steps = read_lesson(tmp_path / "é l.toml").steps
    assert [(s.text, s.goals, source_of(s.start)) for s in steps] == [
        (s.text, s.goals, source_of(s.start)) for s in GUARDS.steps
    ]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("errors == 0", "errors = 0", "step 3: goals: .* should compare two things"),
        ("errors == 0", "__import__('os') == 0", "no measure '__import__'"),
        ('"  data[i] =", ', '"  date[i] =", ', "step 3: the kernel does not have the text"),
        ("global = 24,", "globl = 24,", "step 1: there is no field 'globl'.*global"),
        ('hint = "The buffer', 'hunt = "The buffer', "step 1.*'hunt'.*hint"),
        ('predict = "0.5 * faults"', "", "one of predict, choices and goals"),
        ("show = [", 'show = ["memry", ', "there is no view 'memry'; did you mean 'memory'"),
        ("solution.replace", "then.replace", "step 3: a step with goals takes 'solution'"),
        (
            'hint = "The buffer',
            'within = "1"\nhint = "The buffer',
            "step 1: within must be a number",
        ),
        ('"errors == 0"', "0", "step 3: goals: .* must be text in quotes, not 0"),
        ("replace = [[", 'replace = [["a"], [', "replace must be a list of pairs"),
        ("title = ", "format = 2\ntitle = ", "newer format"),
    ],
)
def test_a_mistake_is_named_with_its_step(tmp_path, old, new, message):
    (tmp_path / "l.toml").write_text(TEXT.replace(old, new, 1))
    with pytest.raises(InputError, match=message):
        read_lesson(tmp_path / "l.toml")


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.sampled_from(fields_of(GUARDS.steps[0].start)), st.text("0123456789x,. -e", max_size=6))
def test_a_field_takes_text_or_names_itself(field, text):
    try:
        launch = with_field(GUARDS.steps[0].start, field.key, text)
    except InputError as error:
        assert str(error).startswith((field.title, "the hardware"))
        return
    shown = next(each.text for each in fields_of(launch) if each.key == field.key)
    assert fields_of(with_field(launch, field.key, shown)) == fields_of(launch)


def test_a_bug_in_reading_a_field_is_not_blamed_on_its_text(monkeypatch):
    monkeypatch.setattr("lanescope.lessons.fields.read_integer", lambda *_: int("a bug"))
    with pytest.raises(ValueError, match="invalid literal") as raised:
        with_field(GUARDS.steps[0].start, "seed", "1")
    assert not isinstance(raised.value, InputError)


def test_a_new_parameter_is_given_a_buffer():
    launch = GUARDS.steps[0].start
    source = source_of(launch).replace("int n", "global int *more").replace("2 *", "more[i] +")
    (dispatch,) = simulate(fitted(with_source(launch, source))).dispatches
    assert [each.name for each in dispatch.arguments] == ["data", "more"] and not dispatch.faults


def test_a_component_past_z_is_explained():
    launch = built_in_lessons()[0].steps[1].start
    source = source_of(launch).replace("OpConstant %uint 0", "OpConstant %uint 3")
    assert "0 to 2" in simulate(with_source(launch, source)).dispatches[0].faults[0].message


def test_a_mistake_in_spirv_has_its_line():
    launch = built_in_lessons()[0].steps[1].start
    with pytest.raises(InputError) as refusal:
        fitted(with_source(launch, source_of(launch).replace("%slot %value", "%slot %valeu")))
    complaint = complaint_about(str(refusal.value), "fill_idx.spvasm")
    assert complaint.line == 26 and complaint.advice


def test_the_manual_s_lesson_works_and_names_every_measure(tmp_path):
    page = (ROOT / "docs" / "lesson-files.md").read_text()
    (tmp_path / "l.toml").write_text(page.split("```toml")[1].split("```")[0])
    for step, answer in zip(read_lesson(tmp_path / "l.toml").steps, ["8", ""], strict=True):
        assert step.start.device == "classroom"
        assert mark(step, answer, run_of(step.change.applied(step.start)), run_of(step.start)).right
    assert [name for name in MEASURES if f"`{name}" not in page] == []


def test_a_prediction_is_read_only_where_it_is_plain():
    assert list(map(number_in, ["1,024", " 12.5 %", "-.5", "1e3"])) == [1024, 12.5, -0.5, 1000]
    for answer in ("2,5", "0,125", "nan", "", "1_0"):
        with pytest.raises(InputError, match="as a number"):
            number_in(answer)


def test_a_run_that_gave_no_number_is_marked():
    step = replace(GUARDS.steps[0], predict=parse_term("value(data[0])", ""))
    source = source_of(step.start).replace("int *", "float *").replace("2 *", "NAN *")
    run = run_of(with_source(step.start, source))
    assert mark(step, "1", run, run).words == "No: the run gave nan."


def test_figures_are_either_equal_or_not():
    run = run_of(GUARDS.steps[0].start)
    signs = [parse_condition(f"0.07 * items {sign} 1.4", "") for sign in ("==", "!=")]
    assert [each.holds(run, run) for each in signs] == [True, False]


def test_a_change_takes_a_launch_file_s_lists_and_flags(tmp_path):
    text = TEXT.replace(
        "global = 24, local = 8", "global = [6, 4], local = [2, 2], off = [[1, 0], [2, 3]]"
    )
    (tmp_path / "l.toml").write_text(text.replace('halt = "yes"', "halt = true"))
    halting = read_lesson(tmp_path / "l.toml").steps[1]
    launch = halting.change.applied(halting.start)
    (spec,) = launch.dispatches
    assert (spec.global_size, spec.items_off) == ((6, 4), [(1, 0), (2, 3)]) and launch.halt_on_fault


def test_go_to_finds_an_instruction_or_a_source_line_or_says_that_there_is_none():
    run = run_of(GUARDS.steps[0].start)
    load = run.dispatch.batches.step[0]
    assert with_cursor(run, Change(go_to="2 *  data[i]")).step == load
    assert 0 < with_cursor(run, Change(go_to="get_global_id(0)")).step < load
    product = with_cursor(run, Change(go_to="OpIMul"))
    assert product.step == load + 1 and MEASURES["at"](product, "OpIMul")
    with pytest.raises(InputError, match="no instruction or line"):
        with_cursor(run, Change(go_to="3 * data[i]"))


@pytest.mark.parametrize(("old", "new", "tries"), [("global", "glob", [4]), ("}}", "}", [])])
def test_progress_that_cannot_be_read_is_told_of_and_kept(tmp_path, monkeypatch, old, new, tries):
    path, said = tmp_path / "kept.json", []
    monkeypatch.setattr(progress, "_path_of", lambda _: path)
    progress.save_progress(GUARDS, {2: progress.Work(tries=4, launch=GUARDS.steps[2].end)})
    assert progress.load_progress(GUARDS, said.append)[2].launch and not said
    path.write_text(damaged := path.read_text().replace(old, new))
    work = progress.load_progress(GUARDS, said.append)
    progress.save_progress(GUARDS, work)
    assert [each.tries for each in work.values()] == tries
    assert "kept.damaged" in said[0] and (tmp_path / "kept.damaged").read_text() == damaged
