"""Why a kernel's output may differ, and what a replay ruled out."""

from collections.abc import Iterable

from lanescope.evidence.differences import causes as records
from lanescope.wording.dialects import Dialect
from lanescope.wording.differences.structure import extent_name
from lanescope.wording.phrases import capitalised, dimensions, format_lines, sentence, shortened
from lanescope.wording.renderer import Words, words

_LONGEST_QUOTE = 80
_ERRORS = {
    "data-race": "a data race",
    "uninitialised-read": "an uninitialised read",
    "barrier-divergence": "a barrier that not all {work_item}s reach",
    "out-of-bounds": "an access out of bounds",
    "misaligned": "a misaligned access",
    "access-violation": "an access that the memory does not allow",
    "undefined-result": "an operation whose result is undefined",
    "warp-mask": "a warp function with a wrong mask",
    "event-misuse": "an async copy that is not waited for",
}


def _errors(sites: Iterable[records.ErrorSite], dialect: Dialect) -> str:
    return " and ".join(
        f"{_ERRORS[site.kind].format(work_item=dialect.work_item)} on {format_lines(site.lines)}"
        for site in sites
    )


@words.register
def _input_differs(cause: records.InputDiffers, dialect: Dialect) -> Words:
    return Words(
        f"Its input {cause.input} already differs, so the cause lies earlier: in the host's data, "
        "a transfer that was not checked, or a kernel that was not captured."
    )


@words.register
def _kernel_error(cause: records.KernelError, dialect: Dialect) -> Words:
    error, others = _errors([cause.site], dialect), _errors(cause.alternatives, dialect)
    whose = f" of {cause.side}'s kernel" if cause.side else ""
    verdict = f"may explain it, and so may {others}" if others else "explains it"
    finding = words(cause.finding, dialect)
    return Words(f"{capitalised(error)}{whose} {verdict}. {finding.message}", fix=finding.fix)


@words.register
def _other_source(cause: records.OtherSource, dialect: Dialect) -> Words:
    a, b = (shortened(line, _LONGEST_QUOTE) for line in (cause.a, cause.b))
    return Words(f"The two programs' source differs: A has '{a}' where B has '{b}'.")


@words.register
def _other_build_options(cause: records.OtherBuildOptions, dialect: Dialect) -> Words:
    return Words(f"The build options differ: '{cause.a}' and '{cause.b}'.")


@words.register
def _never_written(cause: records.NeverWritten, dialect: Dialect) -> Words:
    return Words(f"In the simulator, {cause.side}'s kernel never writes it.")


@words.register
def _no_error_reaches(cause: records.NoErrorReaches, dialect: Dialect) -> Words:
    return Words("No race or uninitialised read explains it.")


@words.register
def _other_launch_size(cause: records.OtherLaunchSize, dialect: Dialect) -> Words:
    what = extent_name(cause.extent, dialect)
    return Words(f"The {what} differs: {dimensions(cause.a)} and {dimensions(cause.b)}.")


@words.register
def _driver_chooses_groups(_: records.DriverChoosesGroups, dialect: Dialect) -> Words:
    return Words(
        f"The launch leaves the {dialect.work_group} size to the driver, and the kernel may use it."
    )


@words.register
def _input_reordered(cause: records.InputReordered, dialect: Dialect) -> Words:
    return Words(f"Its input `{cause.input}` comes in another order, which it may pass on.")


@words.register
def _atomic_order(cause: records.AtomicOrder, dialect: Dialect) -> Words:
    atomics = "The kernel uses atomics, whose order a device may choose."
    if not cause.same_values:
        return Words(atomics)
    return Words(
        f"{atomics} Both sides hold the same values in another order: if that is allowed, pass "
        f"--any-order {cause.buffer}."
    )


@words.register
def _uses_subgroups(_: records.UsesSubgroups, dialect: Dialect) -> Words:
    return Words(f"The kernel uses {dialect.subgroup}s, whose width a device may choose.")


@words.register
def _other_writer(cause: records.OtherWriter, dialect: Dialect) -> Words:
    return Words(
        f"{cause.side}'s command {cause.command} ({cause.name}) could write {cause.buffer} while "
        "the kernel ran."
    )


@words.register
def _unknown_variables(_: records.UnknownVariables, dialect: Dialect) -> Words:
    return Words("The kernel uses program-scope variables, whose contents are not all known.")


@words.register
def _input_rounding(cause: records.InputRounding, dialect: Dialect) -> Words:
    return Words(
        f"Its input `{cause.input}` already differs by rounding, which this kernel may magnify: "
        "both sides may be right."
    )


@words.register
def _input_rounding_ruled_out(cause: records.InputRoundingRuledOut, dialect: Dialect) -> Words:
    effect = f"moves it by only {cause.effect:.2g}" if cause.effect else "does not move it"
    return Words(
        f"Its input `{cause.input}` differs by rounding, but in the simulator that {effect}."
    )


@words.register
def _rounding(cause: records.Rounding, dialect: Dialect) -> Words:
    return Words(
        f"The values differ by {cause.share:.1e} of their size, so this may be rounding: see the "
        "tolerances."
    )


@words.register
def _given_same_inputs(note: records.GivenSameInputs, dialect: Dialect) -> Words:
    other = "A" if note.side == "B" else "B"
    maker = "the simulator's" if note.simulated else "its driver's"
    return Words(
        f"The two runs' inputs had drifted apart, so the value given for {other} is {maker}, from "
        f"{note.side}'s inputs."
    )


@words.register
def _simulator_value(cause: records.SimulatorValue, dialect: Dialect) -> Words:
    if cause.agrees_with:
        like = f"which agrees with {cause.agrees_with}"
        like += f": {cause.at_fault} is at fault" if cause.at_fault else ""
    elif cause.is_float:
        like = "unlike either"
    else:
        like = "unlike either: look for undefined behaviour, such as a conversion out of range"
    return Words(f"The simulator, running {cause.side}'s kernel, gets {cause.value}, {like}.")


@words.register
def _errors_elsewhere(cause: records.ErrorsElsewhere, dialect: Dialect) -> Words:
    return Words(
        f"The kernel has {_errors(cause.sites, dialect)}, but in the simulator nothing passes from "
        "that to this element."
    )


@words.register
def _concurrent_writer(_: records.ConcurrentWriter, dialect: Dialect) -> Words:
    return Words("Another command, not ordered with it, could write there meanwhile.")


@words.register
def _replay_off(_: records.ReplayOff, dialect: Dialect) -> Words:
    return _not_replayed("replaying is switched off")


@words.register
def _replays_spent(doubt: records.ReplaysSpent, dialect: Dialect) -> Words:
    return _not_replayed(f"{doubt.replays} dispatches were replayed before it")


@words.register
def _replay_refused(doubt: records.ReplayRefused, dialect: Dialect) -> Words:
    return _not_replayed(words(doubt.refusal, dialect).message)


def _not_replayed(why: str) -> Words:
    return Words(f"The kernel was not replayed: {sentence(why)}")
