"""What a subgroup did lately, for views that keep it in sight. Steps are the dispatch's own."""

from lanescope.replay.address import Region, region_of
from lanescope.replay.lanes import active_lanes, lane_states
from lanescope.replay.values import LaneValues, Value, across_lanes, values_at
from lanescope.sim.simulator import detail_at, window_at
from lanescope.trace.arrays import Bytes
from lanescope.trace.derived import derived
from lanescope.trace.lanes import BY_GROUP, LOCKSTEP, CodeKind, Dispatch
from lanescope.trace.model import Trace
from lanescope.trace.table import search

_REACH = 64  # batches


def unchanged_since(dispatch: Dispatch, step: int) -> int:
    """The first step at which every lane is sure to have been in the state that it is in now.

    Only in lockstep does a state last for a whole run: elsewhere a load may return within one.
    """
    if not step or dispatch.schedule not in (LOCKSTEP, BY_GROUP):
        return step
    detail = detail_at(dispatch, step)
    return int(detail.runs.steps_before[detail.run_at(step)]) + 1


def subgroup_lanes(dispatch: Dispatch, step: int, subgroup: int) -> Bytes:
    """A `LaneState` for each of its lanes."""
    return _subgroup_lanes(dispatch, unchanged_since(dispatch, step), subgroup)


@derived(keep=8)
def _subgroup_lanes(dispatch: Dispatch, step: int, subgroup: int) -> Bytes:
    states: Bytes = lane_states(dispatch, step, [subgroup])[0]
    return states


@derived(keep=4)
def lane_values(dispatch: Dispatch, step: int, lane: int) -> LaneValues:
    """As `values_at`, worked out once for all the views that show the lane in focus."""
    return values_at(dispatch, step, lane)


def last_request_step(dispatch: Dispatch, step: int, subgroup: int) -> int:
    """The last step, up to `step`, at which a subgroup used memory; 0 if that is long ago."""
    batches, width = dispatch.batches, dispatch.geometry.width
    for batch in reversed(range(search(batches.step, step, after=True))[-_REACH:]):
        first = int(batches.first[batch])
        lanes = dispatch.accesses.lane[first : first + int(batches.count[batch])]
        if search(lanes, subgroup * width) < search(lanes, (subgroup + 1) * width):
            return int(batches.step[batch])
    return 0


def outcomes(dispatch: Dispatch, step: int, lanes: range) -> dict[int, Value]:
    """What a step gave in those of these lanes that ran it: its result, or else what it stored
    or branched on.
    """
    ran = active_lanes(dispatch, step)
    wanted = ran[search(ran, lanes.start) : search(ran, lanes.stop)].tolist()
    if not wanted:
        return {}
    values, kind = values_at(dispatch, step, wanted[0]), dispatch.code.kind[dispatch.code_at(step)]
    shown = values.result
    if (
        shown is None
        and values.operands
        and kind in (CodeKind.COMPUTE, CodeKind.STORE, CodeKind.BRANCH)
    ):
        shown = values.operands[-1]
    if shown is None:
        return {}
    found = across_lanes(dispatch, step, shown.variable, wanted)
    return {lane: each for lane, each in zip(wanted, found, strict=True) if each is not None}


def is_untouched(trace: Trace, region: Region, one_step: int, other_step: int) -> bool:
    """True only if nothing used a region between two trace-wide steps. False may mean unsure."""
    (command, first), (last_command, last) = map(trace.steps.locate, sorted((one_step, other_step)))
    dispatch = trace.dispatch_of(command)
    if dispatch is None or command != last_command or last >= dispatch.step_count:
        return one_step == other_step
    if dispatch.summary and window_at(dispatch, first) != window_at(dispatch, last):
        return False
    batches = detail_at(dispatch, last).batches
    rows = slice(*(search(batches.step, step, after=True) for step in (first, last)))
    used = set(batches.allocation[rows][: _REACH + 1].tolist())
    alike = (region_of(dispatch, allocation, region.group) == region for allocation in used)
    return rows.stop - rows.start <= _REACH and not any(alike)
