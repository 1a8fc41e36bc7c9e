"""Sentences for `evidence.marks`."""

from lanescope.evidence import marks
from lanescope.wording.dialects import Dialect
from lanescope.wording.renderer import Words, words
from lanescope.wording.units import counted, size


@words.register
def _not_run(found: marks.NotRun, dialect: Dialect) -> Words:
    return Words(found.error, "does not run")


@words.register
def _did_not_end(found: marks.DidNotEnd, dialect: Dialect) -> Words:
    place = f" at line {found.line}" if found.line else ""
    return Words(f"It was stopped{place}: {found.why.removesuffix('.')}.", "stopped")


@words.register
def _out_of_time(found: marks.OutOfTime, dialect: Dialect) -> Words:
    return Words(f"It did not end within {found.seconds:g} s.", "out of time")


@words.register
def _out_of_memory(found: marks.OutOfMemory, dialect: Dialect) -> Words:
    return Words(f"It needed more than {size(found.size_bytes)} of memory.", "out of memory")


@words.register
def _marker_died(found: marks.MarkerDied, dialect: Dialect) -> Words:
    return Words(f"Lanescope failed on it; mark it by hand: {found.error}", "not marked")


@words.register
def _has_findings(found: marks.HasFindings, dialect: Dialect) -> Words:
    place = f", at line {found.line}" if found.line else ""
    others = f" It has {counted(found.count - 1, 'more finding')}." if found.count > 1 else ""
    return Words(f"{found.title} ({found.finding}{place}).{others}", found.severity)


@words.register
def _not_checked(found: marks.NotChecked, dialect: Dialect) -> Words:
    return Words(words(found.coverage, dialect).message, "not checked")


@words.register
def _wrong_output(found: marks.WrongOutput, dialect: Dialect) -> Words:
    value = "was never written" if found.value is None else f"is {found.value}"
    return Words(
        f"`{found.element}` {value}, and should be {found.expected}. "
        f"Wrong in `{found.buffer}`: {found.count:,} of {found.total:,}.",
        "wrong output",
    )


@words.register
def _not_comparable(found: marks.NotComparable, dialect: Dialect) -> Words:
    return Words(
        f"In `{found.buffer}`, {counted(found.count, 'float')} could not be judged: rounding can "
        "make anything of the reference's own. Give a tolerance.",
        "not compared",
    )


@words.register
def _too_costly(found: marks.TooCostly, dialect: Dialect) -> Words:
    return Words(
        f"Its modelled time is {found.ratio:.3g} times the reference's; {found.most:g} is allowed.",
        "too slow",
    )


@words.register
def _setting_changed(found: marks.SettingChanged, dialect: Dialect) -> Words:
    back = f"Set it back to {found.given}" if found.given else "Put it back as it was"
    return Words(f"“{found.title}” is not yours to change in this step. {back}.", "changed task")


@words.register
def _goals_unmet(found: marks.GoalsUnmet, dialect: Dialect) -> Words:
    return Words(f"Not so: {'; '.join(found.goals)}.", "goals not met")


@words.register
def _steps_undone(found: marks.StepsUndone, dialect: Dialect) -> Words:
    why = words(found.first, dialect).message if found.first else "It was not answered."
    listed = ", ".join(map(str, found.steps))
    return Words(f"Steps not done: {listed}. Step {found.steps[0]}: {why}", "unfinished")


@words.register
def _solution_shown(found: marks.SolutionShown, dialect: Dialect) -> Words:
    return Words("Its solution was shown.", "solution shown")


@words.register
def _no_solution(found: marks.NoSolution, dialect: Dialect) -> Words:
    return Words("It has no solution, so nothing shows that its goals can be met.", "no solution")


@words.register
def _solved_already(found: marks.SolvedAlready, dialect: Dialect) -> Words:
    return Words("Its goals are met before the learner does anything.", "solved already")


@words.register
def _right_choices(found: marks.RightChoices, dialect: Dialect) -> Words:
    return Words(f"{found.count or 'None'} of its choices hold, and one should.", "choices")
