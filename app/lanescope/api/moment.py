"""A trace just after one step. Every step here is counted through the whole trace."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from lanescope.api.traces import AnyPath, opened
from lanescope.replay.aside import is_aside, lanes_of, trace_step, why_no_lanes
from lanescope.replay.history import History, history
from lanescope.replay.lanes import LaneState, lane_states, subgroup_count
from lanescope.replay.memory import Memory, memory_at
from lanescope.replay.regions import find_element, find_layout
from lanescope.replay.stepping import Stride, step_to
from lanescope.trace.errors import InputError, did_you_mean
from lanescope.trace.lanes import Dispatch
from lanescope.trace.model import Trace
from lanescope.trace.table import NONE

if TYPE_CHECKING:
    from lanescope.replay.registers.nodes import Origin
    from lanescope.replay.values import LaneValues

_STRIDES = ("instruction", "line", "over", "out", "barrier", "divergence")


@dataclass(frozen=True, repr=False)
class Moment:
    """An element is written as on the command line: `out[7]`, or `particles[3].mass`.

    `group` says whose local memory is meant, and `dtype` reads the memory as another type.
    """

    trace: Trace
    step: int

    def __post_init__(self) -> None:
        self.trace.steps.check(self.step)

    def __repr__(self) -> str:
        name = "" if self.command == NONE else f", in {self.trace.command_name(self.command)}"
        return f"<Moment: step {self.step:,} of {self.trace.steps.count:,}{name}>"

    @property
    def command(self) -> int:
        return self.trace.steps.locate(self.step)[0]

    @property
    def dispatch(self) -> Dispatch:
        """That of `command`. Raises `InputError` if it has no lanes.

        A kernel that was captured and not replayed is simulated, and this moment is its end.
        """
        return self._within_dispatch()[0]

    def next(self, stride: str = "instruction", subgroup: int | None = None) -> "Moment | None":
        """The next instruction, line, barrier or divergence, or None if there is none."""
        return self._stride(stride, subgroup, back=False)

    def previous(self, stride: str = "instruction", subgroup: int | None = None) -> "Moment | None":
        return self._stride(stride, subgroup, back=True)

    def lanes(self, subgroup: int = 0) -> list[LaneState]:
        dispatch, own_step = self._within_dispatch()
        if not 0 <= subgroup < (count := subgroup_count(dispatch)):
            raise InputError(f"{dispatch.kernel} has subgroups 0 to {count - 1}, not {subgroup}")
        return [LaneState(state) for state in lane_states(dispatch, own_step, [subgroup])[0]]

    def values(self, item: int | Sequence[int] | None = None) -> "LaneValues":
        """The line and variables of a work-item, by its global id; by default the first."""
        from lanescope.replay.values import values_at  # which imports the simulator

        dispatch, own_step = self._within_dispatch()
        found = values_at(dispatch, own_step, _lane_of(dispatch, item))
        return replace(found, step=found.step and trace_step(self.trace, dispatch, found.step))

    def memory(self, name: str, *, group: int = 0, dtype: str | None = None) -> Memory:
        region = find_layout(self.trace, name, group, self.step).region
        return memory_at(self.trace, region, self.step, dtype=dtype)

    def who(self, element: str, *, group: int = 0, dtype: str | None = None) -> History:
        """Every write to an element so far, oldest first."""
        address = find_element(self.trace, element, group, dtype, self.step).address
        return history(self.trace, address, self.step, simulate=True)

    def origin(self, element: str, *, group: int = 0, dtype: str | None = None) -> "Origin":
        """Where an element's value came from. Each of its `sources` opens in turn."""
        from lanescope.replay.origin import origin_of_element  # which imports the simulator

        found = find_element(self.trace, element, group, dtype, self.step)
        return origin_of_element(self.trace, found, self.step)

    def _stride(self, stride: str, subgroup: int | None, back: bool) -> "Moment | None":
        if stride not in _STRIDES:
            raise InputError(f"there is no stride {stride!r}{did_you_mean(stride, _STRIDES)}")
        step = step_to(self.trace, self.step, Stride(stride), back=back, subgroup=subgroup)
        return None if step is None else Moment(self.trace, step)

    def _within_dispatch(self) -> tuple[Dispatch, int]:
        trace = self.trace
        if not trace.dispatches and not trace.captures:
            raise InputError(
                "this trace has no lanes; `lanescope sim` and `lanescope replay` give them"
            )
        command, own_step = trace.steps.locate(self.step)
        if (dispatch := lanes_of(trace, command)) is None:
            name = trace.command_name(command) if command != NONE else "nothing"
            why = f": {why}" if (why := why_no_lanes(trace, command)) else ""
            raise InputError(
                f"step {self.step} is {name} (command {command}), which has no lanes{why}"
            )
        return dispatch, dispatch.step_count if own_step and is_aside(trace, dispatch) else own_step


def at(trace: Trace | AnyPath, step: int | None = None) -> Moment:
    """The state just after a step. Step 0 is the start; by default it is the end."""
    trace = opened(trace)
    return Moment(trace, trace.steps.count if step is None else int(step))


def _lane_of(dispatch: Dispatch, item: int | Sequence[int] | None) -> int:
    geometry = dispatch.geometry
    given = geometry.offset if item is None else item if isinstance(item, Sequence) else [item]
    x, y, z, *_ = *given, 0, 0
    if len(given) > 3 or (lane := geometry.lane_of((x, y, z))) is None:
        last = tuple(a + n - 1 for a, n in zip(geometry.offset, geometry.global_size, strict=True))
        raise InputError(
            f"{dispatch.kernel} has work-items {geometry.offset} to {last}, not {item}"
        )
    return lane
