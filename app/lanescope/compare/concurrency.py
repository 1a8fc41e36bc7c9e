"""Whether kernels that ran together on one side ran one by one on the other."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from lanescope.compare.commands import queue_orders
from lanescope.compare.findings import cited
from lanescope.compare.model import Difference, Kind, Side
from lanescope.diagnose.finding import SERIALISATION_KINDS, Finding
from lanescope.diagnose.summary import command_devices, covered_ns, max_concurrency
from lanescope.evidence import Caveat
from lanescope.evidence.differences.timing import (
    Concurrency,
    MayBeBusyMachine,
    MayBeCapture,
    MayBeThreadsTakingTurns,
    OtherConcurrency,
)
from lanescope.trace.api_trace import NO_TIME, CallKind, CommandKind
from lanescope.trace.arrays import Ints
from lanescope.trace.joins import follow
from lanescope.trace.model import Source, Trace

_OVERLAPPING = 1.2  # kernels running on average, while any is
_SERIAL = 1.03  # the edges of kernels overlap a little, and clocks are not exact
_LARGE_FALL = 1.5
_LONGEST_PREEMPTION_NS = 100_000_000
_USUAL_PREEMPTION_NS = 20_000_000  # for an imported trace: it hides its events, which may differ
_CONVINCING_RUNS = 3
_MOST_KERNELS = 2 / 3  # above a half, which is what waiting after every second kernel gives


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
        letters, better, worse, more, fewer = "AB", a, b, in_a[0], in_b[-1]
    elif _is_clearly_less(in_a[-1], in_b[0]):
        letters, better, worse, more, fewer = "BA", b, a, in_b[0], in_a[-1]
    else:
        return

    runs = min(len(runs_a), len(runs_b))
    cause = _new_waits(worse, better)
    doubt = None if runs >= _CONVINCING_RUNS else _doubt(more, fewer, cause)
    if not (cause or doubt):
        cause = next((f for f in worse.findings if f.kind in SERIALISATION_KINDS), None)
    evidence = OtherConcurrency(
        _concurrency(letters[0], more, better, worse),
        _concurrency(letters[1], fewer, worse, better),
        runs,
        cited(cause) if cause else None,
    )
    commands, doubts = (_kernels(a.trace), _kernels(b.trace)), [doubt] if doubt else []
    yield Difference(Kind.CONCURRENCY, evidence, lost and not doubt, *commands, caveats=doubts)


def _is_clearly_less(fewer: _Overlap, more: _Overlap) -> bool:
    fell = more.mean >= _LARGE_FALL * fewer.mean and more.most > fewer.most
    return more.mean >= _OVERLAPPING and len(fewer.kernels) > 1 and (fewer.is_serial or fell)


def _concurrency(letter: str, overlap: _Overlap, side: Side, other: Side) -> Concurrency:
    devices = "" if side.devices == other.devices else side.devices
    return Concurrency(letter, devices, overlap.mean, overlap.most, overlap.is_serial)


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


def _doubt(more: _Overlap, fewer: _Overlap, waits: Finding | None) -> Caveat | None:
    """Why one run of each does not prove it; None if it does."""
    if fewer.trace.timing_disturbed and not more.trace.timing_disturbed:
        return MayBeCapture()
    if _setting(more) != _setting(fewer):
        return None
    if waits is not None:
        commands = fewer.trace.commands.take(fewer.kernels)
        threads = len(np.unique(follow(commands.call, fewer.trace.calls.thread)))
        each_ns = (commands.end_ns - commands.start_ns).sum() / threads
        if threads == 1 or each_ns > _USUAL_PREEMPTION_NS:
            return None
        return MayBeThreadsTakingTurns()
    # The operating system schedules a CPU device, and anywhere it may hold up the host.
    on_cpu = any(device.is_cpu for device in fewer.trace.devices)
    imported = fewer.trace.source == Source.IMPORTED
    preemption_ns = _USUAL_PREEMPTION_NS if imported else _LONGEST_PREEMPTION_NS
    chance_ns = preemption_ns if on_cpu else 0
    if (fewer.is_serial or not on_cpu) and _longest_hold_ns(fewer) > chance_ns:
        return None
    return MayBeBusyMachine()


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
