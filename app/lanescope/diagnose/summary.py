"""A trace in a few figures."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lanescope.diagnose import thresholds
from lanescope.trace.api_trace import NO_TIME, CommandKind
from lanescope.trace.lanes import Dispatch
from lanescope.trace.model import Trace
from lanescope.trace.table import NONE
from lanescope.trace.verdict import Agreement


@dataclass
class Summary:
    commands: int  # kernels, transfers and fills that ran
    kernels: int
    queues: int  # that hold at least one of those commands
    kernel_time_ns: int  # summed, less kernels with impossible stamps
    max_kernel_concurrency: int  # on one device
    span_ns: int  # from the first command's start to the last one's end
    busy_ns: int  # how much of that some command was running

    def to_json(self) -> dict[str, int]:
        return asdict(self)


def summarise(trace: Trace) -> Summary:
    commands = trace.commands
    ran = commands.ran()
    timed = ran & commands.timed()
    is_kernel = commands.kind == int(CommandKind.KERNEL)
    kernels = timed & is_kernel
    start, end = commands.start_ns[kernels], commands.end_ns[kernels]
    device = command_devices(trace)[kernels]
    by_device = (device == index for index in range(NONE, len(trace.devices)))
    starts, ends = commands.start_ns[timed], commands.end_ns[timed]
    return Summary(
        commands=int(ran.sum()),
        kernels=int((ran & is_kernel).sum()),
        queues=int(np.count_nonzero(np.bincount(commands.queue[ran] + 1)[1:])),
        kernel_time_ns=int((end - start).sum()),
        max_kernel_concurrency=max(max_concurrency(start[each], end[each]) for each in by_device),
        span_ns=int(ends.max() - starts.min()) if len(starts) else 0,
        busy_ns=covered_ns(starts, ends),
    )


def lead_in_ns(trace: Trace, span_ns: int) -> int:
    """For how long commands lay queued before any ran, which the run time leaves out and a saving
    may count. 0 if that is slight beside the run time."""
    commands = trace.commands
    timed = commands.ran() & commands.timed()
    queued_ns = commands.queued_ns[timed]
    if not len(queued_ns := queued_ns[queued_ns != NO_TIME]):
        return 0
    waited_ns = int(commands.start_ns[timed].min() - queued_ns.min())
    least_ns = max(thresholds.LARGE_SHARE * span_ns, thresholds.LONG_PAUSE_NS)
    return waited_ns if waited_ns >= least_ns else 0


def lane_figures(dispatch: Dispatch, *, with_cost: bool = True) -> dict[str, Any]:
    """A dispatch's simulated figures, as JSON."""
    from lanescope.diagnose.kernel.metrics import lane_metrics

    verdict = dispatch.verdict
    matches = None if verdict is None else verdict.agreement != Agreement.DIFFERENT
    figures = lane_metrics(dispatch).to_json()
    if with_cost:  # It decodes the kernel, and may run some work-groups again.
        from lanescope.sim.cost.model import cost_of

        cost = cost_of(dispatch)
        figures |= {"modelled_ns": cost.time_ns, "bound_by": cost.bound_by.value}
    return {**figures, "schedule": dispatch.schedule, "matches_device": matches}


def command_devices(trace: Trace) -> NDArray[np.int32]:
    """Each command's device; NONE for one that has no queue."""
    devices = np.array([*(queue.device for queue in trace.queues), NONE], np.int32)
    return devices[trace.commands.queue]


def max_concurrency(start_ns: NDArray[np.int64], end_ns: NDArray[np.int64]) -> int:
    """The most half-open intervals that hold one instant."""
    lasting = end_ns > start_ns
    starts, ends = np.sort(start_ns[lasting]), np.sort(end_ns[lasting])
    running = np.arange(1, len(starts) + 1) - ends.searchsorted(starts, "right")
    return int(running.max(initial=0))


def covered_ns(start_ns: NDArray[np.int64], end_ns: NDArray[np.int64]) -> int:
    """The length of the union of intervals."""
    if not len(start_ns):
        return 0
    starts, ends = np.sort(start_ns), np.sort(end_ns)
    return int(ends[-1] - starts[0] - np.maximum(starts[1:] - ends[:-1], 0).sum())
