"""What every goal needs besides its conditions: the task as set, no errors, the right output."""

from contextlib import suppress

from lanescope.compare.solutions import Solution
from lanescope.diagnose.finding import Finding, Severity
from lanescope.evidence import Evidence
from lanescope.evidence.marks import DidNotEnd, HasFindings, SettingChanged
from lanescope.lessons.fields import HARDWARE_KEYS, fields_of, with_field
from lanescope.lessons.lesson import Step
from lanescope.lessons.measures import Run
from lanescope.lessons.playing import last_run
from lanescope.sim import simulator
from lanescope.sim.comparer.tolerances import Tolerance
from lanescope.sim.job import LocalMemory
from lanescope.sim.launch.model import Launch
from lanescope.trace.errors import InputError
from lanescope.trace.model import Trace
from lanescope.trace.table import NONE

# With the hardware, these are the task.
_OF_THE_TASK = ("off", "registers", "schedule", "args", "size", "data", "format", "push")
_OF_FAULTS = {"errors", "faults", "findings", "stopped"}


def objection_to(step: Step, run: Run, before: Run) -> Evidence | None:
    """The step's solution shows what may change, and whether a fault is what is asked for."""
    if not isinstance(step.start, Launch):
        return None
    launch = run.launch if step.has_solution or step.may_change else None
    if launch and (changed := _changed_setting(step, before.launch or step.start, launch)):
        return changed
    if not step.has_solution:
        terms = (term for goal in step.goals.values() for term in (goal.left, goal.right))
        if any(term.name in _OF_FAULTS for term in terms):
            return None
        return fault_in(run.trace, run.findings)
    solved = last_run(step)
    if fault_in(solved.trace, solved.findings):
        return None
    return fault_in(run.trace, run.findings) or _wrong_output(step, run, before, solved)


def fault_in(
    trace: Trace, findings: list[Finding], least: Severity = Severity.ERROR
) -> Evidence | None:
    if stopped := next((each for each in trace.dispatches if each.stopped), None):
        last = stopped.step_count
        code = simulator.detail_at(stopped, last).code_at(last)
        return DidNotEnd(stopped.stopped, None if code == NONE else int(stopped.code.line[code]))
    grave = [each for each in findings if each.severity.rank <= least.rank]
    if not grave:
        return None
    first = min(grave, key=lambda each: each.severity.rank)
    return HasFindings(len(grave), first.severity.value, first.kind, first.title, first.line)


def _wrong_output(step: Step, run: Run, before: Run, solved: Run) -> Evidence | None:
    """Where a sound kernel is to give other values, only the goals or `outputs` can say which."""
    names = step.outputs
    solution = Solution(solved.trace, lambda name: Tolerance(ignore=name not in (names or [name])))
    is_sound = not fault_in(before.trace, before.findings)
    if names == [] or (names is None and is_sound and solution.wrong_output(before.trace)):
        return None
    return solution.wrong_output(run.trace)


def _changed_setting(step: Step, start: Launch, launch: Launch) -> SettingChanged | None:
    free = {*step.change.fields, *step.may_change}
    if HARDWARE_KEYS & step.change.fields.keys():
        free |= HARDWARE_KEYS
    for index, (spec, _) in enumerate(zip(start.dispatches, launch.dispatches, strict=False)):
        local = {f"args.{n}" for n, each in spec.arguments.items() if isinstance(each, LocalMemory)}
        theirs = {each.key: each.text for each in fields_of(launch, index)}
        for field in fields_of(start, index):
            is_fixed = field.key in HARDWARE_KEYS or field.key.partition(".")[0] in _OF_THE_TASK
            if theirs.get(field.key, field.text) == field.text or not is_fixed:
                continue
            if field.key not in free | local:
                return SettingChanged(field.title, field.text)
            with suppress(InputError):
                start = with_field(start, field.key, theirs[field.key], index)
    if "device" not in free and start.device_model() != launch.device_model():
        return SettingChanged("Hardware", start.device_model().name)
    return None
