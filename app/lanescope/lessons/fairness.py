"""What every goal needs besides its conditions: the task as set, no errors, the right output."""

from contextlib import suppress
from dataclasses import dataclass, field

from lanescope.compare.solutions import Solution
from lanescope.diagnose.finding import Severity
from lanescope.diagnose.findings import coverage
from lanescope.evidence import Evidence
from lanescope.evidence.marks import DidNotEnd, HasFindings, NotChecked, SettingChanged, WrongOutput
from lanescope.lessons.fields import HARDWARE_KEYS, fields_of, with_field
from lanescope.lessons.lesson import Step
from lanescope.lessons.measures import MEASURES, Run
from lanescope.lessons.playing import last_run
from lanescope.sim import simulator
from lanescope.sim.comparer.tolerances import Rule, Tolerance, tolerance_for
from lanescope.sim.job import LocalMemory
from lanescope.sim.launch.model import Launch
from lanescope.trace.errors import InputError
from lanescope.trace.table import NONE

# A learner chooses how to launch the kernel. Every other field is the task.
_OF_THE_LAUNCH = {"global", "groups", "local", "offset", "shared", "seed", "halt"}
_OF_FAULTS = {"errors", "faults", "findings"}


@dataclass(frozen=True)
class Standard:
    """How strictly a run is held to the solution."""

    fail_on: Severity = Severity.ERROR
    tolerance: Tolerance = field(default_factory=Tolerance)
    rules: tuple[Rule, ...] = ()

    def solution(self, solved: Run, outputs: list[str] | None = None) -> Solution:
        def tolerance_of(buffer: str) -> Tolerance:
            if outputs is not None and buffer not in outputs:
                return Tolerance(ignore=True)
            return tolerance_for(self.rules, self.tolerance, solved.dispatch.kernel, buffer)

        return Solution(solved.trace, tolerance_of)


USUAL = Standard()


def objection_to(step: Step, run: Run, before: Run, standard: Standard) -> Evidence | None:
    """The step's solution shows what may change, and which findings a learner can avoid."""
    if not isinstance(step.start, Launch):
        return None
    launch = run.launch if step.has_solution or step.may_change else None
    if launch and (changed := _changed_setting(step, before.launch or step.start, launch)):
        return changed
    if not step.has_solution:
        asked = {term.name for goal in step.goals.values() for term in (goal.left, goal.right)}
        if "stopped" in asked:
            return unchecked(run)
        fault = _cut_short(run) if asked & _OF_FAULTS else fault_in(run, standard.fail_on)
        return fault or unchecked(run)
    solved = last_run(step)
    if fault_in(solved):
        return None if _cut_short(solved) else _cut_short(run) or unchecked(run)
    least = Severity.ERROR if fault_in(solved, standard.fail_on) else standard.fail_on
    if fault := fault_in(run, least):
        return fault
    solution = standard.solution(solved, step.outputs)
    wrong = solution.wrong_output(run.trace)
    if wrong and step.outputs is None and _gives_other_values(before, solution):
        wrong = None  # Only the goals or `outputs` can say which values will do.
    return wrong or unchecked(run)


def _gives_other_values(before: Run, solution: Solution) -> bool:
    """Whether the solution changes what a sound kernel gave."""
    return not fault_in(before) and isinstance(solution.wrong_output(before.trace), WrongOutput)


def fault_in(run: Run, least: Severity = Severity.ERROR) -> Evidence | None:
    if stopped := next((each for each in run.trace.dispatches if each.stopped), None):
        last = stopped.step_count
        code = simulator.detail_at(stopped, last).code_at(last)
        return DidNotEnd(stopped.stopped, None if code == NONE else int(stopped.code.line[code]))
    grave = [each for each in run.findings if each.severity.rank <= least.rank]
    if not grave:
        return None
    first = min(grave, key=lambda each: each.severity.rank)
    return HasFindings(len(grave), first.severity.value, first.kind, first.title, first.line)


def _cut_short(run: Run) -> Evidence | None:
    """A stop that no error accounts for, so that a goal about errors cannot tell of it."""
    return None if MEASURES["errors"](run, "") else fault_in(run)


def unchecked(run: Run) -> NotChecked | None:
    """Of a run that ended, and may have errors that no finding tells."""
    covered = coverage(run.trace)
    return NotChecked(covered) if covered.too_long_to_screen or covered.locks_not_judged else None


def _changed_setting(step: Step, start: Launch, launch: Launch) -> SettingChanged | None:
    free = {*step.change.fields, *step.may_change}
    if HARDWARE_KEYS & step.change.fields.keys():
        free |= HARDWARE_KEYS
    for index, (spec, _) in enumerate(zip(start.dispatches, launch.dispatches, strict=False)):
        local = {f"args.{n}" for n, each in spec.arguments.items() if isinstance(each, LocalMemory)}
        theirs = {each.key: each.text for each in fields_of(launch, index)}
        for given in fields_of(start, index):
            if theirs.get(given.key, given.text) == given.text or given.key in _OF_THE_LAUNCH:
                continue
            if given.key not in free | local:
                return SettingChanged(given.title, given.text)
            with suppress(InputError):
                start = with_field(start, given.key, theirs[given.key], index)
    if "device" not in free and start.device_model() != launch.device_model():
        return SettingChanged("Hardware", start.device_model().name)
    return None
