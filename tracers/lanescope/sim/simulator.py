"""All that the app may ask of the simulator.

A dispatch with a `summary` has no full tables. Its *details* have: each is a `Dispatch` for some
of its steps, numbered as in the whole. They are made by running work-groups again, and the latest
are kept with the dispatch. The engines are imported only when something has to run.
"""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from lanescope.sim.keeping import kept
from lanescope.trace.derived import derived
from lanescope.trace.errors import InputError
from lanescope.trace.lanes import Allocation, Dispatch
from lanescope.trace.progress import Progress, ignore_progress
from lanescope.trace.record import is_write
from lanescope.trace.summary import Counters
from lanescope.trace.table import spans

if TYPE_CHECKING:
    from lanescope.evidence.kernel_faults import Bytes
    from lanescope.sim.engine import Checkpoint
    from lanescope.sim.interpreter.reexecution.decoded import Decoded
    from lanescope.sim.interpreter.reexecution.history import GroupHistory
    from lanescope.sim.interpreter.reexecution.resuming import Standing
    from lanescope.sim.job import Buffer, Job
    from lanescope.spirv.module import Module

_LONG_RUNS = 10_000
WINDOW_ACCESSES = 4_000_000
WINDOW_STEPS = 1_000_000
"""A work-group with more of either is cut into windows of equal steps."""


def run(job: "Job", progress: Progress = ignore_progress) -> Dispatch:
    """It changes the job's buffers. The dispatch's `command` is 0, for the caller to set."""
    from lanescope.sim.tiers import run_job

    return run_job(job, progress)


def why_no_core() -> str | None:
    """Why the compiled core cannot be used; None if it can. It is compiled if need be."""
    from lanescope.sim import engines

    return engines.why_no_core()


