"""Differences in what the programs asked for, in how they ended, and in their findings."""

from lanescope.evidence import kind_of
from lanescope.evidence.differences import structure as records
from lanescope.wording.dialects import Dialect
from lanescope.wording.phrases import dimensions, sentence
from lanescope.wording.renderer import Words, words
from lanescope.wording.units import counted

_UNMATCHED = {"A": "missing from B", "B": "only in B"}
_ZE_NOT_READY = 1  # the answer to a poll, and no failure


def extent_name(extent: records.Extent, dialect: Dialect) -> str:
    names = {"global": "global size", "offset": "global offset", "bytes": "size"}
    return f"{dialect.work_group} size" if extent == "local" else names[extent]


def _commands(operation: records.Operation, count: int) -> str:
    if operation.is_kernel:
        return f"{counted(count, 'launch', 'launches')} of {operation.name}"
    return counted(count, operation.name, "copies" if operation.name == "copy" else "")


@words.register
def _nothing(found: records.NothingToCompare, dialect: Dialect) -> Words:
    message = "Neither trace has a device command, so nothing was compared. See their problems."
    return Words(message, "There is nothing to compare")


@words.register
def _unmatched(found: records.Unmatched, dialect: Dialect) -> Words:
    return Words(
        f"A has {_commands(found.operation, found.total_in_a)}, and B has {found.total_in_b:,}. "
        f"The first with no match is command {found.first_command} of {found.side}.",
        f"{_commands(found.operation, found.count)} {_UNMATCHED[found.side]}",
    )


@words.register
def _ends_early(found: records.EndsEarly, dialect: Dialect) -> Words:
    message = (
        f"B never submits the last {counted(found.count, 'command')} of A, from "
        f"{found.operation.name} (command {found.first_command}) on."
    )
    if found.refused:
        message += f" In B, {format_failed_call(found.refused)}."
    return Words(message, f"B ends before {found.operation.name}")


@words.register
def _more_unmatched(found: records.MoreUnmatched, dialect: Dialect) -> Words:
    more = counted(found.count, "more command")
    return Words(f"{found.side} has {more} with no match.", f"{more} {_UNMATCHED[found.side]}")


@words.register
def _other_size(found: records.OtherSize, dialect: Dialect) -> Words:
    what = extent_name(found.extent, dialect)
    a, b = (
        counted(size[0], "byte") if found.extent == "bytes" else dimensions(size)
        for size in (found.a, found.b)
    )
    return Words(
        f"The {what} differs in {_commands(found.operation, found.count)}: {a} in A and {b} in B, "
        f"at command {found.first_command} of A.",
        f"{found.operation.name} has another {what}",
    )


@words.register
def _more_other_sizes(found: records.MoreOtherSizes, dialect: Dialect) -> Words:
    more = counted(found.count, "more command")
    title = f"The {extent_name(found.extent, dialect)} differs in {more}"
    return Words(f"{title}.", title)


@words.register
def _may_fit_the_device(_: records.MayFitTheDevice, dialect: Dialect) -> Words:
    return Words("If the program fits its launches to the device, pass `--any-size`.")


@words.register
def _other_outcome(found: records.OtherOutcome, dialect: Dialect) -> Words:
    title = f"{counted(found.count, 'command')} {found.outcome} in {found.side} alone"
    return Words(f"{title}: {', '.join(found.operations)}.", title)


@words.register
def _other_order(found: records.OtherOrder, dialect: Dialect) -> Words:
    title = f"{counted(found.count, 'command')} submitted in another order"
    return Words(
        f"{title}. The first is {found.operation}: command {found.command_a} in A, and "
        f"{found.command_b} in B.",
        title,
    )


@words.register
def _several_threads(_: records.SeveralThreads, dialect: Dialect) -> Words:
    return Words("Several threads submit, so the order changes from run to run.")


@words.register
def _other_queues(found: records.OtherQueues, dialect: Dialect) -> Words:
    def listed(queues: records.Queues) -> str:
        counts = {
            f"in-order {dialect.queue}": queues.in_order,
            f"out-of-order {dialect.queue}": queues.out_of_order,
            dialect.queue: queues.unknown,
        }
        return " and ".join(counted(count, noun) for noun, count in counts.items() if count)

    message = f"A uses {listed(found.a)}, and B uses {listed(found.b)}."
    return Words(message, f"The {dialect.queue}s differ")


