"""An event or a barrier orders kernels that share no written memory."""

from collections.abc import Iterator

from lanescope.diagnose.run.analysis import Analysis
from lanescope.diagnose.run.links import Reason
from lanescope.diagnose.run.serial import Serial
from lanescope.diagnose.run.wording import named
from lanescope.diagnose.worded import WordedFinding as Finding

_EVENT_FIXES = {
    "OpenCL": "Take that event out of event_wait_list. Keep only the events of commands that write "
    "what the kernel reads, or use what it writes.",
    "Level Zero": "Take that event out of phWaitEvents, or drop the "
    "zeCommandListAppendWaitOnEvents. Keep only the events of commands that write what the kernel "
    "reads, or use what it writes.",
    "CUDA": "Drop the cudaStreamWaitEvent between them, or record its event earlier.",
    "": "Remove the wait between them.",
}
_BARRIER_FIXES = {
    "OpenCL": "Remove the clEnqueueBarrierWithWaitList between them. Where one command does need "
    "another, pass that one's event in event_wait_list.",
    "Level Zero": "Remove the zeCommandListAppendBarrier between them. Where one command does need "
    "another, pass that one's event in phWaitEvents.",
    "": "Remove the barrier between them.",
}


def find(run: Analysis) -> Iterator[Finding]:
    serial = Serial(run, Reason.EVENT)
    if not serial.matters:
        return
    earlier, later = serial.earlier[0], serial.later[0]
    by_barrier = serial.same_queue[0] and later not in run.events.after
    means = "a barrier" if by_barrier else "an event"
    yield serial.finding(
        "false-dependency",
        f"{means.capitalize()} orders independent kernels",
        f"The program made each wait for the last: {means} holds {named(run, later)} until "
        f"{named(run, earlier)} has ended.",
        _BARRIER_FIXES if by_barrier else _EVENT_FIXES,
    )
