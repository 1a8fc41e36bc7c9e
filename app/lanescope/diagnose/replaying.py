"""Replays captured dispatches, and blames a mismatch with the device on the kernel's own errors.

The replaying is `sim.captured`'s. That lies beneath the kernel rules, so the two are joined here.
"""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from lanescope.evidence.verdicts import DataRace, Reason, UninitialisedRead
from lanescope.sim.captured.options import ReplayOptions
from lanescope.sim.captured.replaying import Replay, replay_trace
from lanescope.trace.errors import InputError
from lanescope.trace.lanes import Dispatch
from lanescope.trace.model import Trace
from lanescope.trace.progress import Progress, ignore_progress

_REASONS: dict[str, type[DataRace | UninitialisedRead]] = {
    "data-race": DataRace,
    "uninitialised-read": UninitialisedRead,
}
"""By the kind of finding."""


def replay(
    trace: Trace, options: ReplayOptions | None = None, progress: Progress = ignore_progress
) -> Replay:
    return replay_trace(trace, options or ReplayOptions(), progress, error_to_blame)


def chosen_captures(trace: Trace, commands: Sequence[int] = (), kernel: str = "*") -> list[int]:
    """Those of these commands, or of all that were captured, whose names match a glob."""
    if not trace.captures:
        raise InputError(
            "the trace holds no captured dispatch; record the program with --capture '*', "
            "or with a kernel's name"
        )
    commands = commands or [each.command for each in trace.captures]
    if not 0 <= min(commands) <= max(commands) < len(trace.commands):
        raise InputError(f"the trace has commands 0 to {len(trace.commands) - 1} only")
    names = {command: trace.command_name(command) for command in commands}
    if chosen := [each for each in commands if fnmatchcase(names[each], kernel)]:
        return chosen
    captured = ", ".join(sorted(set(names.values())))
    raise InputError(f"no captured kernel is called {kernel}; there are: {captured}")


def error_to_blame(trace: Trace, dispatch: Dispatch) -> Reason | None:
    from lanescope.diagnose.kernel.findings import dispatch_errors

    for error in dispatch_errors(trace, dispatch):
        if error.kind in _REASONS:
            return _REASONS[error.kind](error.buffer, tuple(error.lines))
    return None