def format_failed_call(call: records.FailedCall) -> str:
    """Such as 'clBuildProgram failed with error -11 (CL_BUILD_PROGRAM_FAILURE)'."""
    is_level_zero = call.function.startswith("ze")
    if is_level_zero and call.status == _ZE_NOT_READY:
        return f"{call.function} returned ZE_RESULT_NOT_READY"
    if call.error.startswith("ZE_RESULT"):
        return f"{call.function} returned {call.error}"
    code, prefix = (
        (f"{call.status:#x}", "ZE_RESULT_ERROR") if is_level_zero else (call.status, "CL")
    )
    name = f" ({prefix}_{call.error})" if call.error else ""
    return f"{call.function} failed with error {code}{name}"


@words.register
def _failed_call(call: records.FailedCall, dialect: Dialect) -> Words:
    return Words(f"{format_failed_call(call)}.")


@words.register
def _new_failed_calls(found: records.NewFailedCalls, dialect: Dialect) -> Words:
    calls = "; ".join(map(format_failed_call, found.calls))
    if found.in_a:
        in_a = "; ".join(map(format_failed_call, found.in_a))
        return Words(f"Only in B: {calls}. In A: {in_a}.", "Calls fail otherwise in B")
    return Words(f"Only in B: {calls}.", "Calls fail in B alone")


@words.register
def _refused_on_both(note: records.RefusedOnBoth, dialect: Dialect) -> Words:
    calls = "; ".join(map(format_failed_call, note.calls))
    return Words(f"On both sides, {calls}: that work did not run, and was not compared.")


@words.register
def _other_exit_status(found: records.OtherExitStatus, dialect: Dialect) -> Words:
    message = f"The program exits with status {found.a} in A, and {found.b} in B."
    return Words(message, "The program ends differently")


@words.register
def _child_cut_short(found: records.ChildCutShort, dialect: Dialect) -> Words:
    sides = " and ".join(found.sides)
    return Words(
        f"In {sides}, a child process crashed, was killed or left by _exit: {found.children}.",
        f"A child process is cut short in {sides}",
    )


@words.register
def _finding_on_one_side(found: records.FindingOnOneSide, dialect: Dialect) -> Words:
    finding, noun = words(found.finding, dialect), "error" if found.is_error else "finding"
    evidence = "" if found.cited_elsewhere else f" {finding.message}"
    return Words(
        f"Only {found.side} has the {noun} {kind_of(found.finding.evidence)}.{evidence}",
        f"{'New in B' if found.side == 'B' else 'Gone from B'}: {finding.title}",
    )


@words.register
def _on_one_driver(found: records.OnOneDriver, dialect: Dialect) -> Words:
    fault = words(found.fault, dialect)
    return Words(
        f"On {found.driver}, the program {fault.message}",
        f"The program {fault.title} on {found.driver}",
    )


# The message and the title of each fault follow the words "the program".


@words.register
def _timed_out(fault: records.TimedOut, dialect: Dialect) -> Words:
    kernel = fault.unfinished_kernel
    unfinished = "" if kernel is None else f" Kernel {kernel} was never seen to end."
    return Words(f"was stopped after {fault.timeout_s:g} s.{unfinished}", "fails")


@words.register
def _crashed(fault: records.Crashed, dialect: Dialect) -> Words:
    return Words(f"crashed with signal {fault.signal} ({fault.description}).", "fails")


@words.register
def _exited_after_refusal(fault: records.ExitedAfterRefusal, dialect: Dialect) -> Words:
    refusal = format_failed_call(fault.call)
    return Words(f"exited with status {fault.status}, after {refusal}.", "fails")


@words.register
def _submitted_nothing(fault: records.SubmittedNothing, dialect: Dialect) -> Words:
    why = f" {sentence(words(fault.problem, dialect).message)}" if fault.problem else ""
    return Words(f"submitted no command, and exited with status {fault.status}.{why}", "fails")


@words.register
def _unsteady_status(fault: records.UnsteadyStatus, dialect: Dialect) -> Words:
    return Words(f"exited with the statuses {', '.join(map(str, fault.statuses))}.", "is flaky")


@words.register
def _unsteady_children(fault: records.UnsteadyChildren, dialect: Dialect) -> Words:
    return Words(f"had a child cut short in some runs: {fault.children}.", "is flaky")


@words.register
def _error_status(fault: records.ErrorStatus, dialect: Dialect) -> Words:
    return Words(f"exited with status {fault.status}.", "reports an error")


@words.register
def _last_printed(note: records.LastPrinted, dialect: Dialect) -> Words:
    return Words(f"It printed: {' / '.join(note.lines)}")
