"""Differences in what kernels wrote, and which outputs were compared at all."""

import shlex

from lanescope.evidence.differences import outputs as records
from lanescope.wording.dialects import Dialect
from lanescope.wording.hosts import format_host
from lanescope.wording.phrases import capitalised, dimensions, first_of, sentence, shortened
from lanescope.wording.renderer import Words, words
from lanescope.wording.units import counted
from lanescope.wording.verdicts import by_ulps


@words.register
def _differing_element(first: records.DifferingElement, dialect: Dialect) -> Words:
    a, b = first.a or "never written", first.b or "never written"
    if first.any_order:
        values = f"{first.element} is {b} in B. In any order, A has no element to match it."
    else:
        though = ", though all that the kernel read agrees" if first.same_inputs else ""
        values = f"{first.element} is {a} in A and {b} in B{though}."
    verb = "differs" if first.differing == 1 else "differ"
    sentences = [values, f"{first.differing:,} of {counted(first.total, first.unit)} {verb}."]
    if first.work_item is not None:
        where = f" on line {first.line}" if first.line else ""
        sentences.append(f"{capitalised(dialect.work_item)} {first.work_item} writes it{where}.")
    return Words(" ".join(sentences), f"{first.kernel} writes other values to {first.buffer}")


@words.register
def _other_output(found: records.OtherOutput, dialect: Dialect) -> Words:
    parts = [words(each, dialect) for each in (found.first, *found.causes)]
    fix = next((part.fix for part in parts if part.fix), "")
    return Words(" ".join(part.message for part in parts), parts[0].title, fix)


@words.register
def _uncaptured(reason: records.Uncaptured, dialect: Dialect) -> Words:
    return Words(f"{reason.side} did not capture it.")


def _refusal(reason: records.CaptureRefused, dialect: Dialect) -> str:
    return sentence(words(reason.refusal, dialect).message)


@words.register
def _capture_refused(reason: records.CaptureRefused, dialect: Dialect) -> Words:
    return Words(f"{reason.side} could not capture it: {_refusal(reason, dialect)}")


@words.register
def _unbounded(reason: records.Unbounded, dialect: Dialect) -> Words:
    return Words(
        "The two sides' values differ, and the kernel magnifies its rounding errors too far for a "
        "bound. Trials with other roundings do not explain them. `--ignore-unbounded KERNEL` "
        "leaves out just those, and `--rtol` or `--atol` sets a limit for floats."
    )


@words.register
def _end_not_seen(reason: records.EndNotSeen, dialect: Dialect) -> Words:
    return Words(f"{reason.side} never saw it end.")


@words.register
def _simulation_stopped(reason: records.SimulationStopped, dialect: Dialect) -> Words:
    return Words(f"{reason.side}'s simulation did not run to its end.")


@words.register
def _no_captures(reason: records.NoCaptures, dialect: Dialect) -> Words:
    if reason.problems:
        problems = (sentence(words(each, dialect).message) for each in reason.problems)
        return Words(" ".join(dict.fromkeys(problems)))
    which = "both" if len(reason.sides) > 1 else reason.sides[0]
    return Words(
        f"Nothing was captured in {' or '.join(reason.sides)}. Record {which} with `--capture '*'`."
    )


@words.register
def _no_common_kernel(_: records.NoCommonKernel, dialect: Dialect) -> Words:
    return Words("No kernel whose output one side holds is matched with one of the other's.")


def _why_no_outputs(reason: records.NoOutputs, dialect: Dialect) -> str:
    """The reasons that serve for one kernel too speak of "it", which has no meaning here."""
    if isinstance(reason, records.SimulationStopped):
        return f"{reason.side}'s kernel did not run to its end."
    if isinstance(reason, records.CaptureRefused):
        return f"A launch of {reason.side} has no contents: {_refusal(reason, dialect)}"
    return words(reason, dialect).message


@words.register
def _required_outputs_missing(found: records.RequiredOutputsMissing, dialect: Dialect) -> Words:
    return Words(_why_no_outputs(found.reason, dialect), "No outputs could be compared")


@words.register
def _outputs_not_compared(note: records.OutputsNotCompared, dialect: Dialect) -> Words:
    return Words(f"Outputs were not compared. {_why_no_outputs(note.reason, dialect)}")


@words.register
def _required_kernels_missing(found: records.RequiredKernelsMissing, dialect: Dialect) -> Words:
    kernels = " ".join(words(each, dialect).message for each in found.kernels)
    return Words(
        f"{kernels} Name the others with `--capture` to leave a kernel out.",
        f"{counted(found.count, 'kernel')} could not be compared",
    )


@words.register
def _kernel_not_compared(note: records.KernelNotCompared, dialect: Dialect) -> Words:
    why = words(note.reason, dialect).message
    return Words(f"The output of {note.kernel} was never compared. {why}")


@words.register
def _more_kernels_not_compared(note: records.MoreKernelsNotCompared, dialect: Dialect) -> Words:
    return Words(f"Nor was that of {counted(len(note.kernels), 'more kernel')}.")


@words.register
def _outputs_compared(note: records.OutputsCompared, dialect: Dialect) -> Words:
    some = f"{note.compared:,} of " if note.compared < note.launched else ""
    result = "agree"
    if note.differing:
        result = f"those of {note.differing:,} differ" if note.compared > 1 else "differ"
    dispatches = counted(note.launched, "dispatch", "dispatches")
    return Words(f"The outputs of {some}{dispatches} were compared, and {result}.")


