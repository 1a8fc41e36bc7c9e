"""Adds lanes to a trace's captured dispatches, each with a verdict on how it matches the device."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, replace
from functools import partial

from lanescope.evidence import verdicts
from lanescope.evidence.problems import ReplayStopped
from lanescope.evidence.refusals import BudgetSpent, CannotSimulate
from lanescope.evidence.saved import SavedCaveat, SavedEvidence
from lanescope.sim.captured.buffers import share_contents
from lanescope.sim.captured.concurrent_writers import concurrent_writers_of
from lanescope.sim.captured.elements import group_that_wrote
from lanescope.sim.captured.jobs import JobMaker, Refused, sizes_of
from lanescope.sim.captured.options import ReplayOptions
from lanescope.sim.captured.reasons import likely_reason
from lanescope.sim.captured.unseen import run_captured
from lanescope.sim.captured.verdicts import judge
from lanescope.sim.comparer.tolerances import tolerance_for
from lanescope.sim.interpreter.recorder import record_bytes
from lanescope.sim.job import Buffer, DefaultBytes
from lanescope.trace.api_trace import Problem
from lanescope.trace.defined import Defined, mark_defined
from lanescope.trace.errors import InputError
from lanescope.trace.lanes import Dispatch
from lanescope.trace.model import Trace
from lanescope.trace.progress import Progress, ignore_progress, part_of
from lanescope.trace.verdict import Agreement, Verdict
from lanescope.wording import render

Explainer = Callable[[Trace, Dispatch], verdicts.Reason | None]
"""Gives a reason for a difference that only the checks can see, such as a race."""


@dataclass
class Replay:
    trace: Trace
    replayed: list[Dispatch]
    refusals: dict[int, SavedEvidence]  # by command: why it has no lanes

    @property
    def refused(self) -> dict[int, str]:
        """`refusals` in words."""
        return {command: render(reason).message for command, reason in self.refusals.items()}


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
    captures = [replace(c, snapshots=list(map(copy, c.snapshots))) for c in trace.captures]
    trace = replace(trace, captures=captures)
    replayer = _Replayer(trace, set(commands), options, explain, progress)
    mark_defined(trace, replayer.visit)
    for command in sorted(replayer.waiting):
        replayer.visit(command, None)
    replayed, refused = replayer.replayed, replayer.refused

    dispatches = {each.command: each for each in trace.dispatches} | replayed
    problems = [each for each in trace.problems if not each.is_of(ReplayStopped)]
    problems += [
        Problem.of(ReplayStopped(each.kernel, each.command, each.stop_reason))
        for each in dispatches.values()
        if each.stop_reason
    ]
    in_order = [dispatches[command] for command in sorted(dispatches)]
    made = replace(trace, dispatches=in_order, problems=problems)
    return Replay(made, list(replayed.values()), refused)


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
        self.writers = concurrent_writers_of(trace)
        self.bytes_spent = 0
        self.replayed: dict[int, Dispatch] = {}
        self.refused: dict[int, SavedEvidence] = {}

    def visit(self, command: int, defined: Defined | None) -> bool:
        """Replays a command if it was chosen. Says whether it marked exactly what that wrote."""
        if command not in self.waiting:
            return False
        done = len(self.replayed) + len(self.refused)
        progress = part_of(self.progress, done, done + len(self.waiting))
        progress(0)  # A short launch is over before it would report any.
        self.waiting.remove(command)
        try:
            dispatch, buffers = self.replay(command, progress)
        except Refused as error:
            self.refused[command] = error.reason
            return False
        except InputError as error:
            self.refused[command] = CannotSimulate(str(error))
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
        if self.bytes_spent >= options.max_bytes and not isinstance(
            options.max_bytes, DefaultBytes
        ):
            raise Refused(BudgetSpent())
        if options.element:
            scratch, _ = self.maker.job(command)
            group = group_that_wrote(trace, scratch, *options.element, progress)
            job.only_groups = [group]
        job.bytes_spent = self.bytes_spent
        dispatch = run_captured(trace, command, job, progress)
        self.bytes_spent += record_bytes(dispatch)

        capture = trace.capture_of(command)
        assert capture is not None
        program = trace.programs[trace.shapes.program[trace.commands.shape[command]]]
        caveats: list[SavedCaveat] = []
        if not (
            sizes_of(trace, command, "local")[0] or job.module.entry_point(job.kernel).local_size
        ):
            caveats.append(verdicts.AssumedGroupSize(job.local_size[: job.dimensions]))
        if program.unknown_macros:
            caveats.append(verdicts.UnknownMacros(tuple(program.unknown_macros)))

        def explain(verdict: Verdict) -> verdicts.Reason:
            alone = replace(trace, dispatches=[dispatch])
            reason = self.explain(alone, dispatch) if self.explain else None
            return reason or likely_reason(trace, job.module, dispatch, verdict)

        dispatch.verdict = judge(
            job,
            dispatch,
            capture,
            buffers,
            program.options,
            partial(tolerance_for, options.rules, options.tolerance, job.kernel),
            caveats,
            explain,
            self.writers,
        )
        differs = dispatch.verdict and dispatch.verdict.agreement is Agreement.DIFFERENT
        if dispatch.has_every_group and not (differs or dispatch.stopped):
            self.maker.variables(command).replayed(command, job.program_variables)
        share_contents(capture, dispatch)
        return dispatch, buffers
