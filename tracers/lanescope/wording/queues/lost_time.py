"""Time that a program loses other than by running kernels one by one."""

from lanescope.evidence.queues import lost_time as evidence
from lanescope.wording.dialects import CUDA, GENERIC, LEVEL_ZERO, OPENCL, Dialect
from lanescope.wording.names import short
from lanescope.wording.phrases import capitalised
from lanescope.wording.queues.phrases import listed, named, says
from lanescope.wording.renderer import Words, words
from lanescope.wording.units import counted, duration, size

_MORE_GROUPS = {
    OPENCL: "Launch many work-groups, and share the work with a grid-stride loop: for (size_t i "
    "= get_global_id(0); i < n; i += get_global_size(0)). If it only sets or copies memory, use "
    "clEnqueueFillBuffer or clEnqueueCopyBuffer.",
    LEVEL_ZERO: "Raise ze_group_count_t, and share the work with a grid-stride loop. If it only "
    "sets or copies memory, use zeCommandListAppendMemoryFill or zeCommandListAppendMemoryCopy.",
    CUDA: "Launch more blocks, and share the work with a grid-stride loop: i += blockDim.x * "
    "gridDim.x. If it only sets or copies memory, use cudaMemsetAsync or cudaMemcpyAsync.",
    GENERIC: "Launch many work-groups, and share the work with a grid-stride loop. If it only "
    "sets or copies memory, use a fill or copy command.",
}


@words.register
def _low_parallelism(found: evidence.LowParallelism, dialect: Dialect) -> Words:
    name, lone = short(found.longest.name), found.work_items == 1
    launch = counted(found.work_items, dialect.work_item)
    if found.work_groups and not lone:
        launch += f" in {counted(found.work_groups, dialect.work_group)}"
    if found.compute_units:
        launch += f" on a device of {counted(found.compute_units, dialect.compute_unit)}"
    launches = counted(found.launches, "launch", "launches")
    if found.names.distinct > 1:
        launches += f" like it ({listed(found.names)})"
    does = f"runs on one {dialect.work_item}" if lone else "leaves most of the device idle"
    return Words(
        f"Kernel {name} ran with {launch}, and nothing ran beside it. {launches} took "
        f"{duration(found.total_ns)}: {found.total_ns / found.busy_ns:.0%} of the time for which "
        "the device was busy.",
        f"{name} {does}",
        dialect.choose(_MORE_GROUPS),
    )


_FUSE_KERNELS = {
    OPENCL: "Fuse them into one clEnqueueNDRangeKernel with more work-items, or move the loop "
    "into the kernel.",
    LEVEL_ZERO: "Fuse them into one launch with more groups, or at least append them to one "
    "command list and execute it once.",
    CUDA: "Fuse them into fewer kernels, or capture them once in a CUDA graph and replay it with "
    "cudaGraphLaunch.",
    GENERIC: "Fuse them into fewer, larger launches.",
}
_JOIN_TRANSFERS = {
    OPENCL: "Lay the pieces side by side and use one clEnqueueFillBuffer, clEnqueueWriteBuffer "
    "or clEnqueueReadBuffer, or let one kernel set them all.",
    LEVEL_ZERO: "Lay the pieces side by side and use one zeCommandListAppendMemoryFill or "
    "zeCommandListAppendMemoryCopy, or let one kernel set them all.",
    CUDA: "Lay the pieces side by side and use one cudaMemsetAsync or cudaMemcpyAsync, or let "
    "one kernel set them all.",
    GENERIC: "Lay the pieces side by side and move them with one command, or one kernel.",
}
_STAY_ON_DEVICE = {
    GENERIC: "Keep the data on the device: transfer it once for many kernels, not around each. "
    "Then fuse the kernels, or move the loop into the kernel."
}
_BY_MIX = {"kernels": _FUSE_KERNELS, "transfers": _JOIN_TRANSFERS, "alternating": _STAY_ON_DEVICE}


