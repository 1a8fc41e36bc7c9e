"""A program's own ranges, such as NVTX's and ITT's, which a trace holds as host calls."""

import re

import numpy as np

from lanescope.trace.api_trace import CallKind
from lanescope.trace.arrays import Bools
from lanescope.trace.derived import derived
from lanescope.trace.model import Trace

_API_FUNCTION = re.compile(r"_*(cl|ze[stx]?|cu|cuda|hip|ur|pi)[A-Z]|hsa_")


@derived()
def own_ranges(trace: Trace) -> Bools:
    """For each call, whether it is of no known kind, and not named as a GPU API's functions are."""
    is_own = np.array([*(not _API_FUNCTION.match(name) for name in trace.names), False])
    found: Bools = (trace.calls.kind == int(CallKind.OTHER)) & is_own[trace.calls.name]
    return found
