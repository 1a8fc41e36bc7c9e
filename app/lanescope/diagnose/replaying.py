"""Replays captured dispatches, and blames a mismatch with the device on the kernel's own errors.

The replaying is `sim.captured`'s. That lies beneath the kernel rules, so the two are joined here.
"""

from lanescope.sim.captured.options import ReplayOptions
from lanescope.sim.captured.replaying import Replay, replay_trace
from lanescope.trace.lanes import Dispatch
from lanescope.trace.model import Trace
from lanescope.trace.progress import Progress, ignore_progress
from lanescope.wording.phrases import spelled_lines

_REASONS = {
    "data-race": "a data race on {memory}",
    "uninitialised-read": "a read of unwritten memory in {memory}",
}


def replay(
    trace: Trace, options: ReplayOptions | None = None, progress: Progress = ignore_progress
) -> Replay:
    return replay_trace(trace, options or ReplayOptions(), progress, _error_to_blame)


def _error_to_blame(trace: Trace, dispatch: Dispatch) -> str:
    from lanescope.diagnose.kernel.findings import dispatch_errors

    for error in dispatch_errors(trace, dispatch):
        if error.kind in _REASONS:
            reason = _REASONS[error.kind].format(memory=error.buffer or "a private variable")
            return f"{reason} at {spelled_lines(error.lines)}"
    return ""
