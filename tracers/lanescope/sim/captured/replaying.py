"""Adds lanes to a trace's captured dispatches, each with a verdict on how it matches the device."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from lanescope.sim.captured.floats import usual_ulps
from lanescope.sim.captured.jobs import JobMaker, sizes_of
from lanescope.sim.captured.options import ReplayOptions
from lanescope.sim.captured.reasons import likely_reason
from lanescope.sim.captured.search import group_that_wrote
from lanescope.sim.captured.verdicts import judge
from lanescope.sim.interpreter.recorder import record_bytes
from lanescope.sim.interpreter.run import run_job
from lanescope.sim.job import Buffer
from lanescope.sim.launch.sizes import spell
from lanescope.trace.defined import Defined, mark_defined
from lanescope.trace.errors import InputError
from lanescope.trace.lanes import Dispatch
from lanescope.trace.model import Trace
from lanescope.trace.progress import Progress, ignore_progress, part_of
from lanescope.trace.run import Problem
from lanescope.trace.verdict import Agreement

Explainer = Callable[[Trace, Dispatch], str]
"""Gives a reason for a difference that only the checks can see, such as a race; or else ""."""


@dataclass
class Replay:
    trace: Trace
    replayed: list[Dispatch]
    refused: dict[int, str]  # by command: why it has no lanes


def replay_trace(
    trace: Trace,
    options: ReplayOptions,
    progress: Progress = ignore_progress,
    explain: Explainer | None = None,
) -> Replay:
    """The new trace keeps the lanes of dispatches that were not replayed this time."""
    commands = options.commands
    if commands is None:
        commands = [capture.command for capture in trace.captures]
    # Replaying tells which bytes each kernel really wrote, and so refines the later snapshots.
    captures = [replace(c, snapshots=[replace(s) for s in c.snapshots]) for c in trace.captures]
    trace = replace(trace, captures=captures)
    replayer = _Replayer(trace, set(commands), options, explain, progress)
    mark_defined(trace, replayer.visit)
    for command in sorted(replayer.waiting):
        replayer.visit(command, None)
    replayed, refused = replayer.replayed, replayer.refused

    dispatches = {each.command: each for each in trace.dispatches} | replayed
    outdated = {_stop_problem(each).message for each in trace.dispatches if each.stopped}
    problems = [each for each in trace.problems if each.message not in outdated]
    problems += [_stop_problem(each) for each in dispatches.values() if each.stopped]
    in_order = [dispatches[command] for command in sorted(dispatches)]
    made = replace(trace, dispatches=in_order, problems=problems)
    return Replay(made, list(replayed.values()), refused)


def _stop_problem(dispatch: Dispatch) -> Problem:
    return Problem(
        f"The replay of {dispatch.kernel} (command {dispatch.command}): {dispatch.stopped}"
    )


class _Replayer:
    def __init__(
        self,
        trace: Trace,
        commands: set[int],
        options: ReplayOptions,
        explain: Explainer | None,
        progress: Progress,
    ) -> None:
        self.trace = trace
        self.waiting = commands
        self.options = options
        self.explain = explain
        self.progress = progress
        self.maker = JobMaker(trace, options)
        self.bytes_left = options.max_bytes
        self.replayed: dict[int, Dispatch] = {}
        self.refused: dict[int, str] = {}

    def visit(self, command: int, defined: Defined | None) -> bool:
        """Replays a command if it was chosen. Says whether it marked exactly what that wrote."""
        if command not in self.waiting:
            return False
        done = len(self.replayed) + len(self.refused)
        progress = part_of(self.progress, done, done + len(self.waiting))
        self.waiting.remove(command)
        try:
            dispatch, buffers = self.replay(command, progress)
        except InputError as error:
            self.refused[command] = str(error)
            return False
        self.replayed[command] = dispatch
        agrees = dispatch.verdict and dispatch.verdict.agreement is not Agreement.DIFFERENT
        if not (defined and agrees and dispatch.has_every_group):
            return False
        for each in buffers:
            defined.write(each.index, each.offset_bytes, len(each.data), each.defined)
        return True

    def replay(self, command: int, progress: Progress) -> tuple[Dispatch, list[Buffer]]:
        trace, options = self.trace, self.options
        job, buffers = self.maker.job(command)
        if self.bytes_left <= 0:
            raise InputError("the dispatches before it used up the size budget; replay it alone")
        if options.element:
            scratch, _ = self.maker.job(command)
            group = group_that_wrote(trace, scratch, *options.element, progress, by_struct=True)
            job.only_groups = [group]
        job.max_bytes = self.bytes_left
        dispatch = run_job(job, progress)
        dispatch.command = command
        self.bytes_left -= record_bytes(dispatch)

        capture = trace.capture_of(command)
        assert capture is not None
        program = trace.programs[trace.shapes.program[trace.commands.shape[command]]]
        usual = usual_ulps(job.module, program.options, job.kernel)
        ulps = usual if options.ulps is None else options.ulps
        verdict = dispatch.verdict = judge(job, dispatch, capture, buffers, ulps)
        if verdict and verdict.agreement is Agreement.DIFFERENT:
            reason = self.explain and self.explain(replace(trace, dispatches=[dispatch]), dispatch)
            reason = reason or likely_reason(trace, job, dispatch, verdict)
            verdict.message += f" Likely reason: {reason}."
        demanded = job.module.entry_point(job.kernel).local_size
        if verdict and not (sizes_of(trace, command, "local")[0] or demanded):
            size = spell(job.local_size[: job.dimensions])
            verdict.message += f" The driver chose the work-group size; this assumes {size}."
        return dispatch, buffers
