"""Runs a summary's work-groups again, for their full tables."""

from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from dataclasses import replace

import numpy as np

from lanescope.sim.engine import Checkpoint, Watch, Work
from lanescope.sim.engines import chosen_engine
from lanescope.sim.job import DEFAULT_MAX_BYTES, Buffer, sparing_copy
from lanescope.sim.preparing import program_of
from lanescope.sim.simulator import does_not_fit
from lanescope.sim.splicing import joined, shifted
from lanescope.trace.arrays import Ints
from lanescope.trace.derived import derived
from lanescope.trace.errors import InputError
from lanescope.trace.lanes import Accesses, Batches, Dispatch, Masks, Runs, Space
from lanescope.trace.progress import tell_watcher
from lanescope.trace.summary import Counters, Summary
from lanescope.trace.table import NONE, search, spans
from lanescope.wording.units import size

_MOST_BYTES = 4 * DEFAULT_MAX_BYTES  # with runs and masks, which `lockstep` shares among groups


def of_windows(dispatch: Dispatch, windows: Sequence[range], *, accesses: bool) -> Dispatch:
    """Each has steps of one work-group, and they rise."""
    summary, parts = _summary(dispatch), []
    groups = [summary.group_at(each.start) for each in windows]
    for steps, (before, work) in zip(
        windows, _stretches(dispatch, groups, apart=True), strict=True
    ):
        part = _recorded(work, range(steps.start - before, steps.stop - before))
        if not accesses:
            part = part.changed(
                batches=Batches(), accesses=Accesses(), values=np.empty(0, np.uint8)
            )
        parts.append(shifted(part, before))
    steps = range(windows[0].start, windows[-1].stop) if windows else range(0)
    return _finished(dispatch, parts, np.array(groups, np.int64), steps)


def of_groups(dispatch: Dispatch, groups: Sequence[int]) -> Dispatch:
    return _each(
        dispatch, groups, lambda work: _recorded(work, range(1, (work.max_steps or 0) + 1))
    )


def _recorded(work: Work, steps: range) -> Dispatch:
    part = chosen_engine().record(work, steps)
    if part.step_count < steps[-1]:
        raise does_not_fit(part)
    return part


def of_everything(dispatch: Dispatch) -> Dispatch:
    if not fits_whole(dispatch):
        raise InputError(
            f"the full tables of {dispatch.kernel} would take about {size(sum(_bytes(dispatch)))}. "
            "Read its summary, or one work-group's tables with "
            "lanescope.sim.simulator.detail_at(dispatch, step); or simulate it with --max-bytes"
        )
    return of_groups(dispatch, _summary(dispatch).groups.group.tolist())


def fits_whole(dispatch: Dispatch) -> bool:
    """It does if `lockstep` could record it within the default size budget."""
    accesses, steps = _bytes(dispatch)
    return accesses <= DEFAULT_MAX_BYTES and accesses + steps <= _MOST_BYTES


def watched(dispatch: Dispatch, watches: Sequence[Watch], groups: Sequence[int] | None) -> Dispatch:
    chosen = _summary(dispatch).groups.group.tolist() if groups is None else groups
    return _each(dispatch, chosen, lambda work: chosen_engine().watch(work, watches))


@derived(keep=2)
def contents_after(dispatch: Dispatch, step: int, alone: bool) -> dict[int, Buffer]:
    summary = _summary(dispatch)
    if alone:
        ((before, work),) = _stretches(dispatch, [summary.group_at(step)])
        work.max_steps = step - before
    else:
        known, memory = _latest_memory(dispatch).get("between groups", (0, None))
        if memory is None or known >= step:
            known, memory = 0, _initial_memory(dispatch)
        rows = slice(search(summary.steps_before, known), search(summary.steps_before, step))
        groups = summary.groups.group[rows].astype(np.int64)
        work = _work(dispatch, deepcopy(memory) if known else memory, groups, step - known)
    if work.max_steps:
        chosen_engine().watch(work, [])
    if not alone and step in summary.steps_before:  # The next work-group is often asked for next.
        _latest_memory(dispatch)["between groups"] = step, work.memory
    return {row: work.memory[row] for row in summary.final}


@derived()
def _latest_memory(dispatch: Dispatch) -> dict[str, tuple[int, dict[int, Buffer]]]:
    return {}


def counted_from(dispatch: Dispatch, first_group: int, last_step: int) -> Counters:
    summary = _summary(dispatch)
    rows = slice(summary.row_of(first_group), search(summary.steps_before, last_step))
    ((before, work),) = _stretches(dispatch, summary.groups.group[rows].tolist())
    work.max_steps = last_step - before
    counters = chosen_engine().summarise(work).summary.counters
    return counters.replace(first_step=counters.first_step + before * (counters.first_step > 0))


def checkpoint_before(dispatch: Dispatch, step: int) -> Checkpoint:
    """Without a summary, the dispatch must have run just one work-group."""
    if dispatch.summary:
        ((before, work),) = _stretches(dispatch, [dispatch.summary.group_at(step)])
    else:
        group = dispatch.residency.group.astype(np.int64)
        before, work = 0, _work(dispatch, _initial_memory(dispatch), group, dispatch.step_count)
    work = replace(work, program=program_of(dispatch, keep_all=True))
    found = chosen_engine().checkpoint(work, step - before)
    found.steps_before += before
    for visits in found.visits.values():
        visits[visits != NONE] += before
    return found


