"""Why a command started when it did, and what is said of a trace as a whole."""

from lanescope.evidence.queues import causes as evidence
from lanescope.wording.dialects import Dialect
from lanescope.wording.kernel_terms import a
from lanescope.wording.names import short
from lanescope.wording.queues.phrases import named, queue_of
from lanescope.wording.renderer import Words, words
from lanescope.wording.units import counted, duration

_MOST_NAMED = 8  # kernels
_NOT_EXPLAINED = {
    "simulated": "It was simulated, so it had nothing to wait for.",
    "unfinished": "It was never seen to end, so its start is not explained.",
    "untimed": "It has no timestamps that can be trusted, so its start is not explained.",
    "only-orders": "It only orders other commands, so its start is not explained.",
    "enqueue-unknown": "The trace does not show when it was submitted, or what held it.",
}
_DELAYS = {
    "slow-enqueue": "The driver kept the host in that call, as when it first allocates or copies.",
    "unflushed": "For most of that time it was queued but not submitted, as before a flush.",
    "launch": "Nothing that we can see held it: a driver may compile or page in at a launch.",
    "first-use": "Nothing that we can see held it: a driver may allocate a buffer at its first "
    "use.",
}
_NO_OVERLAP = {
    "overlapped": "The kernels already overlap.",
    "enqueued-late": "Each kernel had ended before the host submitted the next.",
    "buffers-reused": "Kernels wait for one that gives them no data, because they reuse its "
    "buffers. With a queue and a set of buffers each they could overlap, unless the host needs "
    "each result.",
}
_NO_HELP = {
    "dependent": "each kernel needs what the last one wrote",
    "no-room": "each kernel takes most of the device",
}


@words.register
def _not_explained(cause: evidence.NotExplained, dialect: Dialect) -> Words:
    return Words(_NOT_EXPLAINED[cause.why])


@words.register
def _after_command(cause: evidence.AfterCommand, dialect: Dialect) -> Words:
    it, then = named(cause.waited_for), f"It started {duration(cause.gap_ns)} after that."
    ready = "It was ready"
    if cause.ready_for_ns is not None:
        ready += f" for {duration(cause.ready_for_ns)}"
    if cause.delay:
        return Words(f"{ready} after {it} had ended. {_DELAYS[cause.delay]}")
    match cause.reason:
        case "in_order":
            held = f"It waited on {queue_of(cause.command)} for {it}, ahead of it, to end."
        case "event" if cause.waited_for.kind == "host_event":
            held = f"It waited for the host to set an event (#{cause.waited_for.id})."
        case "event":
            held = f"An event or a barrier held it until {it} had ended."
        case "engine_busy":
            held = f"{ready}, but its engine was running {it}."
        case "device_full":
            held = f"{ready}, but the device was full until {it} ended."
        case _:
            unseen = "" if cause.has_wait_lists else ", or an event that this trace leaves out"
            return Words(
                f"{ready}, and started as {it} ended. Nothing that we can see orders them: it may "
                f"be the driver{unseen}."
            )
    return Words(f"{held} {then}")


@words.register
def _after_enqueue(cause: evidence.AfterEnqueue, dialect: Dialect) -> Words:
    submitted = "submitted it" if cause.function is None else f"called {short(cause.function)}"
    gap = duration(cause.gap_ns)
    if cause.delay:
        return Words(f"It started {gap} after the host {submitted}. {_DELAYS[cause.delay]}")
    message = f"It waited for the host, which {submitted} {gap} before it started."
    if call := cause.held_by:
        doing = f" for {duration(call.duration_ns)},"
        if call.awaited:
            doing = f", waiting for {named(call.awaited)},"
        message += (
            f" The host had been in {short(call.function)}{doing} until {duration(call.gap_ns)} "
            "before that."
        )
    return Words(message)


@words.register
def _critical_path(path: evidence.PathTimes, dialect: Dialect) -> Words:
    if not path.commands:
        return Words("No command has timestamps, so there is no critical path.")
    total_ns = path.running_ns + path.host_ns + path.driver_ns
    message = (
        f"The critical path has {counted(path.commands, 'command')} and takes "
        f"{duration(total_ns)}: {duration(path.running_ns)} running, {duration(path.host_ns)} "
        f"waiting for the host, and {duration(path.driver_ns)} in the driver."
    )
    if path.lead_ns:
        message += f" The {duration(path.lead_ns)} before it went at the host's pace."
    return Words(message)


@words.register
def _no_overlap_advised(verdict: evidence.NoOverlapAdvised, dialect: Dialect) -> Words:
    if verdict.reasons[0] in _NO_OVERLAP:
        return Words(_NO_OVERLAP[verdict.reasons[0]])
    reasons = ", or ".join(_NO_HELP[reason] for reason in verdict.reasons)
    return Words(f"Overlap would not help: {reasons}.")


@words.register
def _modelled_saving(saving: evidence.ModelledSaving, dialect: Dialect) -> Words:
    ends = "the run ends" if saving.commands is None else f"{saving.commands:,} commands end"
    return Words(f"Modelled: with this fix, {ends} {duration(saving.saving_ns)} sooner")


@words.register
def _launch_occupancy(fit: evidence.LaunchOccupancy, dialect: Dialect) -> Words:
    sentences = [
        f"{fit.occupancy:.0%} on the {fit.model} model: "
        f"{counted(fit.groups_per_unit, dialect.work_group)} {a(dialect.compute_unit)}, "
        f"limited by {fit.limited_by}."
    ]
    if fit.on_cpu:
        sentences.append("The real device is a CPU.")
    if fit.assumed_group_size:
        sentences.append(f"A group size of {fit.assumed_group_size} is assumed.")
    if not fit.registers_known:
        sentences.append("Registers are not known, and may lower it.")
    return Words(" ".join(sentences))


@words.register
def _kernel_coverage(coverage: evidence.KernelCoverage, dialect: Dialect) -> Words:
    """It names only the launches that were meant to be checked: those that were captured."""
    sentences = []
    if coverage.not_simulated:
        names = coverage.not_simulated_kernels
        advice = ", ".join(names[:_MOST_NAMED]) + (" and others" if names[_MOST_NAMED:] else "")
        if coverage.replay_would_help:
            advice = "run `lanescope replay`, and then report on its output"
        launches = counted(coverage.not_simulated, "captured launch was", "captured launches were")
        sentences.append(f"{launches} not checked for races or bad accesses: {advice}.")
    if cut := coverage.in_part - coverage.too_long_to_screen - coverage.locks_not_judged:
        launches = counted(cut, "launch was", "launches were")
        sentences.append(f"{launches} simulated only in part, and the rest was not checked.")
    if coverage.too_long_to_screen:
        launches = counted(coverage.too_long_to_screen, "launch has", "launches have")
        sentences.append(
            f"{launches} {dialect.work_group}s too long to be checked within for races and unread "
            "stores without the compiled core: install a C compiler, and simulate again."
        )
    if coverage.locks_not_judged:
        launches = counted(coverage.locks_not_judged, "launch is", "launches are")
        sentences.append(
            f"{launches} too large to check every access that atomics or a part of a warp may "
            "order, and only the first of each line were: try a smaller launch."
        )
    return Words(" ".join(sentences))