@words.register
def _within_tolerance(note: records.WithinTolerance, dialect: Dialect) -> Words:
    limit = "the tolerance that was given" if note.tolerance_given else "what OpenCL allows"
    return Words(f"In {note.dispatches:,}, values differ within {limit}{by_ulps(note.most_ulps)}.")


@words.register
def _launches_not_compared(found: records.LaunchesNotCompared, dialect: Dialect) -> Words:
    launches = counted(found.count, "launch", "launches")
    return Words(
        f"{words(found.reason, dialect).message} The first is B's command {found.first}. "
        f"`--ignore {shlex.quote(found.kernel)}` leaves the kernel out.",
        f"{launches} of {found.kernel} could not be compared",
    )


@words.register
def _ignored(note: records.Ignored, dialect: Dialect) -> Words:
    return Words(f"Ignored, as asked: {', '.join(note.names)}.")


@words.register
def _not_captured(note: records.NotCaptured, dialect: Dialect) -> Words:
    return Words(f"The capture left out launches of {first_of([*note.kernels], note.count)}.")


@words.register
def _judged_alone(note: records.JudgedAlone, dialect: Dialect) -> Words:
    ways = {"A's driver": note.rerun, "the simulator": note.simulated}
    told = " and ".join(f"{count:,} against {way}" for way, count in ways.items() if count)
    return Words(
        f"Launches whose inputs had already drifted apart were each judged on their own: {told}."
    )


@words.register
def _transfers_over_budget(found: records.TransfersOverBudget, dialect: Dialect) -> Words:
    return Words(
        f"The size budget had no room for the data of {counted(found.count, 'transfer')} in "
        f"{found.side}. Raise `--budget`.",
        f"Transfers in {found.side} could not be checked",
    )


@words.register
def _transfers_checked(note: records.TransfersChecked, dialect: Dialect) -> Words:
    transfers = counted(note.total, "transfer")
    if note.checked == note.total:
        return Words(f"The two sides' {transfers} were checked against their own memory.")
    left = counted(note.total - note.checked, "was", "were")
    return Words(
        f"Of the two sides' {transfers}, {left} not checked: the traces do not show what arrived."
    )


@words.register
def _case_not_run(found: records.CaseNotRun, dialect: Dialect) -> Words:
    return Words(sentence(found.error), "It could not be run")


@words.register
def _launch_failed(found: records.LaunchFailed, dialect: Dialect) -> Words:
    return Words(found.message, f"{found.command.name}: {found.outcome}")


@words.register
def _launches_rerun(found: records.LaunchesRerun, dialect: Dialect) -> Words:
    tally = ", ".join(f"{count:,} {outcome}" for outcome, count in found.outcomes)
    launches = counted(found.launched, "launch", "launches")
    return Words(f"Of {launches}: {tally}.{format_unchecked(found.transfers)}")


def format_unchecked(transfers: int) -> str:
    """A sentence to follow what is said of a rerun, which makes none of the program's transfers."""
    if not transfers:
        return ""
    return f" {counted(transfers, 'transfer was', 'transfers were')} not rerun, and not checked."


@words.register
def _other_printed(found: records.OtherPrinted, dialect: Dialect) -> Words:
    a, b = (
        "nothing" if each is None else f"'{shortened(each, 200)}'" for each in (found.a, found.b)
    )
    return Words(
        f"On line {found.line:,}, A printed {a} and B printed {b}.",
        "The program printed different things",
    )


@words.register
def _command_facts(facts: records.CommandFacts, dialect: Dialect) -> Words:
    noun = "launch" if facts.global_size else "call"
    parts = [f"{facts.side}'s command {facts.command}, {noun} {facts.occurrence:,} of {facts.name}"]
    if facts.global_size:
        groups = dimensions(facts.local_size) if facts.local_size else "the driver's choice"
        sizes = dimensions(facts.global_size)
        parts.append(f"{sizes} {dialect.work_item}s, in {dialect.work_group}s of {groups}")
    if facts.arguments:
        parts.append(", ".join(f"{name}={shortened(value, 60)}" for name, value in facts.arguments))
    if facts.options:
        parts.append(f"built with {shortened(facts.options, 400)}")
    if facts.host:
        parts.append(f"from {format_host(*facts.host)}")
    return Words("; ".join(parts) + ".")


@words.register
def _faulty_transfer(fault: records.FaultyTransfer, dialect: Dialect) -> Words:
    facts, verb = fault.command, {"read": "gave", "creation": "found"}.get(fault.operation, "left")
    wrong = counted(fault.wrong_bytes, "wrong byte")
    place = f"byte {fault.offset_bytes:,} of {fault.buffer}"
    place += f", in {fault.channel}," if fault.channel else ""
    message = (
        f"{facts.name} (command {facts.command}) {verb} {wrong}: {place} "
        f"is {fault.found}, and by {facts.side}'s own run should be "
        f"{fault.expected}."
    )
    if fault.operation == "creation":
        message += " The driver made the image from the host's data, and nothing has written it."
        return Words(message, f"{fault.buffer} is made wrongly in {facts.side}")
    if fault.others:
        others = " or ".join(f"{name} (command {command})" for command, name in fault.others[:4])
        message += f" The same bytes passed through {others}, which may be at fault instead."
    return Words(message, f"A {fault.operation} of {fault.buffer} is faulty in {facts.side}")


@words.register
def _repeatability(note: records.Repeatability, dialect: Dialect) -> Words:
    outputs = "the same outputs twice" if note.same_outputs else "other outputs each time"
    return Words(f"{note.driver} gave {outputs}.")
