"""A buffer or an image as an array."""

from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from lanescope.api.traces import AnyPath, opened
from lanescope.replay.pictures.dumping import Masked, dump_of
from lanescope.replay.pictures.pixels import read_range
from lanescope.replay.pictures.raster import CHANNELS, Overrides
from lanescope.trace.errors import InputError
from lanescope.trace.model import Trace


def dump(
    trace: Trace | AnyPath,
    buffer: str,
    output: AnyPath | None = None,
    *,
    step: int | None = None,
    dtype: DTypeLike | None = None,
    channels: str | None = None,
    width: int | None = None,
    height: int | None = None,
    pitch_bytes: int | None = None,
    offset_bytes: int | None = None,
    flat: bool = False,
    group: int = 0,
    slice: int | None = None,
    level: int = 0,
    range: tuple[float, float] | None = None,
) -> Masked:
    """As `lanescope dump`. What is unwritten, or was not captured, is masked."""
    trace = opened(trace)
    if step is not None:
        trace.steps.check(step)
    if channels is not None and channels not in CHANNELS:
        raise InputError(f"channels are one of {', '.join(CHANNELS)}, not {channels!r}")
    if dtype is not None and np.dtype(dtype).kind not in "iuf":
        raise InputError(f"{np.dtype(dtype)} is neither an integer nor a floating-point type")
    name = None if dtype is None else np.dtype(dtype).name
    overrides = Overrides(
        name, CHANNELS.get(channels or ""), width, height, pitch_bytes, offset_bytes
    )
    found = dump_of(
        trace, buffer, step, overrides, flat=flat, group=group, slice_=slice, level=level
    )
    if output is not None:
        found.save(Path(output), range and read_range("{},{}".format(*range)))
    return found.array
