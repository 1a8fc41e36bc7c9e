"""Where playing halts."""

from collections.abc import Collection

from lanescope.replay.address import Address
from lanescope.replay.cursor import Breakpoint
from lanescope.replay.stepping import Stride, step_to
from lanescope.trace.model import Trace


def next_stop(
    trace: Trace,
    step: int,
    *,
    back: bool,
    subgroup: int | None,
    breakpoints: Collection[Breakpoint],
    watches: Collection[Address],
) -> int | None:
    """The nearest breakpoint, watched write or fault. The arguments are those of `step_to`."""
    stops: list[int | None] = [
        trace.steps.before(dispatch.command) + fault.step
        for dispatch in trace.dispatches
        for fault in dispatch.faults
    ]
    if breakpoints or watches:
        stops.append(
            step_to(
                trace,
                step,
                Stride.STOP,
                back=back,
                subgroup=subgroup,
                breakpoints=breakpoints,
                watches=watches,
            )
        )
    ahead = [stop for stop in stops if stop and (stop < step if back else stop > step)]
    return (max if back else min)(ahead, default=None)
