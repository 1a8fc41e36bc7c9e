"""Queues with one ordinal and index, on a device that has more."""

from collections.abc import Iterator

from lanescope.diagnose.run.analysis import Analysis
from lanescope.diagnose.run.links import Reason
from lanescope.diagnose.run.serial import Serial
from lanescope.diagnose.worded import WordedFinding as Finding


def find(run: Analysis) -> Iterator[Finding]:
    serial = Serial(run, Reason.SHARED_ENGINE)
    if not serial.matters:
        return
    queue = run.trace.queues[run.commands.queue[serial.later[0]]]
    engines = int(serial.engine_count[0])
    spread = f"from 0 to {engines - 1}" if engines else "if the device has more than one"
    unknown = "The trace does not count the engines: with only one, fuse the kernels instead."
    yield serial.finding(
        "shared-engine",
        "The queues share one engine",
        f"Nothing ordered them, but their queues all have ordinal {queue.engine_ordinal} and index "
        f"{queue.engine_index}{f', of {engines} engines' if engines else ''}.",
        {
            "Level Zero": f"Give each queue or immediate list its own "
            f"ze_command_queue_desc_t.index, {spread}.",
            "OpenCL": f"Give each queue its own CL_QUEUE_INDEX_INTEL, {spread}.",
            "": f"Give each queue its own engine index, {spread}.",
        },
        "" if engines else unknown,
    )
