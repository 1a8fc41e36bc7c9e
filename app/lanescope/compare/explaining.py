"""Names the work-item and the line behind a differing element, and gives the causes."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import zip_longest
from typing import Any

import numpy as np

from lanescope.compare.commands import shape_of
from lanescope.compare.contents import simulated
from lanescope.compare.findings import cited
from lanescope.compare.launches import Launch
from lanescope.compare.output_model import BufferDifference, FirstDifference, Lanes, Writer
from lanescope.diagnose.finding import Finding
from lanescope.evidence import Evidence, verdicts
from lanescope.evidence.differences import causes
from lanescope.sim import simulator
from lanescope.sim.captured.reasons import LEFT_OPEN, ranked_reasons
from lanescope.trace.table import NONE

_ROUNDING = 1e-3  # a relative difference that another order of sums can give
_SLIGHT = 0.01  # an effect below this share of the difference does not account for it


def writer_of(lanes: Lanes, buffer: BufferDifference, index: int) -> Writer | None:
    """None if no simulated work-item wrote the element."""
    dispatch = lanes.dispatch
    allocation, element = buffer.place_in(dispatch, index)
    if not (write := simulator.last_write(dispatch, allocation, element.start, element.stop)):
        return None
    lane, code = write.lane, write.code
    file, line = dispatch.code.file[code], int(dispatch.code.line[code])
    name, text = None, dispatch.listing
    if file != NONE and line:
        name, text = dispatch.sources[file].name, dispatch.sources[file].text
    else:
        line = int(dispatch.code.listing_line[code])
    step = lanes.trace.steps.before(lanes.command) + write.step
    source = "".join(text.split("\n")[line - 1 : line]).strip()
    return Writer(step, lane, dispatch.geometry.item(lane), name, line or None, source)


def simulated_value(lanes: Lanes, buffer: BufferDifference, index: int) -> Any:
    """What the simulator left in the element, or None if that is not known."""
    own = lanes.dispatch.arguments[buffer.argument]
    if (memory := simulated(lanes.dispatch, own.allocation)) is None:
        return None
    ours = memory.after[own.offset_bytes :][: buffer.a.nbytes].view(buffer.a.dtype)
    return replace(buffer, a=ours).values_of(index)[0]


def ranked_causes(first: FirstDifference, launch: Launch) -> Iterator[Evidence]:
    """Once `first` has all that a replay could tell: how the two runs' launches differ, and then
    the reasons that hold for any two results of one launch, in their own order."""
    lanes = first.lanes
    if first.differing_input:
        yield causes.InputDiffers(first.differing_input)
    elif first.cause:
        site, *alternatives = _sites(first.errors.reaching)
        side = lanes.side if lanes and not launch.same_code else None
        yield causes.KernelError(cited(first.cause), site, side, tuple(alternatives))
        yield from _other_programs(launch)
    else:
        yield from _other_programs(launch)
        yield from _other_launches(first, launch)
        if lanes:
            yield causes.NoErrorReaches()
        yield from _reasons(first, launch)
        if first.errors.elsewhere:
            yield causes.ErrorsElsewhere(_sites(first.errors.elsewhere))


def _sites(errors: list[Finding]) -> tuple[causes.ErrorSite, ...]:
    """The first of each kind: a single mistake often races on several lines."""
    firsts: dict[str, causes.ErrorSite] = {}
    for error in errors:
        firsts.setdefault(error.kind, causes.ErrorSite(error.kind, tuple(error.lines)))
    return tuple(firsts.values())


def _other_programs(launch: Launch) -> Iterator[Evidence]:
    one, other = launch.a.program(launch.pair.a), launch.b.program(launch.pair.b)
    if one.source and other.source and one.source != other.source:
        lines = zip_longest(one.source.split("\n"), other.source.split("\n"))
        x, y = next(pair for pair in lines if pair[0] != pair[1])
        yield causes.OtherSource((x or "").strip(), (y or "").strip())
    if one.options != other.options:
        yield causes.OtherBuildOptions(one.options, other.options)


def _other_launches(first: FirstDifference, launch: Launch) -> Iterator[Evidence]:
    for extent in ("global", "local"):
        one = shape_of(launch.a.trace, launch.pair.a, extent)
        other = shape_of(launch.b.trace, launch.pair.b, extent)
        if one and other and one != other:
            yield causes.OtherLaunchSize(extent, one, other)
    if first.reordered_input:
        yield causes.InputReordered(first.reordered_input)


def _reasons(first: FirstDifference, launch: Launch) -> Iterator[Evidence]:
    """Each as it is said of two runs. The kernel's faults are among `first.errors` already."""
    buffer, lanes, ranked = first.buffers[0], first.lanes, _ranked(first, launch)
    for reason in ranked:
        match reason:
            case verdicts.DependsOnGroupSize():
                yield causes.DriverChoosesGroups()
            case verdicts.ConcurrentWrite(command, name, shared) if lanes:
                yield causes.OtherWriter(lanes.side, command, name, shared)
            case verdicts.ProgramVariables():
                yield causes.UnknownVariables()
            case verdicts.AtomicOrder() if not buffer.any_order:
                in_a, in_b = (np.sort(side[buffer.differs]) for side in (buffer.a, buffer.b))
                yield causes.AtomicOrder(buffer.name, np.array_equal(in_a, in_b))
            case verdicts.SubgroupWidth():
                yield causes.UsesSubgroups()
            case verdicts.DifferentBranches() if lanes:
                yield causes.NeverWritten(lanes.side)
            case verdicts.Rounding():
                yield from _rounding(first)
    # The simulator's value favours neither side if it had to guess a size, or choose an input or
    # an order.
    guessed = verdicts.DependsOnGroupSize() in ranked or _may_be_magnified(first)
    if lanes and not (guessed or first.reordered_input or buffer.any_order):
        is_free = any(isinstance(each, LEFT_OPEN) for each in ranked)
        yield from _third_opinion(first, launch, lanes, is_free)


