"""Keeps a kernel's decoded program, for the costs of all its launches."""

from collections.abc import Hashable
from dataclasses import replace

from lanescope.sim.interpreter.program import Program
from lanescope.sim.preparing import program_of
from lanescope.trace.lanes import BY_GROUP, LOCKSTEP, Dispatch

_MOST_KEPT = 64
_kept: dict[Hashable, Program] = {}


def decoded(dispatch: Dispatch) -> Program:
    """It has some launch's arguments, and no allocations."""
    return _kept.get(_key(dispatch)) or keep(dispatch, program_of(dispatch))


def keep(dispatch: Dispatch, program: Program) -> Program:
    if len(_kept) >= _MOST_KEPT:
        _kept.clear()
    found = _kept[_key(dispatch)] = replace(program, allocations=[])
    return found


def _key(dispatch: Dispatch) -> Hashable:
    return (
        (dispatch.module, dispatch.kernel, *dispatch.specialisation.items()),
        (dispatch.code.listing_line.tobytes(), dispatch.schedule in (LOCKSTEP, BY_GROUP)),
        dispatch.geometry.width,  # CUDA's warp functions are decoded for it.
        *(each.space for each in dispatch.allocations),
        *((each.image, each.sampler) for each in dispatch.arguments),
    )
