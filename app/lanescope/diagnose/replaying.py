"""Replays captured dispatches, with the kernel checks at hand to explain a difference."""

from lanescope.sim.captured.options import ReplayOptions
from lanescope.sim.captured.replaying import Replay, replay_trace
from lanescope.trace.lanes import Dispatch
from lanescope.trace.model import Trace
from lanescope.trace.progress import Progress, ignore_progress

_EXPLAINING = {"data-race": "a data race", "uninitialised-read": "a read of unwritten memory"}


def replay(
    trace: Trace, options: ReplayOptions | None = None, progress: Progress = ignore_progress
) -> Replay:
    return replay_trace(trace, options or ReplayOptions(), progress, _explain)


def _explain(trace: Trace, dispatch: Dispatch) -> str:
    from lanescope.diagnose import kernel

    for finding in kernel.findings(trace):
        if finding.kind in _EXPLAINING and dispatch.command in finding.commands:
            lines = " and ".join(map(str, dict.fromkeys(finding.lines[:2])))
            where = f" at line{'s' * ('and' in lines)} {lines}" if lines else ""
            return (
                _EXPLAINING[finding.kind] + f" on {finding.buffer}" * bool(finding.buffer) + where
            )
    return ""