def _ranked(first: FirstDifference, launch: Launch) -> list[verdicts.Reason]:
    """The first of each kind. The replay is of one side, and either may leave its groups open."""
    found: list[verdicts.Reason] = []
    sides = (launch.a, launch.pair.a), (launch.b, launch.pair.b)
    if any(kernels.rests_on_the_drivers_groups(command) for kernels, command in sides):
        found.append(verdicts.DependsOnGroupSize())
    if not (lanes := first.lanes):
        return [*found, verdicts.Rounding()]
    module = (launch.a if lanes.side == "A" else launch.b).module_of(lanes)
    place = first.buffers[0].place_in(lanes.dispatch, first.index)
    for reason in ranked_reasons(lanes.trace, module, lanes.dispatch, *place):
        if type(reason) not in map(type, found):
            found.append(reason)
    return found


def _gap(first: FirstDifference) -> float:
    return abs(float(first.values[0]) - float(first.values[1]))


def _may_be_magnified(first: FirstDifference) -> bool:
    """Whether an input's rounding can account for the difference."""
    effect = first.rounding_effect
    return bool(first.rounded_input) and not (effect is not None and effect < _SLIGHT * _gap(first))


def _rounding(first: FirstDifference) -> Iterator[Evidence]:
    gap, size = _gap(first), abs(float(first.values[0]))
    if _may_be_magnified(first):
        yield causes.InputRounding(first.rounded_input)
        return
    if first.rounded_input:
        yield causes.InputRoundingRuledOut(first.rounded_input, first.rounding_effect or 0.0)
    if (
        first.values[0].dtype.kind == "f"
        and not first.buffers[0].wrong
        and 0 < gap < _ROUNDING * size
    ):
        yield causes.Rounding(gap / size)


def _third_opinion(
    first: FirstDifference, launch: Launch, lanes: Lanes, is_free: bool
) -> Iterator[Evidence]:
    """`is_free` says that the standard leaves a device some choice, so that neither is to blame."""
    buffer = first.buffers[0]
    value = simulated_value(lanes, buffer, first.index)
    if value is None or not buffer.wrong or lanes.trace.capture_of(lanes.command) is None:
        return
    wrong = [side for side, mask in zip("AB", buffer.wrong, strict=True) if mask[first.index]]
    if not wrong:  # Both are within the user's tolerance of it.
        return
    right = next((side for side in "AB" if side not in wrong), None)
    at_fault = wrong[0] if right and launch.same_code and not is_free else None
    yield causes.SimulatorValue(lanes.side, str(value), value.dtype.kind == "f", right, at_fault)
