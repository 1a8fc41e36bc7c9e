"""Spreads work-groups over the processors, where that leaves the result the same.

One core runs them in order. If that will take long, helpers run later stretches at the same time,
each on its own copy of the memory that may be written. Their outcomes are taken only if no stretch
used a byte that another wrote; otherwise the first core just goes on. So the clock decides only
how soon the result comes. Threads share just the buffers that `stores` finds no store to.
"""

import os
import time
from dataclasses import replace
from itertools import pairwise
from threading import Event

import numpy as np

from lanescope.sim import engine
from lanescope.sim.core.layout import Status
from lanescope.sim.core.running import Core
from lanescope.sim.core.stores import stored_numbers
from lanescope.sim.core.tables import outcome_of
from lanescope.sim.engine import Outcome, Work
from lanescope.trace.arrays import Bools
from lanescope.trace.lanes import FaultKind
from lanescope.trace.summary import MAX_PATCHES, Summary
from lanescope.trace.table import NONE

TRIAL_S = 0.02  # of running in order, from which the whole is foretold
LEAST_SHARE_S = 0.25
SHARE_S_PER_BYTE = 2e-8  # of the written buffers: some five times what a helper spends on them


class _NotNeeded(Exception):
    """Ends a helper early."""


def processors() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def summarised(work: Work) -> Outcome:
    with _screening(work) as core:
        stretches = _stretches(core)
        if len(stretches) > 1 and (outcome := _shared(core, stretches)):
            return outcome
        core.run()
        return outcome_of(core)


def _screening(work: Work) -> Core:
    return Core(work, screens=True, max_log_bytes=engine.MAX_PRINTED_BYTES)


def _stored_rows(core: Core) -> list[int]:
    program = core.work.program
    numbers = stored_numbers(program, core.encoded.store_bases)
    return [row for row in core.work.memory if program.numbers[row] in numbers]


def _stretches(core: Core) -> list[slice]:
    """Runs the first work-groups, and shares out the rest. The first stretch is the core's own."""
    total, done, began = len(core.work.groups), 0, time.thread_time()
    while not done or time.thread_time() - began < TRIAL_S:
        done = min(2 * done + 1, total)
        if core.run(done) is not Status.DONE or done == total:
            return []
    # Helpers would only take turns in numpy, and work-groups that have met will meet again. Async
    # copies are numbered through the whole dispatch.
    if core.calls.were_made or len(core.table("patches")) or core.encoded.has_async_copies:
        return []
    left_s = (time.thread_time() - began) * (total - done) / done
    stored_bytes = sum(len(core.work.memory[row].data) for row in _stored_rows(core))
    share_s = max(LEAST_SHARE_S, stored_bytes * SHARE_S_PER_BYTE)
    count = min(processors(), total - done, int(left_s / share_s))
    edges = np.linspace(done, total, count + 1, dtype=np.int64).tolist()
    return [slice(start, end) for start, end in pairwise(edges)]


def _shared(core: Core, stretches: list[slice]) -> Outcome | None:
    from concurrent.futures import ThreadPoolExecutor, wait

    from lanescope.sim.core.merging import merged

    work, rows, is_over = core.work, _stored_rows(core), Event()
    helpers = [_helpers_work(work, stretch, rows) for stretch in stretches[1:]]
    started = [0] * len(helpers)

    def help_with(index: int) -> Outcome | None:
        def pause() -> None:
            started[index] = helper.state.groups_started
            if is_over.is_set():
                raise _NotNeeded

        with _screening(helpers[index]) as helper:
            return outcome_of(helper) if helper.run(pause=pause) is Status.DONE else None

    def report() -> None:
        work.progress((core.state.groups_started + sum(started)) / len(work.groups))

    with ThreadPoolExecutor(len(helpers)) as pool:
        futures = [pool.submit(help_with, index) for index in range(len(helpers))]
        try:
            if core.run(stretches[0].stop, report) is not Status.DONE:
                return None
            while wait(futures, timeout=0.1).not_done:
                report()
        finally:
            is_over.set()
    # A helper that failed, even for want of memory, may have gone wrong only by running early.
    results = [None if each.exception() else each.result() for each in futures]
    outcomes = [outcome_of(core), *(each for each in results if each)]
    if None in results or not _meet_no_limit(work, outcomes) or not _are_apart(work, outcomes):
        return None
    for helper, outcome in zip(helpers, outcomes[1:], strict=True):
        _take_writes(work, helper, outcome.summary, rows)
    return merged(outcomes)


def _helpers_work(work: Work, stretch: slice, stored_rows: list[int]) -> Work:
    """The other buffers are shared, and so are left out of reach of a wild store."""
    memory, allocations = dict(work.memory), list(work.program.allocations)
    for row, buffer in work.memory.items():
        if row in stored_rows:
            defined = None if buffer.defined is None else buffer.defined.copy()
            memory[row] = replace(buffer, data=buffer.data.copy(), defined=defined)
        else:
            allocations[row] = replace(allocations[row], writable=False)
    program = replace(work.program, allocations=allocations)
    return replace(work, program=program, memory=memory, groups=work.groups[stretch])


def _meet_no_limit(work: Work, outcomes: list[Outcome]) -> bool:
    summaries = [each.summary for each in outcomes]
    if work.max_steps is None:
        fits = sum(int(each.groups.issued.sum()) for each in summaries) < engine.DISPATCH_ISSUED
    else:
        fits = sum(int(each.groups.steps.sum()) for each in summaries) <= work.max_steps
    return (
        fits
        and sum(len(each.printed) for each in outcomes) <= engine.MAX_PRINTED_BYTES
        and sum(len(each.patches) for each in summaries) <= MAX_PATCHES
        and all(each.unpatched_from == NONE for each in summaries)
        and all(f.kind is not FaultKind.ACCESS_VIOLATION for each in outcomes for f in each.faults)
    )


def _written(summary: Summary, row: int, size_bytes: int) -> Bools:
    ranges = summary.writers.of(row)
    starts = ranges.offset_bytes.astype(np.int64)
    edges = np.stack([starts, starts + ranges.size_bytes], 1).reshape(-1)
    return np.repeat(
        np.arange(len(edges) + 1) % 2 == 1, np.diff(edges, prepend=0, append=size_bytes)
    )


def _are_apart(work: Work, outcomes: list[Outcome]) -> bool:
    """Whether no stretch used a byte that another wrote."""
    summaries = [each.summary for each in outcomes]
    for row in {row for each in summaries for row in np.unique(each.writers.allocation).tolist()}:
        size = work.program.allocations[row].size_bytes
        all_written, all_used = np.zeros((2, -(-size // 8)), np.uint8)
        for each in summaries:
            written = np.packbits(_written(each, row, size), bitorder="little")
            used = written | each.read.get(row, 0)
            if (written & all_used).any() or (used & all_written).any():
                return False
            all_written |= written
            all_used |= used
    return True


def _take_writes(work: Work, helper: Work, summary: Summary, rows: list[int]) -> None:
    for row in rows:
        target, source = work.memory[row], helper.memory[row]
        written = _written(summary, row, len(target.data))
        np.copyto(target.data, source.data, where=written)
        if target.defined is not None:  # Then so is the helper's: it began as a copy.
            assert source.defined is not None
            np.copyto(target.defined, source.defined, where=written)
