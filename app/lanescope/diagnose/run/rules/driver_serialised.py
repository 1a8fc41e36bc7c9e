"""Kernels that were ready, unordered and small, and still ran one by one."""

from collections.abc import Iterator

from lanescope.diagnose.run.analysis import Analysis
from lanescope.diagnose.run.links import Reason
from lanescope.diagnose.run.noise import LONGEST_PREEMPTION_NS
from lanescope.diagnose.run.serial import Serial
from lanescope.diagnose.run.wording import commonest, queue_name
from lanescope.diagnose.worded import WordedFinding as Finding
from lanescope.trace.run import CommandFlag

_ONE_QUEUE_FIXES = {
    "OpenCL": "Give each kernel a cl_command_queue of its own: some drivers run an out-of-order "
    "queue in order. lanescope diff shows whether another driver does better.",
    "Level Zero": "Give each kernel a queue or immediate list of its own, each with another "
    "ze_command_queue_desc_t.index. lanescope diff shows whether another driver does better.",
    "": "Give each kernel a queue of its own, or try another driver.",
}
_MANY_QUEUES_FIXES = {
    "Level Zero": "Check that the queues differ in ze_command_queue_desc_t.index. If they do, fuse "
    "the kernels into one launch, or compare another driver with lanescope diff.",
    "CUDA": "Check that none is on the default stream, which waits for all streams made without "
    "cudaStreamNonBlocking. Otherwise fuse the kernels into one launch.",
    "": "They are on separate queues already. Fuse them into one launch, or compare another driver "
    "with lanescope diff.",
}
_STALL_FIXES = {
    "OpenCL": "Put every buffer on the device before the first launch, with "
    "clEnqueueMigrateMemObjects or clEnqueueWriteBuffer, and give each kernel its own queue.",
    "": "Put every buffer on the device before the first launch, and give each kernel its own "
    "queue.",
}


def find(run: Analysis) -> Iterator[Finding]:
    if run.trace.timing_disturbed:  # capturing puts kernels in order itself
        return
    serial = Serial(run, Reason.DRIVER)
    if not serial.matters:
        return
    on_cpu = run.device_of(serial.later[0]).is_cpu
    if on_cpu and run.duration_of(serial.earlier).sum() < LONGEST_PREEMPTION_NS:
        return  # the driver's other threads may just not have been given a core
    if run.stalled[serial.later].mean() > 0.5:
        yield _stalled(run, serial)
        return
    one_queue = serial.same_queue.mean() >= 0.5
    where = "a queue of its own"
    if one_queue:
        where = f"{queue_name(run, serial.later[0])}, which is not in order"
    scoped = run.commands.has(CommandFlag.HOST_SCOPE_EVENT)[serial.commands]
    doubt = ""
    if not run.recorded:
        doubt = "An event that the trace leaves out may have ordered them."
    elif (scoped & run.commands.has(CommandFlag.INJECTED_EVENT)[serial.commands]).any():
        doubt = "The tracer gave them host-scope events, which may be the cause instead."
    elif scoped.any():
        doubt = "They signal host-scope events, which may be the cause instead."
    yield serial.finding(
        "driver-serialised",
        "The driver runs ready kernels one by one",
        f"Each was ready on {where}, yet started only as the last ended.",
        _ONE_QUEUE_FIXES if one_queue else _MANY_QUEUES_FIXES,
        doubt,
    )


def _stalled(run: Analysis, serial: Serial) -> Finding:
    calls = run.commands.call[serial.later[run.stalled[serial.later]]]
    finding = serial.finding(
        "driver-serialised",
        "The driver blocks each launch until the last ends",
        f"Nothing ordered them, but {commonest(run, run.trace.calls.name[calls])} kept the host "
        "until the kernel before had ended. A driver does that when it must first allocate or "
        "upload a buffer that is new to the device.",
        _STALL_FIXES,
    )
    finding.calls = calls
    return finding
