"""Kernels that could have overlapped ran one by one. Each group of `KernelPairs` is a finding."""

from collections.abc import Iterator
from typing import Literal

import numpy as np

from lanescope.diagnose import thresholds
from lanescope.diagnose.finding import Finding, Severity
from lanescope.diagnose.queues.analysis import Analysis
from lanescope.diagnose.queues.callers import caller_of_waits
from lanescope.diagnose.queues.host import is_poll
from lanescope.diagnose.queues.pairs import pairs_of
from lanescope.diagnose.queues.serial import Serial, doubt_of_room
from lanescope.evidence import Caveat
from lanescope.evidence.queues import serialisation as evidence
from lanescope.trace.api_trace import CommandFlag
from lanescope.trace.arrays import distinct
from lanescope.trace.joins import follow


def find(analysis: Analysis) -> Iterator[Finding]:
    pairs = pairs_of(analysis)
    if not pairs.could_overlap.any():
        return
    for group, rule in (
        (pairs.by_host_wait, _host_sync),
        (pairs.by_in_order_queue, _in_order_queue),
        (pairs.by_event, _false_dependency),
        (pairs.by_shared_engine, _shared_engine),
        (pairs.by_host_scope, _host_scope_event),
        (pairs.by_driver, _driver_serialised),
    ):
        if group.any() and (serial := Serial(analysis, group)).matters:
            yield from rule(analysis, serial)


def _host_sync(analysis: Analysis, serial: Serial) -> Iterator[Finding]:
    first, calls = serial.earlier[0], distinct(analysis.order.known_by[serial.earlier])
    before, after = (
        follow(analysis.commands.call[kernels], analysis.trace.calls.thread)
        for kernels in (serial.earlier, serial.later)
    )
    queue = analysis.commands.queue[first]
    found = evidence.HostSync(
        kernels=serial.kernels,
        waits=len(serial.later),
        functions=analysis.commonest(analysis.trace.calls.name[calls]),
        synchronous_queue=bool(analysis.order.blocking[first])
        and analysis.trace.queues[queue].synchronous,
        one_queue=bool(serial.same_queue.all()),
        threads_take_turns=bool((before != after).mean() > 0.5),
        caller=caller_of_waits(analysis.trace, calls, serial.commands),
    )
    polled = is_poll(analysis.trace, calls).any()
    finding = _finding(analysis, serial, found, evidence.PollsUnseen() if polled else None)
    finding.calls = calls
    yield finding


def _in_order_queue(analysis: Analysis, serial: Serial) -> Iterator[Finding]:
    first = serial.later[0]
    ordered_by: Literal["list", "queue", "assumption"] = "assumption"
    if analysis.commands.flags[first] & CommandFlag.IN_ORDER_LIST:
        ordered_by = "list"
    elif analysis.trace.queues[analysis.commands.queue[first]].in_order:
        ordered_by = "queue"
    yield _finding(analysis, serial, evidence.InOrderQueue(serial.kernels, ordered_by))


def _false_dependency(analysis: Analysis, serial: Serial) -> Iterator[Finding]:
    by_barrier = bool(serial.same_queue[0]) and serial.later[0] not in analysis.events.after
    finding = _finding(analysis, serial, evidence.FalseDependency(serial.kernels, by_barrier))
    finding.blamed = serial.later
    yield finding


def _shared_engine(analysis: Analysis, serial: Serial) -> Iterator[Finding]:
    queue = analysis.trace.queues[analysis.commands.queue[serial.later[0]]]
    engines = int(serial.engine_count[0])
    found = evidence.SharedEngine(serial.kernels, queue.engine_ordinal, queue.engine_index, engines)
    yield _finding(analysis, serial, found, None if engines else evidence.EnginesUncounted())


def _host_scope_event(analysis: Analysis, serial: Serial) -> Iterator[Finding]:
    injected = _has_injected_host_scope(analysis, serial)
    others_overlapped = pairs_of(analysis).overlaps_without_host_scope
    doubt: Caveat | None = None
    if injected:
        doubt = evidence.MayBeTracer()
    elif not others_overlapped:
        doubt = evidence.MayBeDriver()
    found = evidence.HostScopeEvent(serial.kernels, injected, others_overlapped)
    yield _finding(analysis, serial, found, doubt)


def _driver_serialised(analysis: Analysis, serial: Serial) -> Iterator[Finding]:
    if analysis.trace.timing_disturbed:  # capturing puts kernels in order itself
        return
    on_cpu = analysis.device_of(serial.later[0]).is_cpu
    if on_cpu and analysis.duration_of(serial.earlier).sum() < thresholds.PREEMPTION_NS:
        return  # the driver's other threads may just not have been given a core
    one_queue, slow = bool(serial.same_queue.mean() >= 0.5), analysis.slow_enqueue[serial.later]
    if slow.mean() > 0.5:
        calls = analysis.commands.call[serial.later[slow]].astype(np.int64)
        functions = analysis.commonest(follow(calls, analysis.trace.calls.name))
        finding = _finding(
            analysis, serial, evidence.DriverSerialised(serial.kernels, one_queue, functions)
        )
        finding.calls = calls
        yield finding
        return
    doubt: Caveat | None = None
    if not analysis.trace.has_wait_lists:
        doubt = evidence.NoWaitLists()
    elif analysis.commands.has(CommandFlag.HOST_SCOPE_EVENT)[serial.commands].any():
        doubt = evidence.MayBeHostScope(_has_injected_host_scope(analysis, serial))
    yield _finding(
        analysis, serial, evidence.DriverSerialised(serial.kernels, one_queue, None), doubt
    )


def _has_injected_host_scope(analysis: Analysis, serial: Serial) -> bool:
    both = int(CommandFlag.INJECTED_EVENT | CommandFlag.HOST_SCOPE_EVENT)
    return bool((analysis.commands.flags[serial.commands] & both == both).any())


def _finding(
    analysis: Analysis, serial: Serial, found: evidence.Serialisation, doubt: Caveat | None = None
) -> Finding:
    doubts = (
        doubt_of_room(analysis, serial.earlier, serial.later),
        doubt,
        serial.doubt_of_independence,
    )
    finding = Finding(
        found,
        Severity.WARNING,
        [each for each in doubts if each is not None],
        analysis.dialect_of(serial.later[0]),
        commands=serial.commands,
        saving_ns=serial.stretches.saving_ns,
        count=len(serial.later),
        remedy=serial.stretches.remedy,
        kernel=analysis.only_kernel(serial.commands),
    )
    if found.kernels.one_engine:  # no layout of queues is known to help, so promise nothing
        finding.demote_to_note()
    return finding
