"""The re-executions of a dispatch's work-groups, kept for as long as they are being asked about."""

from lanescope.replay.registers.naming import Naming
from lanescope.sim import simulator
from lanescope.sim.interpreter.reexecution.history import GroupHistory
from lanescope.trace.derived import derived
from lanescope.trace.lanes import Dispatch


@derived()
def naming_of(dispatch: Dispatch) -> Naming:
    return Naming(simulator.decoded(dispatch))


def history_of(dispatch: Dispatch, lane: int, step: int) -> GroupHistory:
    """That of the lane's work-group, around one of the dispatch's own steps."""
    return simulator.reexecute(dispatch, int(lane) // dispatch.geometry.lanes_per_group, step)
