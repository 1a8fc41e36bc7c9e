"""The host waits for each kernel before it submits the next, which does not need it."""

from collections.abc import Iterator

from lanescope.diagnose.run.analysis import Analysis
from lanescope.diagnose.run.links import Reason
from lanescope.diagnose.run.polls import is_poll
from lanescope.diagnose.run.serial import Serial
from lanescope.diagnose.run.wording import commonest, in_its_terms
from lanescope.diagnose.worded import WordedFinding as Finding
from lanescope.replay.arrays import distinct
from lanescope.trace.joins import follow
from lanescope.wording.phrases import times

_FIXES = {
    "OpenCL": "Enqueue them all first, with CL_FALSE for blocking transfers, call clFlush on each "
    "queue, and wait once at the end with clFinish or clWaitForEvents.",
    "Level Zero": "Submit them all first, on queues or lists of "
    "ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS, and call zeCommandQueueSynchronize or "
    "zeEventHostSynchronize once at the end.",
    "CUDA": "Launch them all first, copy with cudaMemcpyAsync, and call cudaStreamSynchronize or "
    "cudaDeviceSynchronize once at the end.",
    "": "Submit them all first, and wait once at the end.",
}
_ALSO_SPREAD = {
    "Level Zero": " They share one queue too: spread them over queues with different indexes.",
    "CUDA": " They share one stream too: give each its own.",
    "": " They share one queue too: give each its own.",
}
_NOT_YOURS = " If your code makes no such call, a runtime above the API makes it for you."

_UNSEEN_POLLS = "Only the poll that succeeds is recorded, so the host may have been at other work."
_LET_GO = "Several threads submit them in turn: if a lock does that, release it before waiting. "


def find(run: Analysis) -> Iterator[Finding]:
    serial = Serial(run, Reason.HOST_SYNC)
    if not serial.matters:
        return
    calls = distinct(run.order.known_by[serial.earlier])
    where = commonest(run, run.trace.calls.name[calls])
    queue = run.commands.queue[serial.earlier[0]]
    if run.order.blocking[serial.earlier[0]] and run.trace.queues[queue].synchronous:
        where += ", since the queue is synchronous"
    finding = serial.finding(
        "host-sync",
        "The host waits after each kernel",
        f"The host submitted the next only after it had waited for the last, "
        f"{times(len(serial.later))}, in {where}.",
        _FIXES,
        _UNSEEN_POLLS if is_poll(run.trace, calls).any() else "",
    )
    finding.calls = calls
    if finding.remedy:
        if serial.same_queue.all():
            finding.fix += in_its_terms(run, serial.later[0], _ALSO_SPREAD)
        finding.fix += _NOT_YOURS
        if _threads_take_turns(run, serial):
            finding.fix = _LET_GO + finding.fix
    yield finding


def _threads_take_turns(run: Analysis, serial: Serial) -> bool:
    earlier, later = (
        follow(run.commands.call[commands], run.trace.calls.thread)
        for commands in (serial.earlier, serial.later)
    )
    return bool((earlier != later).mean() > 0.5)
