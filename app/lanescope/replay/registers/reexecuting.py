"""The re-executions of a dispatch's work-groups, kept for as long as they are being asked about."""

from lanescope.replay.registers.naming import Naming
from lanescope.sim.interpreter.reexecution.decoded import Decoded
from lanescope.sim.interpreter.reexecution.group import Reexecution
from lanescope.sim.interpreter.reexecution.history import GroupHistory
from lanescope.trace.derived import derived
from lanescope.trace.lanes import Dispatch


@derived()
def naming_of(dispatch: Dispatch) -> Naming:
    return Naming(Decoded(dispatch))


def history_of(dispatch: Dispatch, lane: int) -> GroupHistory:
    """That of the lane's work-group."""
    return _history(dispatch, int(lane) // dispatch.geometry.lanes_per_group)


@derived(keep=8)
def _history(dispatch: Dispatch, group: int) -> GroupHistory:
    return GroupHistory(Reexecution(naming_of(dispatch).decoded, group))
