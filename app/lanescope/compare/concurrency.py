"""Whether kernels that ran together on one side ran one by one on the other."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from lanescope.compare.model import Difference, Kind, Side
from lanescope.compare.naming import queue_orders
from lanescope.diagnose.finding import SERIALISATION_KINDS, Finding
from lanescope.diagnose.summary import command_devices, covered_ns, max_concurrency
from lanescope.replay.arrays import Ints
from lanescope.trace.joins import follow
from lanescope.trace.model import Source, Trace
from lanescope.trace.run import NO_TIME, CallKind, CommandKind

_OVERLAPPING = 1.2  # kernels running on average, while any is
_SERIAL = 1.03  # the edges of kernels overlap a little, and clocks are not exact
_LARGE_FALL = 1.5
_LONGEST_PREEMPTION_NS = 100_000_000
_USUAL_PREEMPTION_NS = 20_000_000  # for an import, whose unseen events may be what changed
_CONVINCING_RUNS = 3
_MOST_KERNELS = 2 / 3  # waits between batches of two follow half of them


@dataclass(eq=False)
class _Overlap:
    trace: Trace
    kernels: Ints
    mean: float  # kernels running on a device, while any is
    most: int

    @property
    def is_serial(self) -> bool:
        return self.mean <= _SERIAL


def concurrency_differences(
    a: Side, b: Side, runs_a: Sequence[Trace], runs_b: Sequence[Trace]
) -> Iterator[Difference]:
    """With several runs, the worst on one side must be better than the best on the other."""
    in_a, in_b = (sorted(map(_overlap, runs), key=lambda o: o.mean) for runs in (runs_a, runs_b))
    lost = _is_clearly_less(in_b[-1], in_a[0])
    if lost:
        (good, more), (bad, fewer) = ("A", in_a[0]), ("B", in_b[-1])
    elif _is_clearly_less(in_a[-1], in_b[0]):
        (good, more), (bad, fewer) = ("B", in_b[0]), ("A", in_a[-1])
    else:
        return

    how = "they run one after another" if fewer.is_serial else _spelled(fewer)
    sentences = [f"In {good}, {_spelled(more)}. In {bad}, {how}."]
    repeats = min(len(runs_a), len(runs_b))
    if repeats > 1:
        sentences.append(f"That holds in each of {repeats} runs.")
    causes = [f for f in (b if lost else a).findings if f.kind in SERIALISATION_KINDS]
    waits = _new_waits(*((b, a) if lost else (a, b)))
    doubt = "" if repeats >= _CONVINCING_RUNS else _doubt(more, fewer, waits)
    if cause := waits or (causes[0] if causes and not doubt else None):
        sentences.append(f"The cause there is {cause.kind}: {cause.message}")
    if doubt:
        sentences.append(doubt)
    less = "not" if fewer.is_serial else "less"
    called = {"A": _called("A", a, b), "B": _called("B", b, a)}
    yield Difference(
        Kind.CONCURRENCY,
        f"Kernels overlap in {called[good]} and {less} in {called[bad]}",
        " ".join(sentences),
        lost and not doubt,
        _kernels(a.trace),
        _kernels(b.trace),
    )


def _is_clearly_less(fewer: _Overlap, more: _Overlap) -> bool:
    fell = more.mean >= _LARGE_FALL * fewer.mean and more.most > fewer.most
    return more.mean >= _OVERLAPPING and len(fewer.kernels) > 1 and (fewer.is_serial or fell)


def _called(letter: str, side: Side, other: Side) -> str:
    return f"{letter} ({side.devices})" if side.devices not in ("", other.devices) else letter


def _spelled(overlap: _Overlap) -> str:
    return f"up to {overlap.most} kernels run at once, {overlap.mean:.1f} on average"


def _kernels(trace: Trace) -> Ints:
    return np.flatnonzero(trace.commands.timed() & (trace.commands.kind == CommandKind.KERNEL))


def _overlap(trace: Trace) -> _Overlap:
    kernels = _kernels(trace)
    start, end = trace.commands.start_ns[kernels], trace.commands.end_ns[kernels]
    device = command_devices(trace)[kernels]
    parts = [(start[device == index], end[device == index]) for index in np.unique(device)]
    busy = sum(covered_ns(*part) for part in parts)
    most = max((max_concurrency(*part) for part in parts), default=0)
    return _Overlap(trace, kernels, int((end - start).sum()) / busy if busy else 1, most)


def _new_waits(fewer: Side, more: Side) -> Finding | None:
    """The finding that the host waits after most kernels, if only the serial side has it."""
    if any(finding.kind == "host-sync" for finding in more.findings):
        return None
    least = _MOST_KERNELS * (len(_kernels(fewer.trace)) - 1)
    return next((f for f in fewer.findings if f.kind == "host-sync" and f.count > least), None)


def _doubt(more: _Overlap, fewer: _Overlap, waits: Finding | None) -> str:
    """Why one run of each does not settle it; empty if it does."""
    if fewer.trace.timing_disturbed and not more.trace.timing_disturbed:
        return "Capturing may be the cause: compare runs that were recorded alike."
    if _setting(more) != _setting(fewer):
        return ""
    if waits is not None:
        commands = fewer.trace.commands.take(fewer.kernels)
        threads = len(np.unique(follow(commands.call, fewer.trace.calls.thread)))
        each_ns = (commands.end_ns - commands.start_ns).sum() / threads
        if threads == 1 or each_ns > _USUAL_PREEMPTION_NS:
            return ""
        return "In so short a run, threads can also take turns by chance."
    # The operating system schedules a CPU device, and anywhere it may hold up the host.
    on_cpu = any(device.is_cpu for device in fewer.trace.devices)
    imported = fewer.trace.source == Source.IMPORTED
    preemption_ns = _USUAL_PREEMPTION_NS if imported else _LONGEST_PREEMPTION_NS
    chance_ns = preemption_ns if on_cpu else 0
    if (fewer.is_serial or not on_cpu) and _longest_hold_ns(fewer) > chance_ns:
        return ""
    return "The device and the submissions are the same, and a busy machine can cause this."


def _setting(overlap: _Overlap) -> object:
    """The devices, the queues, the events, and between which kernels the host waits."""
    trace, calls = overlap.trace, overlap.trace.calls
    waits = np.sort(calls.start_ns[np.isin(calls.kind, (CallKind.FINISH, CallKind.WAIT))])
    called = np.sort(follow(trace.commands.call[overlap.kernels], calls.start_ns, NO_TIME))
    one_thread = len(trace.threads) == 1
    return (
        [(device.name, device.driver, device.units) for device in trace.devices],
        Counter(queue_orders(trace)),
        len({(queue.engine_ordinal, queue.engine_index) for queue in trace.queues}),
        len(trace.waits),
        np.count_nonzero(np.diff(waits.searchsorted(called))) if one_thread else None,
    )


def _longest_hold_ns(overlap: _Overlap) -> int:
    """The longest that a kernel, already submitted, stood by while others ran."""
    commands = overlap.trace.commands.take(overlap.kernels)
    order = np.argsort(commands.start_ns, kind="stable")
    start, end = commands.start_ns[order], commands.end_ns[order]
    submitted = follow(commands.call[order], overlap.trace.calls.end_ns, NO_TIME)
    until = np.minimum(np.maximum.accumulate(end)[:-1], start[1:])
    return int((until - np.maximum(submitted[1:], start[0])).max(initial=0))
