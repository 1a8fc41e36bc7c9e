"""Opens what can be rerun: a trace, or a launch file."""

from pathlib import Path

from lanescope.files import open_trace
from lanescope.sim.suffixes import LAUNCH_FILES
from lanescope.trace.model import Trace
from lanescope.trace.progress import Progress, ignore_progress


def open_captured(path: Path, progress: Progress = ignore_progress) -> Trace:
    if path.suffix.lower() in LAUNCH_FILES:
        from lanescope.rerunning.launch_files import captured_launch

        return captured_launch(path, progress)
    return open_trace(path, progress)
