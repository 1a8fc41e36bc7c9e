"""Kernels' costs, side by side."""

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from lanescope.api.pictures import named
from lanescope.api.traces import AnyPath
from lanescope.devices.model import load_device
from lanescope.trace.errors import InputError
from lanescope.trace.model import Trace
from lanescope.trace.progress import Progress, ignore_progress

if TYPE_CHECKING:
    from lanescope.diagnose.cost.table import Versions


def versions(
    given: Trace | AnyPath | Sequence[Trace | AnyPath] | Mapping[str, Trace | AnyPath],
    *,
    device: AnyPath | None = None,
    driver: AnyPath = "",
    progress: Progress = ignore_progress,
) -> "Versions":
    """As `lanescope versions`. A mapping names them. With `driver`, they also run natively."""
    from lanescope.diagnose.cost.table import Versions
    from lanescope.session.gathering import Source, parse_source, versions_of

    sources = [
        Source(each, name) if isinstance(each, Trace) else parse_source(os.fspath(each), name)
        for name, each in named(given)
    ]
    if not sources:
        raise InputError("give at least one trace or launch file")
    model = load_device(os.fspath(device)) if device else None
    return Versions(versions_of(sources, model, os.fspath(driver), progress))
