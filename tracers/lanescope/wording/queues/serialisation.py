"""Why kernels ran one by one."""

from lanescope.evidence.queues import serialisation as evidence
from lanescope.wording.dialects import CUDA, GENERIC, LEVEL_ZERO, OPENCL, Dialect
from lanescope.wording.names import short
from lanescope.wording.phrases import capitalised, times
from lanescope.wording.queues.phrases import listed, named, queue_of, says
from lanescope.wording.renderer import Words, words
from lanescope.wording.units import counted, duration

_ONE_ENGINE = "The device has only one compute engine."
_FUSE = (
    "With one compute engine, no other layout of queues or lists is likely to overlap them. "
    "Fuse the kernels into one launch with more work-groups."
)


def _serial(
    kernels: evidence.SerialKernels, dialect: Dialect, title: str, cause: str, fix: str
) -> Words:
    sentences = [
        f"{counted(kernels.count, 'kernel')} ({listed(kernels.names)}) ran one by one, for "
        f"{duration(kernels.total_ns)} in all.",
        cause,
    ]
    if kernels.chained:
        more = counted(kernels.chained, "more kernel")
        sentences.append(f"With {more}, they form chains that could run side by side.")
    if kernels.most_work_items:
        size = counted(kernels.most_work_items, dialect.work_item)
        if kernels.most_work_groups:
            size = counted(kernels.most_work_groups, dialect.work_group)
        room = "which should leave room on the device"
        if kernels.compute_units:
            room = f"on a device of {counted(kernels.compute_units, dialect.compute_unit)}"
        sentences.append(f"None has more than {size}, {room}.")
    if kernels.independent:
        sentences.append("None needs the one before it.")
    if kernels.one_engine:
        sentences.append(_ONE_ENGINE)
    return Words(
        " ".join(sentences), title, _FUSE if kernels.one_engine else fix + _keep(kernels.keep)
    )


def _keep(orders: evidence.Orders | None) -> str:
    if orders is None:
        return ""
    more = f", as in {counted(orders.pairs - 1, 'more pair')}" if orders.pairs > 1 else ""
    return (
        f" Keep {named(orders.second)} after {named(orders.first)}, by a queue or an event: they "
        f"share memory{more}."
    )


_WAIT_ONCE = {
    OPENCL: "Enqueue them all first, with CL_FALSE and host memory of its own for each transfer, "
    "call clFlush on each queue, and wait once at the end with clFinish or clWaitForEvents.",
    LEVEL_ZERO: "Submit them all first, on queues or lists of "
    "ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS, and call zeCommandQueueSynchronize or "
    "zeEventHostSynchronize once at the end.",
    CUDA: "Launch them all first, copy with cudaMemcpyAsync, and call cudaStreamSynchronize or "
    "cudaDeviceSynchronize once at the end.",
    GENERIC: "Submit them all first, and wait once at the end.",
}
_ALSO_SPREAD = {
    LEVEL_ZERO: " They share one queue too: spread them over queues with different indexes.",
    CUDA: " They share one stream too: give each its own.",
    GENERIC: " They share one queue too: give each its own.",
}


@words.register
def _host_sync(found: evidence.HostSync, dialect: Dialect) -> Words:
    where = listed(found.functions)
    if found.synchronous_queue:
        where += ", since the queue is synchronous"
    fix = dialect.choose(_WAIT_ONCE) + (dialect.choose(_ALSO_SPREAD) if found.one_queue else "")
    if found.threads_take_turns:
        lock = "if a lock does that, release it before waiting"
        fix = f"Several threads submit them in turn: {lock}. {fix}"
    return _serial(
        found.kernels,
        dialect,
        "The host waits after each kernel",
        "The host submitted the next only after it had waited for the last, "
        f"{times(found.waits)}, in {where}.{_who_waited(found.caller)}",
        _fix_for(found.caller, fix),
    )


def _who_waited(caller: evidence.Caller | None) -> str:
    if caller is None:
        return ""
    if not caller.runtime:
        return caller.own_library and f" That call is in {caller.own_library}."
    inside = short(caller.function)
    if caller.library != caller.runtime:
        inside = f"{caller.library}'s {inside}" if inside else caller.library
    made = f" {caller.runtime} made that call{inside and f', inside {inside}'}"
    if caller.with_launch:
        return f"{made}, behind the program's back: the line that launches a kernel also waits."
    return f"{made}, for a line of the program that launches none of them."


def _fix_for(caller: evidence.Caller | None, fix: str) -> str:
    if caller is None:
        return f"{fix} If your code makes no such call, a runtime above the API makes it for you."
    if not caller.runtime:
        return fix
    first = f"Make that call to {caller.library} once, after the last launch."
    if caller.with_launch:
        first = f"Launch with a call or a setting of {caller.library} that does not wait."
    return f"{first} In the API's terms: {fix}"