def _summary(dispatch: Dispatch) -> Summary:
    assert dispatch.summary is not None
    return dispatch.summary


def _bytes(dispatch: Dispatch) -> tuple[int, int]:
    """About what the full tables take: for the accesses, and for the rest."""
    summary = _summary(dispatch)
    sites, counters = summary.sites, summary.counters
    firsts = [each.code for each in program_of(dispatch).segments if each.length]
    accesses = int(sites.accesses.sum()) * Accesses.row_bytes() + int(sites.size_bytes.sum())
    rest = int(counters.runs[firsts].sum()) * Runs.row_bytes()
    rest += int(counters.issued[firsts][counters.idle[firsts] > 0].sum()) * Masks.row_bytes()
    return accesses, rest + int(counters.runs[sites.code].sum()) * Batches.row_bytes()


def _each(dispatch: Dispatch, groups: Sequence[int], run: Callable[[Work], Dispatch]) -> Dispatch:
    summary = _summary(dispatch)
    ran = np.intersect1d(summary.groups.group, groups).astype(np.int64)
    parts = [
        shifted(run(work), before)
        for before, work in _stretches(dispatch, ran.tolist())
        if work.max_steps
    ]
    first, last = (summary.steps_of(int(ran[n])) if len(ran) else range(1, 1) for n in (0, -1))
    return _finished(dispatch, parts, ran, range(first.start, last.stop))


def _stretches(
    dispatch: Dispatch, groups: Sequence[int], *, apart: bool = False
) -> Iterator[tuple[int, Work]]:
    """The work for each stretch of consecutive work-groups, and the steps before it.

    They share their memory, so run each before taking the next, and to its end unless `apart`.
    """
    summary, memory = _summary(dispatch), _initial_memory(dispatch)
    ran, before = summary.groups.group.astype(np.int64), summary.steps_before
    rows = ran.searchsorted(groups)
    cuts = np.flatnonzero(apart | (np.diff(rows) != 1)) + 1
    exact_at = 0  # The memory is as this row of the work-groups found it.
    for stretch in np.split(rows, cuts) if len(rows) else ():
        first, end = int(stretch[0]), int(stretch[-1]) + 1
        if summary.unpatched_from != NONE and ran[end - 1] >= summary.unpatched_from:
            if exact_at == NONE:
                memory, exact_at = _initial_memory(dispatch), 0
            if steps := int(before[first] - before[exact_at]):
                earlier = _work(dispatch, memory, ran[exact_at:first], steps)
                chosen_engine().watch(earlier, [])
            exact_at = NONE if apart else end
        else:
            _patch(summary, memory, int(ran[first]), int(ran[end - 1]))
            exact_at = NONE
        steps = int(before[end] - before[first])
        yield int(before[first]), _work(dispatch, memory, ran[first:end], steps)


def _patch(summary: Summary, memory: dict[int, Buffer], first: int, last: int) -> None:
    """Puts in what the work-groups from `first` to `last` read of those before them."""
    column = summary.patches.group
    patches = summary.patches.take(slice(search(column, first), search(column, last, after=True)))
    patches = patches.take(patches.writer < first)
    for row in set(patches.allocation.tolist()):
        own, buffer = patches.take(patches.allocation == row), memory[row]
        sizes = own.size_bytes.astype(np.int64)
        places = spans(own.offset_bytes, sizes)
        buffer.data[places] = own.value.view(np.uint8)[spans(np.arange(len(own)) * 8, sizes)]
        if buffer.defined is not None:
            buffer.defined[places] = True


def _initial_memory(dispatch: Dispatch) -> dict[int, Buffer]:
    """What was only read, with all its bytes defined, needs no copy."""
    summary = None if dispatch.faults else dispatch.summary
    return {
        row: Buffer(
            each.name,
            sparing_copy(each.initial),
            None if each.defined is None else sparing_copy(each.defined),
        )
        for row, each in enumerate(dispatch.allocations)
        if each.space in (Space.GLOBAL, Space.CONSTANT) and each.initial is not None
        if not summary
        or row in summary.final
        or row in summary.patches.allocation
        or each.defined is not None
    }


def _work(dispatch: Dispatch, memory: dict[int, Buffer], groups: Ints, steps: int) -> Work:
    described = dispatch.changed(summary=None, faults=[])
    return Work(program_of(dispatch), described, memory, groups, steps, progress=tell_watcher)


def _finished(dispatch: Dispatch, parts: list[Dispatch], groups: Ints, steps: range) -> Dispatch:
    """The dispatch's ticks are spread evenly over its steps."""
    detail = joined(dispatch.changed(summary=None), parts)
    runs, each = detail.runs, dispatch.ticks / max(dispatch.step_count, 1)
    ready = np.minimum((runs.steps_before + runs.length) * each, dispatch.ticks)
    detail.runs = runs.replace(tick=runs.steps_before * each, ready_tick=ready)
    detail.residency = dispatch.residency.take(dispatch.residency.group.searchsorted(groups))
    # An engine also reports loads of unwritten bytes that turned out to be harmless.
    judged = {(each.kind, each.code) for each in dispatch.faults}
    detail.faults = [each for each in detail.faults if (each.kind, each.code) in judged]
    detail.window = (steps.start, steps.stop - 1)
    return detail
