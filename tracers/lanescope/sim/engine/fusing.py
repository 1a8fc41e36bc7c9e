"""Turns a lone work-item's hot loop into one Python function, which halves its cost.

Slots become local variables, and the executor's bookkeeping becomes a few additions. The text that
is compiled holds only integers and the words in this file: nothing in it comes from the module.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from lanescope.sim.engine.machine import Machine
from lanescope.sim.engine.program import Exit, Op, Role, Segment
from lanescope.trace.table import NONE

_MOST_OPS = 2000


class FusedLoop(NamedTuple):
    start: int
    end: int  # the segment that closes it
    segments: list[Segment]
    length: int  # the most steps that one trip takes
    run: Callable[[int, int], tuple[int, int]]
    """From the steps so far, makes trips until the loop ends or the steps pass a limit.

    Gives the last segment that it ran, and the steps by then.
    """


def fuse_loop(machine: Machine, inside: int, note: Callable[[int], None]) -> FusedLoop | None:
    """The loop around a segment, if it holds no other loop and nothing that waits."""
    segments = machine.program.segments
    end = next((n for n in range(inside, len(segments)) if segments[n].loop_start != NONE), NONE)
    start = segments[end].loop_start
    body = segments[start : end + 1]
    if end == NONE or start > inside or any(each.loop_start != NONE for each in body[:-1]):
        return None
    if any(each.exit not in (Exit.JUMP, Exit.BRANCH) for each in body):
        return None
    if sum(len(each.ops) for each in body) > _MOST_OPS:
        return None

    names: dict[str, Any] = {"values": machine.registers.values, "now": machine.now, "note": note}
    used = {slot for each in body for op in each.ops for slot in (*op.inputs, *op.outputs)}
    selectors = {each.selector for each in body if each.exit is Exit.BRANCH}
    kept = selectors.union(*(each.writes for each in body))
    trip = [
        line for n, each in enumerate(body, start) for line in _segment(machine, n, each, names)
    ]
    lines = [
        "def run(steps, limit):",
        *(f" v{slot:d} = values[{slot:d}]" for slot in used | selectors),
        f" index = {start:d}",
        f" while index == {start:d} and steps <= limit:",
        *(f"  {line}" for line in trip),
        *(f" values[{slot:d}] = v{slot:d}" for slot in kept),
        " return last, steps",
    ]
    exec("\n".join(lines), names)
    return FusedLoop(start, end, body, sum(each.length for each in body), names["run"])


def _segment(
    machine: Machine, index: int, segment: Segment, names: dict[str, Any]
) -> Iterator[str]:
    yield f"if index == {index:d}:"
    if segment.length:
        yield f" steps += {segment.length:d}; note({index:d})"
        if any(op.bind for op in segment.ops):
            yield f" now.base = steps - {segment.last_code:d}"
    for op in segment.ops:
        yield " " + _statement(machine, op, names)
    way = f"{segment.targets[0]:d}"
    if segment.exit is Exit.BRANCH:
        way += f" if v{segment.selector:d} else {segment.targets[1]:d}"
    yield f" last = {index:d}; index = {way}"


def _statement(machine: Machine, op: Op, names: dict[str, Any]) -> str:
    value = ", ".join(f"v{slot:d}" for slot in op.inputs)
    if op.role is not Role.MOVE:
        name = f"f{len(names):d}"
        names[name], value = machine.function(op), f"{name}({value})"
    targets = ", ".join(f"v{slot:d}" for slot in op.outputs) + "," * op.many
    return f"{targets} = {value}" if op.outputs else value