@words.register
def _tiny_commands(found: evidence.TinyCommands, dialect: Dialect) -> Words:
    noun = {None: "command", "kernel": "kernel", "fill": "fill"}.get(found.command_kind, "transfer")
    each = f" of about {size(found.size_bytes)}" if found.size_bytes else ""
    enqueue = f"took {duration(found.enqueue_ns)} to enqueue, " if found.enqueue_ns else ""
    return Words(
        f"{counted(found.count, noun)}{each} ({listed(found.names)}) are too short to repay their "
        f"launches. The median one {enqueue}left the device idle for {duration(found.idle_ns)} and "
        f"ran for {duration(found.running_ns)}. Together they took {duration(found.total_ns)}.",
        f"{counted(found.count, f'tiny {noun}')}, mostly launch cost",
        dialect.choose(_BY_MIX[found.mix]),
    )


_BUILD_ONCE = {
    OPENCL: "Call clBuildProgram once and keep the cl_program: clCreateKernel makes any number "
    "of kernels from it.",
    LEVEL_ZERO: "Call zeModuleCreate once and keep the module: zeKernelCreate makes any number "
    "of kernels from it.",
    GENERIC: "Build it once, and keep the result.",
}


@words.register
def _repeated_build(found: evidence.RepeatedBuild, dialect: Dialect) -> Words:
    programs = "One program was" if found.programs == 1 else f"{found.programs:,} programs were"
    return Words(
        f"{programs} built {counted(found.repeats, 'more time')} than needed, from the same code "
        f"with the same options. Those calls ({listed(found.functions)}) took "
        f"{duration(found.total_ns)}.",
        "The same program is built again",
        f"{dialect.choose(_BUILD_ONCE)} If a runtime builds it for you, turn on its program cache.",
    )


_KEEP_BINARIES = {
    OPENCL: "save CL_PROGRAM_BINARIES, and in later runs call clCreateProgramWithBinary",
    LEVEL_ZERO: "save zeModuleGetNativeBinary's result, and in later runs load it as "
    "ZE_MODULE_FORMAT_NATIVE",
    GENERIC: "save the binaries, and load them in later runs",
}


@words.register
def _build_time(found: evidence.BuildTime, dialect: Dialect) -> Words:
    share = f"{found.total_ns / found.run_ns:.0%}"
    longest = f" The longest took {duration(found.longest_ns)}." if found.builds > 1 else ""
    return Words(
        f"{counted(found.builds, 'build')} ({listed(found.functions)}) took "
        f"{duration(found.total_ns)} of the run's {duration(found.run_ns)}.{longest}",
        f"Building takes {share} of the run",
        f"Build only on the first run: {dialect.choose(_KEEP_BINARIES)}. If a library builds for "
        "you, turn on its cache. Building earlier only moves the time.",
    )


says(
    evidence.CachesSwitchedOff,
    "Capturing switches libraries' caches off: record without it to see what builds cost.",
)


_PREPARE_AHEAD = {
    OPENCL: "Prepare the next commands while the device runs these: enqueue them before you call "
    "clFinish or read back, and wait on the event of an earlier step instead.",
    LEVEL_ZERO: "Prepare the next list while the device runs this one: submit it before you "
    "synchronise, and wait on the event or fence of an earlier step instead.",
    CUDA: "Prepare the next launches while the device runs these: issue them before "
    "cudaStreamSynchronize, move other work to another thread, or replay a CUDA graph.",
    GENERIC: "Prepare the next commands while the device runs these, and submit them before you "
    "wait.",
}
_CHORES = {
    "allocate": "Allocate once before the first kernel, and reuse the memory.",
    "release": "Keep the memory and reuse it, and free it after the last kernel.",
}


