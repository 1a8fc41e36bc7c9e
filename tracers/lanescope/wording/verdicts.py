"""The sentences for a replay's verdict."""

from lanescope.evidence import refusals, verdicts
from lanescope.wording.dialects import Dialect
from lanescope.wording.phrases import format_lines
from lanescope.wording.renderer import Words, words
from lanescope.wording.saved import Templates, register_templates
from lanescope.wording.units import counted

_TEMPLATES: Templates = {
    # What the comparison found.
    verdicts.ValuesDiffer: (
        "{count:#value differs/values differ}. {first} is {simulated} here and {recorded} on "
        "the device."
    ),
    # Why there is no verdict.
    verdicts.NotReplayed: "That is because {reason}",
    verdicts.NoOutput: "The capture holds no output to compare with what was replayed.",
    # Caveats.
    verdicts.IgnoredBuffer: "That leaves out {name}, which differs and is ignored.",
    verdicts.AssumedGroupSize: (
        "The driver chose the work-group size; this assumes {local_size:sizes}."
    ),
    verdicts.WrittenMeanwhile: (
        "That leaves out {size_bytes:,} of the bytes of {buffer}, which it does not write, and "
        "another command wrote meanwhile."
    ),
    verdicts.UnknownMacros: (
        "Its source tests {names:list}, which the device may define; here that is undefined."
    ),
    # Why a replay may differ from the device.
    verdicts.DependsOnGroupSize: (
        "Likely reason: the kernel depends on its work-group size, and the driver may have "
        "chosen another."
    ),
    verdicts.ConcurrentWrite: (
        "Likely reason: command {command} ({name}) could write {buffer} meanwhile."
    ),
    verdicts.AtomicOrder: (
        "Likely reason: its result depends on the order of its atomics, which no device promises. "
        "If that is meant, give `--any-order PARAMETER` for a list, or `--ignore KERNEL:PARAMETER`."
    ),
    verdicts.SubgroupWidth: (
        "Likely reason: it uses subgroups, whose width each device chooses; the simulator's is "
        "{width}."
    ),
    verdicts.ProgramVariables: (
        "Likely reason: it uses program-scope variables, whose contents are not all known."
    ),
    verdicts.DifferentBranches: (
        "Likely reason: the device wrote where the replay did not: the two took different branches."
    ),
    verdicts.Rounding: (
        "Likely reason: the device rounds or fuses floating-point operations otherwise, and "
        "the error grew."
    ),
    verdicts.Unexplained: (
        "Likely reason: undefined behaviour (overflow, a shift or a division), or a fault in "
        "the driver or here."
    ),
}
register_templates(_TEMPLATES)
_MOST_ULPS_TOLD = 1 << 23  # more come from values near zero, and say nothing


def by_ulps(most: int) -> str:
    """To follow 'differ'."""
    return f" by at most {counted(most, 'ULP')}" if 0 < most < _MOST_ULPS_TOLD else ""


@words.register
def _identical(record: verdicts.Identical, dialect: Dialect) -> Words:
    what = "of its buffers" if record.whole else f"that these {dialect.work_group}s wrote"
    return Words(f"Every byte {what} equals the device's.")


@words.register
def _stopped_early(record: verdicts.StoppedEarly, dialect: Dialect) -> Words:
    message = f"It stopped, as {words(record.reason, dialect).message}."
    if not isinstance(record.reason, refusals.Unseen):
        message += " --groups or --element replays a part of it."
    return Words(message)


@words.register
def _floats_close(record: verdicts.FloatsClose, dialect: Dialect) -> Words:
    parts = []
    if floats := record.count - record.integers:
        parts.append(counted(floats, "float differs", "floats differ") + by_ulps(record.max_ulps))
    if record.integers:
        integers = counted(record.integers, "integer differs", "integers differ")
        parts.append(f"{integers} through the rounding of floats")
    return Words(f"{', and '.join(parts)}, from {record.first} on.")


@words.register
def _third_voice(record: verdicts.ThirdVoice, dialect: Dialect) -> Words:
    like = "unlike either"
    if record.allows_rerun and record.allows_recording:
        like = "which lies between them"
    elif record.allows_rerun or record.allows_recording:
        like = f"which agrees with {'this driver' if record.allows_rerun else 'the recording'}"
    return Words(f"The simulator gets {record.value}, {like}.")


@words.register
def _bounded(record: verdicts.Bounded, dialect: Dialect) -> Words:
    values = counted(record.judged, "value is", "values are")
    parts = {
        f"{values} further off than a few ULPs, but within what the computation allows.": (
            record.judged
        ),
        f"Another {record.presumed:,}, which are less far off, were not judged so.": (
            record.presumed
        ),
        f"{counted(record.unbounded, 'value')} could not be compared: the kernel magnifies its "
        "rounding errors too far for a bound, and trials with other roundings do not explain "
        "them. `--ignore-unbounded KERNEL` leaves out just those, and `--rtol` or `--atol` sets a "
        "limit for floats.": record.unbounded,
        f"Left out, as asked: {counted(record.ignored, 'value')} that no bound can judge.": (
            record.ignored
        ),
    }
    return Words(" ".join(text for text, count in parts.items() if count))


@words.register
def _kernel_error(
    record: verdicts.DataRace | verdicts.UninitialisedRead, dialect: Dialect
) -> Words:
    is_race = isinstance(record, verdicts.DataRace)
    error = "a data race on" if is_race else "a read of unwritten memory in"
    where = f" at {format_lines(record.lines)}" if record.lines else ""
    return Words(f"Likely reason: {error} {record.buffer or 'a private variable'}{where}.")


@words.register
def _kernel_fault(record: verdicts.KernelFault, dialect: Dialect) -> Words:
    where = f" at line {record.line}" if record.line else ""
    return Words(f"Likely reason: the kernel has a fault ({record.fault}{where}).")