_A_QUEUE_EACH = {
    OPENCL: "Give independent kernels a cl_command_queue each. One queue with "
    "CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE helps on some drivers only.",
    LEVEL_ZERO: "Put independent kernels on lists of their own, on queues with different indexes "
    "(ze_command_queue_desc_t.index). Dropping the IN_ORDER flag helps on some drivers only.",
    CUDA: "Launch independent kernels on streams of their own, made by cudaStreamCreateWithFlags "
    "with cudaStreamNonBlocking, and join them with cudaStreamWaitEvent.",
    GENERIC: "Give independent kernels a queue each.",
}
_ORDERED_BY = {
    "list": "from an in-order list",
    "queue": "which is in order",
    "assumption": "which seems to be in order",
}


@words.register
def _in_order_queue(found: evidence.InOrderQueue, dialect: Dialect) -> Words:
    return _serial(
        found.kernels,
        dialect,
        "One in-order queue holds independent kernels",
        f"Each was already waiting on {queue_of(found.kernels.second)}, "
        f"{_ORDERED_BY[found.ordered_by]}, and could start only when the last had ended.",
        dialect.choose(_A_QUEUE_EACH),
    )


_DROP_EVENT = {
    OPENCL: "Take that event out of event_wait_list. Keep only the events of commands that write "
    "what the kernel reads, or use what it writes.",
    LEVEL_ZERO: "Take that event out of phWaitEvents, or drop the "
    "zeCommandListAppendWaitOnEvents. Keep only the events of commands that write what the kernel "
    "reads, or use what it writes.",
    CUDA: "Drop the cudaStreamWaitEvent between them, or record its event earlier.",
    GENERIC: "Remove the wait between them.",
}
_DROP_BARRIER = {
    OPENCL: "Remove the clEnqueueBarrierWithWaitList between them. Where one command does need "
    "another, pass that one's event in event_wait_list.",
    LEVEL_ZERO: "Remove the zeCommandListAppendBarrier between them. Where one command does need "
    "another, pass that one's event in phWaitEvents.",
    GENERIC: "Remove the barrier between them.",
}


@words.register
def _false_dependency(found: evidence.FalseDependency, dialect: Dialect) -> Words:
    means = "a barrier" if found.by_barrier else "an event"
    return _serial(
        found.kernels,
        dialect,
        f"{capitalised(means)} orders independent kernels",
        f"The program made each wait for the last: {means} holds {named(found.kernels.second)} "
        f"until {named(found.kernels.first)} has ended.",
        dialect.choose(_DROP_BARRIER if found.by_barrier else _DROP_EVENT),
    )


_OWN_INDEX = {
    LEVEL_ZERO: "Give each queue or immediate list its own ze_command_queue_desc_t.index",
    OPENCL: "Give each queue its own CL_QUEUE_INDEX_INTEL",
    GENERIC: "Give each queue its own engine index",
}


@words.register
def _shared_engine(found: evidence.SharedEngine, dialect: Dialect) -> Words:
    engines = found.engines
    spread = f"from 0 to {engines - 1}" if engines else "if the device has more than one"
    return _serial(
        found.kernels,
        dialect,
        "The queues share one engine",
        f"Nothing ordered them, but their queues all have ordinal {found.ordinal} and index "
        f"{found.index}{f', of {engines} engines' if engines else ''}.",
        f"{dialect.choose(_OWN_INDEX)}, {spread}.",
    )


_DEVICE_SCOPE = (
    "Create their events with ze_event_desc_t.signal = ZE_EVENT_SCOPE_FLAG_DEVICE, or 0. Keep "
    "ZE_EVENT_SCOPE_FLAG_HOST for the last one, after which the host reads the results."
)
_OWN_EVENTS = (
    "Time the program without the tracer. If it is faster, give these kernels events of your own "
    "with ZE_EVENT_SCOPE_FLAG_DEVICE, so that the tracer adds none."
)


@words.register
def _host_scope_event(found: evidence.HostScopeEvent, dialect: Dialect) -> Words:
    cause = "Nothing ordered them, but they signal events of host scope, which flush caches."
    if found.others_overlapped:
        cause += " Kernels without such events did overlap."
    fix = _OWN_EVENTS if found.injected else _DEVICE_SCOPE
    return _serial(found.kernels, dialect, "Host-scope events keep kernels apart", cause, fix)


