"""Lesson files as a teacher writes them, and the fields that they change."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lanescope.lessons.advice import complaint_about
from lanescope.lessons.editing import fitted, source_of, with_source
from lanescope.lessons.fields import fields_of, with_field
from lanescope.lessons.lesson import built_in_lessons, read_lesson
from lanescope.lessons.marking import mark
from lanescope.lessons.measures import MEASURES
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
        ('hint = "The buffer', 'hunt = "The buffer', "step 1.*hint"),
        ('predict = "0.5 * faults"', "", "one of predict, choices and goals"),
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
    page = (ROOT / "docs" / "teaching.md").read_text()
    (tmp_path / "l.toml").write_text(page.split("```toml")[1].split("```")[0])
    for step, answer in zip(read_lesson(tmp_path / "l.toml").steps, ["8", ""], strict=True):
        assert mark(step, answer, run_of(step.change.applied(step.start)), run_of(step.start)).right
    assert [name for name in MEASURES if f"`{name}" not in page] == []
