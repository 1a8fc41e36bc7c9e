"""What a subgroup did lately, for views that keep it in sight. Steps are the dispatch's own."""

from lanescope.replay.lanes import active_lanes
from lanescope.replay.values import Reading, across_lanes, values_at
from lanescope.trace.lanes import CodeKind, Dispatch
from lanescope.trace.table import search

_REACH = 64  # batches


def last_request_step(dispatch: Dispatch, step: int, subgroup: int) -> int:
    """The last step, up to `step`, at which a subgroup used memory; 0 if that is long ago."""
    batches, width = dispatch.batches, dispatch.geometry.width
    for batch in reversed(range(search(batches.step, step, after=True))[-_REACH:]):
        first = int(batches.first[batch])
        lanes = dispatch.accesses.lane[first : first + int(batches.count[batch])]
        if search(lanes, subgroup * width) < search(lanes, (subgroup + 1) * width):
            return int(batches.step[batch])
    return 0


def outcomes(dispatch: Dispatch, step: int, lanes: range) -> dict[int, Reading]:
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
    readings = across_lanes(dispatch, step, shown.holder, wanted)
    return {lane: each for lane, each in zip(wanted, readings, strict=True) if each is not None}