_SPLIT_THE_QUEUE = {
    OPENCL: "Give each kernel a cl_command_queue of its own: some drivers run an out-of-order "
    "queue in order. lanescope diff shows whether another driver does better.",
    LEVEL_ZERO: "Give each kernel a queue or immediate list of its own, each with another "
    "ze_command_queue_desc_t.index. lanescope diff shows whether another driver does better.",
    GENERIC: "Give each kernel a queue of its own, or try another driver.",
}
_CHECK_THE_QUEUES = {
    LEVEL_ZERO: "Check that the queues differ in ze_command_queue_desc_t.index. If they do, fuse "
    "the kernels into one launch, or compare another driver with lanescope diff.",
    CUDA: "Check that none is on the default stream, which waits for all streams made without "
    "cudaStreamNonBlocking. Otherwise fuse the kernels into one launch.",
    GENERIC: "They are on separate queues already. Fuse them into one launch, or compare another "
    "driver with lanescope diff.",
}
_UPLOAD_FIRST = {
    OPENCL: "Put every buffer on the device before the first launch, with "
    "clEnqueueMigrateMemObjects or clEnqueueWriteBuffer, and give each kernel its own queue.",
    GENERIC: "Put every buffer on the device before the first launch, and give each kernel its own "
    "queue.",
}


@words.register
def _driver_serialised(found: evidence.DriverSerialised, dialect: Dialect) -> Words:
    if found.blocking_functions:
        return _serial(
            found.kernels,
            dialect,
            "The driver blocks each launch until the last ends",
            f"Nothing ordered them, but {listed(found.blocking_functions)} kept the host until the "
            "kernel before had ended. A driver does that when it must first allocate or upload a "
            "buffer that is new to the device.",
            dialect.choose(_UPLOAD_FIRST),
        )
    where = f"a {dialect.queue} of its own"
    if found.one_queue:
        where = f"{queue_of(found.kernels.second)}, which is not in order"
    return _serial(
        found.kernels,
        dialect,
        "The driver runs ready kernels one by one",
        f"Each was ready on {where}, yet started only as the last ended.",
        dialect.choose(_SPLIT_THE_QUEUE if found.one_queue else _CHECK_THE_QUEUES),
    )


_ELSEWHERE = {
    OPENCL: "another cl_command_queue",
    LEVEL_ZERO: "a list and queue of its own, with another index",
    GENERIC: "another queue",
}


@words.register
def _head_of_line(found: evidence.HeadOfLine, dialect: Dialect) -> Words:
    ready, head = named(found.ready), named(found.head)
    message = (
        f"{capitalised(ready)} needs nothing from {head}, but stood behind it on "
        f"{queue_of(found.ready)} while that waited for {named(found.awaited)}. The device had "
        f"room for it for {duration(found.room_ns)} of that time."
    )
    if found.times > 1:
        message += f" This happened {found.times:,} times."
    reorder = (
        f"Submit {ready} before {head}, so that the order is #{found.awaited.id}, "
        f"#{found.ready.id}, #{found.head.id}"
    )
    title = "A ready command waits behind a blocked one"
    if found.one_engine:
        return Words(f"{message} {_ONE_ENGINE}", title, f"{reorder}. {_FUSE}")
    fix = f"{reorder}; or put it on {dialect.choose(_ELSEWHERE)}.{_keep(found.keep)}"
    return Words(message, title, fix)


@words.register
def _same_memory_written(caveat: evidence.SameMemoryWritten, dialect: Dialect) -> Words:
    return Words(
        f"They write the same memory ({caveat.buffer}) but read nothing of each other's: check "
        "that it does not matter which writes last."
    )


@words.register
def _use_unknown(caveat: evidence.UseUnknown, dialect: Dialect) -> Words:
    return Words(f"They share {caveat.buffer}, and their code does not show whether they write it.")


@words.register
def _may_be_host_scope(caveat: evidence.MayBeHostScope, dialect: Dialect) -> Words:
    have = "The tracer gave them" if caveat.injected else "They signal"
    return Words(f"{have} host-scope events, which may be the cause instead.")


says(
    evidence.MayFollowPointers,
    "Their arguments show no dependence, but they may reach other memory through pointers.",
)
says(
    evidence.CodeNotAnalysed,
    "Their buffers show no dependence, but their code was not analysed, and may share more. "
    "That takes a new recording, with source or SPIR-V, and clang.",
)
says(
    evidence.OneAllocation,
    "They point into different parts of one allocation, and may reach each other's.",
)
says(
    evidence.MayShareMemory,
    "They may share memory, or need other commands, in a way that cannot be seen.",
)
says(
    evidence.HostSawResults,
    "They share no written memory, but the host could use their memory between them, and may "
    "have needed to.",
)
says(
    evidence.PollsUnseen,
    "Only the poll that succeeds is recorded, so the host may have been at other work.",
)
says(evidence.NoWaitLists, "An event that the trace leaves out may have ordered them.")
says(
    evidence.EnginesUncounted,
    "The trace does not count the engines: with only one, fuse the kernels instead.",
)
says(evidence.MayBeTracer, "The tracer added those events, so it may itself be the cause.")
says(
    evidence.MayBeDriver,
    "No kernels without such events overlapped here, so the driver may be the cause.",
)