@words.register
def _host_bound(found: evidence.HostBound, dialect: Dialect) -> Words:
    longest = f"The longest of {found.pauses:,} pauses was {duration(found.longest_ns)},"
    message = (
        f"The device had nothing to run for {duration(found.idle_ns)}, or "
        f"{min(found.idle_ns / max(found.span_ns, 1), 1):.0%} of the time from the first kernel to "
        "the last, because the host had not made its next call. "
        f"{longest if found.pauses > 1 else 'It was one pause,'} before "
        f"{named(found.after_longest)}."
    )
    fix = dialect.choose(_PREPARE_AHEAD)
    if found.held_by_host_event:
        message += " That was queued, but held until the host set an event."
        fix = "Set the event sooner, or give the device work meanwhile that does not wait for it."
    if found.chore and found.chore_functions:
        where = listed(found.chore_functions)
        message += f" The host spent {duration(found.chore_ns)} of that time in {where}."
        fix = _CHORES[found.chore] + ("" if found.only_chores else f" {fix}")
    return Words(message, "The device waits for the host", fix)


_FLUSH = {
    OPENCL: "Call clFlush after enqueuing, before the host turns to other work: a driver may "
    "hold commands until then.",
    LEVEL_ZERO: "Close and execute the list as soon as it is filled, or append to an immediate "
    "list (zeCommandListCreateImmediate).",
    GENERIC: "Flush the queue before the host turns to other work.",
}


@words.register
def _late_submit(found: evidence.LateSubmit, dialect: Dialect) -> Words:
    message = (
        f"{capitalised(named(found.worst))} was queued but not submitted for "
        f"{duration(found.longest_ns)}, while the device had nothing to run."
    )
    if found.times > 1:
        message += f" This happened {found.times:,} times, for {duration(found.total_ns)} in all."
    return Words(message, "Commands are submitted late", dialect.choose(_FLUSH))


_EVENTS = (
    "Use events to order each transfer with the kernels that use its buffer, and no others, and "
    "leave its host memory alone until it has ended."
)
_COPY_BESIDE = {
    OPENCL: f"Enqueue the transfers with CL_FALSE on a second cl_command_queue. {_EVENTS}",
    LEVEL_ZERO: "Append the copies to a list on the copy engine (a queue group with only "
    f"ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COPY). {_EVENTS}",
    CUDA: "Copy with cudaMemcpyAsync from pinned memory on a second stream, and join it to the "
    "kernels' stream with cudaStreamWaitEvent.",
    GENERIC: f"Put the transfers on a second queue. {_EVENTS}",
}


@words.register
def _copy_not_overlapped(found: evidence.CopyNotOverlapped, dialect: Dialect) -> Words:
    message = (
        f"{_transfers(found.transfers, found.size_bytes)} took {duration(found.total_ns)} between "
        f"{counted(found.kernels, 'kernel')}, and no kernel ran meanwhile."
    )
    fix = dialect.choose(_COPY_BESIDE)
    if found.on_compute_engine:
        message += " They go to the kernels' own compute engine, which runs one command at a time."
    if found.independent:
        message += " Each is independent of the kernel before it or the one after."
    elif found.independent is not None:
        fix = f"Use two sets of buffers in turn. {fix}"
    return Words(message, "Transfers and kernels take turns", fix)


@words.register
def _round_trip(found: evidence.RoundTrip, dialect: Dialect) -> Words:
    return Words(
        f"Data was read back and then uploaded from the same memory {found.trips:,} times, first "
        f"by {named(found.read_back)} and {named(found.upload)}. Those "
        f"{_transfers(found.transfers, found.size_bytes)} took {duration(found.total_ns)}.",
        "Data goes to the host and back",
        "Keep the data on the device, and give the next kernel the buffer that the last one wrote. "
        "If the host changes it, do that in a kernel, or upload only the part that changed.",
    )


def _transfers(count: int, size_bytes: int) -> str:
    """Such as '4 transfers of 8 MiB in all'."""
    return counted(count, "transfer") + (f" of {size(size_bytes)} in all" if size_bytes else "")


says(evidence.BuffersReused, "They take turns only because they reuse the kernels' buffers.")
says(
    evidence.ReadBacksAwaited,
    "The host waited for read-backs before it submitted the next kernel, and may need them for "
    "that.",
    fix="If it only checks the results, read them less often, or check on the device.",
)
says(evidence.HostMayChangeData, "The trace does not show whether the host changed it in between.")
