"""Independent kernels stand in one in-order queue."""

from collections.abc import Iterator

from lanescope.diagnose.run.analysis import Analysis
from lanescope.diagnose.run.links import Reason
from lanescope.diagnose.run.serial import Serial
from lanescope.diagnose.run.wording import queue_name
from lanescope.diagnose.worded import WordedFinding as Finding
from lanescope.trace.run import CommandFlag

_FIXES = {
    "OpenCL": "Give independent kernels a cl_command_queue each. One queue with "
    "CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE helps on some drivers only.",
    "Level Zero": "Put independent kernels on lists of their own, on queues with different indexes "
    "(ze_command_queue_desc_t.index). Dropping the IN_ORDER flag helps on some drivers only.",
    "CUDA": "Launch independent kernels on streams of their own, made by cudaStreamCreateWithFlags "
    "with cudaStreamNonBlocking, and join them with cudaStreamWaitEvent.",
    "": "Give independent kernels a queue each.",
}


def find(run: Analysis) -> Iterator[Finding]:
    serial = Serial(run, Reason.IN_ORDER)
    if not serial.matters:
        return
    first = serial.later[0]
    if run.commands.has(CommandFlag.IN_ORDER_LIST)[first]:
        order = "from an in-order list"
    elif run.trace.queues[run.commands.queue[first]].in_order:
        order = "which is in order"
    else:
        order = "which seems to be in order"
    yield serial.finding(
        "in-order-queue",
        "One in-order queue holds independent kernels",
        f"Each was already waiting on {queue_name(run, first)}, {order}, and could start only "
        "when the last had ended.",
        _FIXES,
    )
