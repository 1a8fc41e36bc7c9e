"""Imports another profiler's trace."""

from pathlib import Path

from lanescope.trace.errors import InputError
from lanescope.trace.model import Trace
from lanescope.trace.progress import Progress


def import_trace(
    path: str | Path, progress: Progress, *, time_range_ns: tuple[int, int] | None = None
) -> Trace:
    raise InputError(f"{path} is not a Lanescope trace")
