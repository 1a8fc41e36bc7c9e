"""Differences in how long commands took, and in how many kernels ran at once."""

from lanescope.evidence import kind_of
from lanescope.evidence.differences import timing as records
from lanescope.evidence.differences.timing import WORTH_TELLING, Change, Durations, Spread
from lanescope.wording.dialects import Dialect
from lanescope.wording.phrases import dimensions
from lanescope.wording.renderer import Words, words
from lanescope.wording.units import counted, duration, size


def format_spread(spread: Spread) -> str:
    if spread.samples == 1:
        return duration(spread.median_ns)
    low, high = spread.range_ns(spread.samples)
    return f"{duration(spread.median_ns)} ({duration(low)} to {duration(high)})"


def timed_name(timed: Durations) -> str:
    """With the size, for a transfer or where that tells it from another row."""
    if not (timed.has_other_sizes or timed.size_bytes):
        return timed.operation
    known = dimensions(timed.global_size) or (size(timed.size_bytes) if timed.size_bytes else "")
    return f"{timed.operation} ({known or 'size not known'})"


def format_change(timed: Durations) -> str:
    """Such as '40% slower' or 'within noise'."""
    if timed.change.is_clear:
        return format_ratio(timed.ratio)
    if timed.change == Change.WITHIN_NOISE and abs(timed.ratio - 1) >= WORTH_TELLING:
        return "too noisy to tell"
    return timed.change.value


def format_ratio(ratio: float) -> str:
    times, way = max(ratio, 1 / ratio), "slower" if ratio > 1 else "faster"
    if times < 2:
        return f"{abs(ratio - 1):.0%} {way}"
    return f"{times:.1f}× {way}" if times < 10 else f"{times:,.0f}× {way}"


@words.register
def _durations(timed: Durations, dialect: Dialect) -> Words:
    name, verb = timed_name(timed), "is" if timed.change.is_clear else "may be"
    return Words(
        f"{name} takes {format_spread(timed.a)} in A and {format_spread(timed.b)} in B, "
        f"from {timed.a.samples:,} and {timed.b.samples:,} samples.",
        f"{name} {verb} {format_ratio(timed.ratio)} in B",
    )


@words.register
def _past_threshold(note: records.PastThreshold, dialect: Dialect) -> Words:
    return Words(f"That is past the threshold of {note.threshold * 100:g}%.")


@words.register
def _too_few_samples(doubt: records.TooFewSamples, dialect: Dialect) -> Words:
    return Words(f"So few prove nothing: it takes at least {doubt.needed} on each side.")


@words.register
def _threshold_not_judged(note: records.ThresholdNotJudged, dialect: Dialect) -> Words:
    return Words(
        f"The timing threshold could not judge {note.unjudged:,} of "
        f"{counted(note.durations, 'duration')}: it takes {note.needed} launches on each side."
    )


@words.register
def _modelled_times(note: records.ModelledTimes, dialect: Dialect) -> Words:
    if len(note.sides) > 1:
        return Words("The times on both sides are modelled.")
    side = note.sides[0]
    return Words(f"Times were not compared: {side}'s are modelled, and the other's measured.")


@words.register
def _disturbed_times(_: records.DisturbedTimes, dialect: Dialect) -> Words:
    return Words("Capturing disturbed the times: record without `--capture` to judge speed.")


@words.register
def _other_run_time(note: records.OtherRunTime, dialect: Dialect) -> Words:
    return Words(
        f"B's run is {'shorter' if note.b_ns < note.a_ns else 'longer'}: {duration(note.b_ns)} "
        f"against {duration(note.a_ns)}, from one run of each."
    )


@words.register
def _other_concurrency(found: records.OtherConcurrency, dialect: Dialect) -> Words:
    def at_once(side: records.Concurrency) -> str:
        if side.is_serial:
            return f"In {side.side}, they run one after another."
        return f"In {side.side}, up to {side.most} kernels run at once, {side.mean:.1f} on average."

    def named(side: records.Concurrency) -> str:
        return f"{side.side} ({side.devices})" if side.devices else side.side

    sentences = [at_once(found.more), at_once(found.less)]
    if found.runs > 1:
        sentences.append(f"That holds in each of {found.runs} runs.")
    if cause := found.cause:
        message = words(cause, dialect).message
        sentences.append(f"The cause there is {kind_of(cause.evidence)}: {message}")
    less = "not" if found.less.is_serial else "less"
    title = f"Kernels overlap in {named(found.more)} and {less} in {named(found.less)}"
    return Words(" ".join(sentences), title)


@words.register
def _may_be_capture(_: records.MayBeCapture, dialect: Dialect) -> Words:
    return Words("Capturing may be the cause: compare runs that were recorded alike.")


@words.register
def _may_be_threads_taking_turns(_: records.MayBeThreadsTakingTurns, dialect: Dialect) -> Words:
    return Words("In so short a run, threads can also take turns by chance.")


@words.register
def _may_be_busy_machine(_: records.MayBeBusyMachine, dialect: Dialect) -> Words:
    return Words("The device and the submissions are the same, and a busy machine can cause this.")
