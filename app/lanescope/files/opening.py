"""Opens a trace, telling its format by its content."""

import os
from pathlib import Path

from lanescope.files.cropping import crop
from lanescope.sim import suffixes
from lanescope.trace.errors import InputError
from lanescope.trace.file import load_trace, looks_like_trace
from lanescope.trace.model import Trace
from lanescope.trace.progress import Progress, ignore_progress

TRACE_PATTERNS = ("*.lanescope", "*.json", "*.gz")
"""The usual names, for a file dialog. `open_trace` itself pays no heed to a name."""
_TO_SIMULATE = suffixes.LAUNCH_FILES + suffixes.PROGRAMS


def open_trace(
    path: str | Path,
    progress: Progress = ignore_progress,
    *,
    time_range_ns: tuple[int, int] | None = None,
) -> Trace:
    """Opens a `.lanescope` file, or imports another profiler's trace.

    With `time_range_ns`, only what touches that range of the trace's time is kept.
    Raises `InputError`, or whatever `progress` raises.
    """
    if looks_like_trace(Path(path)):
        trace = load_trace(path)
    else:
        from lanescope.importers.read import import_trace

        try:
            trace = import_trace(path, progress)
        except InputError as error:
            if Path(path).suffix.lower() not in _TO_SIMULATE or not os.path.isfile(path):  # noqa: PTH113
                raise
            raise InputError(
                f"{path} is not a trace. `lanescope sim` makes one from a launch file, which names "
                "a kernel's source."
            ) from error
    return trace if time_range_ns is None else crop(trace, *time_range_ns)
