"""Running a trace's kernels on a real driver."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from lanescope.api.traces import AnyPath, checked_output
from lanescope.rerunning import DEFAULT_REPEATS, DEFAULT_TIMEOUT_S
from lanescope.trace.file import save_trace
from lanescope.trace.model import Trace
from lanescope.trace.progress import Progress, ignore_progress

if TYPE_CHECKING:
    from lanescope.rerunning.reruns import Rerun
    from lanescope.sim.launch.model import Launch


def rerun(
    trace: "Trace | Launch | AnyPath",
    driver: AnyPath,
    output: AnyPath | None = None,
    *,
    kernel: str = "*",
    commands: Sequence[int] = (),
    repeats: int = DEFAULT_REPEATS,
    timeout_s: float = DEFAULT_TIMEOUT_S,
    ulps: int | None = None,
    atol: float = 0.0,
    rtol: float = 0.0,
    exact: bool = False,
    ignore: str | Sequence[str] = (),
    tolerances: AnyPath | None = None,
    device: str | int = "",
    probe: bool = False,
    progress: Progress = ignore_progress,
) -> "Rerun":
    """Runs captured dispatches, or a launch file, on a real driver, as `lanescope rerun` does.

    This executes the trace's code natively. The result's `passed` is the command's status 0.
    """
    from lanescope.capture.drivers import find_driver
    from lanescope.diagnose.replaying import chosen_captures
    from lanescope.rerunning.launch_files import captured_launch
    from lanescope.rerunning.opening import open_captured
    from lanescope.rerunning.reruns import RerunOptions, rerun_trace
    from lanescope.sim.comparer.tolerances import Tolerance, rules_from
    from lanescope.sim.launch.model import Launch

    destination, found = checked_output(output), find_driver(os.fspath(driver))
    if isinstance(trace, Launch):
        trace = captured_launch(trace)
    elif not isinstance(trace, Trace):
        trace = open_captured(Path(trace))
    limits = Tolerance(ulps, atol, rtol, exact).checked("rerun"), rules_from(ignore, tolerances)
    chosen = chosen_captures(trace, commands, kernel)
    options = RerunOptions(chosen, repeats, timeout_s, *limits, str(device), probe)
    done = rerun_trace(trace, found, options, progress)
    if destination:
        save_trace(done.trace, destination)
    return done
