"""Kernels are serial only where they signal events of host scope."""

from collections.abc import Iterator

from lanescope.diagnose.run.analysis import Analysis
from lanescope.diagnose.run.links import Reason, links_of
from lanescope.diagnose.run.serial import Serial
from lanescope.diagnose.worded import WordedFinding as Finding
from lanescope.trace.run import CommandFlag

_FIX = (
    "Create their events with ze_event_desc_t.signal = ZE_EVENT_SCOPE_FLAG_DEVICE, or 0. Keep "
    "ZE_EVENT_SCOPE_FLAG_HOST for the last one, after which the host reads the results."
)
_OUR_FIX = (
    "Time the program without the tracer. If it is faster, give these kernels events of your own "
    "with ZE_EVENT_SCOPE_FLAG_DEVICE, so that the tracer adds none."
)


def find(run: Analysis) -> Iterator[Finding]:
    serial = Serial(run, Reason.HOST_SCOPE)
    if not serial.matters:
        return
    commands = run.commands
    ours = commands.has(CommandFlag.INJECTED_EVENT) & commands.has(CommandFlag.HOST_SCOPE_EVENT)
    cause = "Nothing ordered them, but they signal events of host scope, which flush caches."
    injected, doubt = ours[serial.commands].any(), ""
    if injected:
        doubt = "The tracer added those events, so it may itself be the cause."
    elif links_of(run).overlaps_without_host_scope:
        cause += " Kernels without such events did overlap."
    else:
        doubt = "No kernels without such events overlapped here, so the driver may be the cause."
    yield serial.finding(
        "host-scope-event",
        "Host-scope events keep kernels apart",
        cause,
        {"": _OUR_FIX if injected else _FIX},
        doubt,
    )