def windows_of(dispatch: Dispatch, group: int) -> range:
    """The first step of each of a work-group's windows. Most work-groups have one."""
    summary = dispatch.summary
    assert summary is not None
    if not (steps := summary.steps_of(group)):
        return steps
    accesses = int(summary.groups.accesses[summary.row_of(group)])
    count = max(-(-accesses // WINDOW_ACCESSES), -(-len(steps) // WINDOW_STEPS))
    return steps[:: -(-len(steps) // count)]


def detail_at(dispatch: Dispatch, step: int) -> Dispatch:
    """The work-group that has a step, or of a long one, that window. See `Dispatch.window`.

    A dispatch without a summary, or without steps, is its own detail.
    """
    if dispatch.summary is None or not dispatch.step_count:
        return dispatch
    return _window(dispatch, window_at(dispatch, step))


def window_at(dispatch: Dispatch, step: int) -> range:
    assert dispatch.summary is not None
    step = min(max(step, 1), dispatch.step_count)
    windows = windows_of(dispatch, dispatch.summary.group_at(step))
    first = windows[(step - windows.start) // windows.step]
    return range(first, min(first + windows.step, windows.stop))


def detail_so_far(dispatch: Dispatch, group: int, step: int) -> Dispatch:
    """The detail that has a work-group's latest step. Before its first, one with no steps."""
    if dispatch.summary is None:
        return dispatch
    steps = dispatch.summary.steps_of(group)
    if not steps or step < steps.start:
        return _no_detail(dispatch)
    return detail_at(dispatch, min(step, steps[-1]))


@derived()
def _no_detail(dispatch: Dispatch) -> Dispatch:
    return dispatch.changed(summary=None, faults=[])


def _window(dispatch: Dispatch, steps: range) -> Dispatch:
    from lanescope.sim.details import of_windows

    return kept(dispatch, steps, lambda: of_windows(dispatch, [steps], accesses=True))


def detail_of_step(dispatch: Dispatch, step: int) -> Dispatch:
    """Only the run that has a step."""
    from lanescope.sim.details import of_windows

    return of_windows(dispatch, [range(step, step + 1)], accesses=True)


def masks_at(dispatch: Dispatch, steps: Sequence[int]) -> Dispatch:
    """What `detail_at` gives for steps of different work-groups: in one, and with no accesses."""
    from lanescope.sim.details import of_windows

    windows = {window_at(dispatch, step) for step in steps}
    return of_windows(dispatch, sorted(windows, key=lambda each: each.start), accesses=False)


def masks_in(dispatch: Dispatch, steps: range) -> Dispatch:
    """Any steps of one work-group, with no accesses."""
    from lanescope.sim.details import of_windows

    return of_windows(dispatch, [steps], accesses=False)


def detail_of(dispatch: Dispatch, groups: Sequence[int]) -> Dispatch:
    """Some work-groups in one detail: whole, however long."""
    from lanescope.sim.details import of_groups

    return of_groups(dispatch, groups)


def full_record(dispatch: Dispatch) -> Dispatch:
    """The detail of every work-group. Raises InputError if that would be too large."""
    from lanescope.sim.details import of_everything

    return of_everything(dispatch)


def watch(
    dispatch: Dispatch,
    places: Sequence[tuple[int, int, int]],
    groups: Sequence[int] | None = None,
    *,
    reads: bool = False,
) -> Dispatch:
    """A detail with no runs or masks, and only the writes to some bytes; with `reads`, all accesses
    to them, and the barriers. A place is an allocation, and its first and end offsets.

    It runs every work-group, unless some are given. `Summary.writers` tells where one will do.
    """
    from lanescope.sim.details import watched
    from lanescope.sim.engine import Watch

    return watched(dispatch, [Watch(*place, reads) for place in places], groups)


class LastWrite(NamedTuple):
    step: int
    code: int
    lane: int


def last_write(dispatch: Dispatch, allocation: int, start: int, end: int) -> LastWrite | None:
    """To any of some bytes of global memory, in a dispatch of either tier."""
    if dispatch.summary:
        if not len(writers := dispatch.summary.writers.of(allocation, start, end)):
            return None
        dispatch = watch(dispatch, [(allocation, start, end)], [int(writers.group.max())])
    batches = dispatch.batches
    batches = batches.take((batches.allocation == allocation) & is_write(batches.kind))
    rows, batch = spans(batches.first, batches.count), np.arange(len(batches)).repeat(batches.count)
    offset = dispatch.accesses.offset[rows].astype(np.int64)
    if not len(
        hits := np.flatnonzero((offset < end) & (start < offset + batches.size_bytes[batch]))
    ):
        return None
    last, lane = batch[hits[-1]], dispatch.accesses.lane[rows[hits[-1]]]
    return LastWrite(int(batches.step[last]), int(batches.code[last]), int(lane))


def memory_after(dispatch: Dispatch, step: int, *, alone: bool = False) -> dict[int, "Buffer"]:
    """The allocations of global memory that the dispatch writes, just after a step.

    It runs all the steps so far. `Summary.writers` tells where the initial or final bytes will do.
    With `alone` it runs only the step's work-group: that is right where no other wrote.
    """
    from lanescope.sim.details import contents_after

    return contents_after(dispatch, step, alone)


def counters_in(dispatch: Dispatch, first_group: int, last_step: int) -> Counters:
    """What ran from the start of a work-group, up to and including a step."""
    from lanescope.sim.details import counted_from

    return counted_from(dispatch, first_group, last_step)


@derived(keep=2)
def checkpoint(dispatch: Dispatch, step: int) -> "Checkpoint":
    """A work-group just before the run that has a step, with the registers of `decoded`."""
    from lanescope.sim.details import checkpoint_before

    return checkpoint_before(dispatch, step)


def module_of(dispatch: Dispatch) -> "Module":
    """Read again from the trace's copy."""
    from lanescope.sim import preparing

    return preparing.module_of(dispatch)


@derived()
def decoded(dispatch: Dispatch) -> "Decoded":
    """The program with nothing optimised away, which re-execution follows."""
    from lanescope.sim.interpreter.reexecution.decoded import Decoded

    return Decoded(dispatch)


def unused_loads(dispatch: Dispatch) -> list[int]:
    """Rows of code that read to no purpose, as `v[i].x = 1` loads `v[i]`."""
    from lanescope.sim.preparing import program_of

    ops = [op for segment in program_of(dispatch).segments for op in segment.ops]
    return [op.code for op in ops if op.outputs and op.unused.issuperset(op.outputs)]


def bytes_at(allocation: Allocation, offset_bytes: int, size_bytes: int) -> "Bytes":
    """As a fault names them."""
    from lanescope.sim.interpreter import memory

    return memory.bytes_at(allocation, offset_bytes, size_bytes)


def standing_before(dispatch: Dispatch, detail: Dispatch) -> "Standing | None":
    """How the lanes stand as one of `detail_at`'s details opens; None at a work-group's start."""
    from_step = detail.residency.from_step
    is_later = dispatch.summary and len(detail.runs) and detail.runs.steps_before[0] > from_step[0]
    return _standing(detail, dispatch) if is_later else None


@derived()
def _standing(detail: Dispatch, dispatch: Dispatch) -> "Standing":
    from lanescope.sim.interpreter.reexecution.resuming import standing_at

    start = checkpoint(dispatch, int(detail.runs.steps_before[0]) + 1)
    return standing_at(decoded(dispatch), start, int(detail.residency.group[0]))


def reexecute(dispatch: Dispatch, group: int, step: int) -> "GroupHistory":
    """Runs a work-group along its steps around this one, for the values of its registers."""
    return _history(detail_so_far(dispatch, group, step), dispatch, group)


@derived(keep=8)
def _history(record: Dispatch, dispatch: Dispatch, group: int) -> "GroupHistory":
    from lanescope.sim.interpreter.reexecution.group import Reexecution
    from lanescope.sim.interpreter.reexecution.history import GroupHistory

    leap = partial(checkpoint, dispatch) if dispatch.summary or _is_long_alone(dispatch) else None
    reexecution = Reexecution(decoded(dispatch), record, group, leap)
    return GroupHistory(reexecution, partial(reexecute, dispatch, group))


def _is_long_alone(dispatch: Dispatch) -> bool:
    """Whether a full record is of a lone work-item, which the core runs far faster than numpy."""
    from lanescope.sim.engines import is_compiled

    return dispatch.geometry.item_count == 1 and len(dispatch.runs) > _LONG_RUNS and is_compiled()


def does_not_fit(dispatch: Dispatch) -> InputError:
    """For a summary that running its work-groups again does not bear out."""
    return InputError(
        f"the trace's steps do not fit its copy of {dispatch.kernel}; simulate it again to see them"
    )
