"""Wrong uses of an API."""

from lanescope.evidence.differences.structure import FailedCall
from lanescope.evidence.queues import errors as evidence
from lanescope.wording.dialects import GENERIC, LEVEL_ZERO, OPENCL, Dialect
from lanescope.wording.differences.structure import format_failed_call
from lanescope.wording.names import short
from lanescope.wording.phrases import capitalised, times
from lanescope.wording.queues.phrases import named, queue_of, says
from lanescope.wording.renderer import Words, words
from lanescope.wording.units import counted

_ORDER_THEM = {
    OPENCL: "Pass the event of {first} in the event_wait_list of {second}, or call clFinish on "
    "{queue} between them. clFlush is not enough.",
    LEVEL_ZERO: "Let {first} signal an event, and pass it in phWaitEvents of {second}. Within "
    "one list, zeCommandListAppendBarrier does the same; between queues, "
    "zeCommandQueueSynchronize.",
    GENERIC: "Make {second} wait for {first}.",
}
_OUTCOMES = {
    "unknown": "Either may run first.",
    "in-order": "In this run they happened to go in that order.",
    "reversed": "In this run the second one ran first.",
    "overlapped": "In this run they overlapped.",
}


@words.register
def _unordered_access(found: evidence.UnorderedAccess, dialect: Dialect) -> Words:
    first, second, memory = named(found.first), named(found.second), found.buffer
    if found.parameter not in ("", found.buffer):
        memory += f" (the argument {found.parameter})"
    message = (
        f"{capitalised(first)} on {queue_of(found.first)} "
        f"{'writes' if found.first_writes else 'reads'} {memory}, and {second} on "
        f"{queue_of(found.second)} {'reads' if found.second_reads else 'writes'} it. No event, "
        f"barrier, queue or wait on the host orders them. {_OUTCOMES[found.outcome]}"
    )
    if found.pairs > 1:
        message += f" {counted(found.pairs, 'pair')} of commands are unordered like this."
    used = f"the buffer {found.parameter}" if found.parameter else found.buffer
    fix = dialect.choose(_ORDER_THEM).format(
        first=first, second=second, queue=queue_of(found.first)
    )
    return Words(message, f"Unordered commands use {used}", fix)


_WAIT = {
    OPENCL: "Pass CL_TRUE to make it blocking, or wait with clWaitForEvents or clFinish",
    LEVEL_ZERO: "Wait for it with zeEventHostSynchronize, or synchronise its queue or list,",
    GENERIC: "Wait for it",
}


@words.register
def _host_access(found: evidence.HostAccess, dialect: Dialect) -> Words:
    command, wait = named(found.command), dialect.choose(_WAIT)
    often = f" This happens {times(found.times)}." if found.times > 1 else ""
    if found.map:
        use, purpose = ("uses", "writing") if found.writable else ("writes", "reading")
        return Words(
            f"{capitalised(command)} {use} {found.buffer} while the host still has it mapped for "
            f"{purpose}, by {named(found.map)}. A device with memory of its own then has other "
            f"data than the host.{often}",
            f"{found.buffer} is used while it is mapped",
            f"Unmap it before {command}, and map it again afterwards.",
        )
    if found.mistake == "source-changed":
        return Words(
            f"The host changed or freed the source of {command} to {found.buffer} before it had "
            f"waited for it. The device may get the old data, the new, or some of each.{often}",
            "An upload's source changes under it",
            f"{wait} before you change that memory; or give each upload memory of its own.",
        )
    return Words(
        f"The host never waits for {command} of {found.buffer}, so it cannot know that the data "
        f"has arrived.{often}",
        "A read-back is never waited for",
        f"{wait} before you use the data.",
    )


says(evidence.MappedBytesUnknown, "The trace does not show that it does so to the mapped bytes.")
says(evidence.HostReadsUnseen, "It is harmless if the host never looks at the data.")


_HINTS = {
    "INVALID_WORK_GROUP_SIZE": "The group size must divide the global size, and be within "
    "CL_KERNEL_WORK_GROUP_SIZE.",
    "INVALID_KERNEL_ARGS": "Set every argument before the launch.",
    "INVALID_ARG_SIZE": "Pass the size that the parameter has in the kernel.",
    "INVALID_KERNEL_NAME": "The program must define a kernel of that name, and PoCL finds none "
    "that shares a built-in function's.",
    "BUILD_PROGRAM_FAILURE": "clGetProgramBuildInfo gives the compiler's messages.",
    "MODULE_BUILD_FAILURE": "zeModuleBuildLogGetString gives the compiler's messages.",
}
_LOG_LINES, _LOG_COLUMNS = 3, 300
_TRANSFERS = ("clEnqueueRead", "clEnqueueWrite", "clEnqueueCopy", "clEnqueueFill", "clEnqueueMap")


@words.register
def _refused_call(found: evidence.RefusedCall, dialect: Dialect) -> Words:
    failure = format_failed_call(FailedCall(found.function, found.status, found.error))
    message = f"{failure}, {times(found.times)}."
    if found.refused == "work":
        message += " That work was never done."
    elif found.refused == "program" and not found.kernels_launched:
        message += " No kernel was launched."
    hint = _HINTS.get(found.error, "")
    if found.error == "INVALID_VALUE" and found.function.startswith(_TRANSFERS):
        hint = "The offset and the size must lie within the buffer."
    if found.log:
        message, hint = f"{message} The compiler said: {_first_errors(found.log)}", ""
    if found.failed_kernel:
        message += f" An earlier launch of {short(found.failed_kernel)} failed on the device."
        hint = (
            "Mend that kernel first: after a fault such as a bad address, a driver may refuse all "
            "further work. `lanescope check` looks for the fault."
        )
    title = f"The driver refused {short(found.function)}"
    return Words(message, title, f"Check the status that it gives. {hint}".strip())


def _first_errors(log: str) -> str:
    """The evidence has the whole of it."""
    lines = [" ".join(line.split())[:_LOG_COLUMNS] for line in log.splitlines() if line.strip()]
    errors = [line for line in lines if "error" in line.lower()] or lines
    more = len(errors) - _LOG_LINES
    return "; ".join(errors[:_LOG_LINES]) + (f"; and {more:,} more." if more > 0 else "")


@words.register
def _may_be_probing(caveat: evidence.MayBeProbing, dialect: Dialect) -> Words:
    if caveat.limits:
        return Words("Others were accepted, so the program may be trying the device's limits.")
    return Words("Other kernels were launched, so the program may be probing.")


says(evidence.MayBeSetAgain, "Unless it is set again, the argument keeps its earlier value.")
says(
    evidence.ElementsUnknown,
    "It is harmless if they keep to different elements, or use only atomics. Capture and replay "
    "both to find out.",
)
