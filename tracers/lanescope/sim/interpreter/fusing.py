"""Turns a lone work-item's hot loop into one generated Python function.

With one lane, numpy has no work to hide the executor's own behind: a call for each operation, a
list look-up for each operand, and the bookkeeping between segments. Here registers become local
variables and the bookkeeping a few additions, which only generated code can do. That takes a
third off the time of the `copy1` benchmark. A loop looks like:

    def run(steps, limit):
        v4 = values[4]
        ...
        index = 1
        while index == 1 and steps <= limit:
            if index == 1:
                steps += 5
                note(1)
                v9 = f3(v4, v7)
                last, index = 1, 2 if v9 else 4
            if index == 2:
                ...
        values[4] = v4
        return last, steps

Nothing that a module's author wrote can reach that text. It is made of the words in this file and
of our own integers, each formatted with `:d`, which refuses anything else. Constants stay in
`values`, each `f` is the function that the executor would have called, and there are no built-ins.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from lanescope.sim.interpreter.machine import Machine
from lanescope.sim.interpreter.program import Exit, Op, Role, Segment
from lanescope.trace.table import NONE

_MOST_OPS = 2000  # a longer loop would take long to compile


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
    """The loop around a segment, if it can be fused. It gives `note` each segment that it runs."""
    indexes = _innermost_loop(machine.program.segments, inside)
    body = [machine.program.segments[index] for index in indexes]
    only_branches = all(each.exit in (Exit.JUMP, Exit.BRANCH) for each in body)
    if not body or not only_branches or sum(len(each.ops) for each in body) > _MOST_OPS:
        return None
    writer = _Writer(machine, note)
    exec("\n".join(writer.function(indexes)), writer.names)
    length = sum(each.length for each in body)
    return FusedLoop(indexes[0], indexes[-1], body, length, writer.names["run"])


def _innermost_loop(segments: list[Segment], inside: int) -> range:
    """The segments of the loop around one. Empty if there is none, or if it holds another."""
    ends = [index for index, each in enumerate(segments) if each.loop_start != NONE]
    for end in ends:
        start = segments[end].loop_start
        if start <= inside <= end and not any(start <= other < end for other in ends):
            return range(start, end + 1)
    return range(0)


class _Writer:
    """Gives the function's lines, and collects in `names` the objects that they mention."""

    def __init__(self, machine: Machine, note: Callable[[int], None]) -> None:
        self._machine = machine
        self._segments = machine.program.segments
        self.names: dict[str, Any] = {
            "__builtins__": {},
            "values": machine.registers.values,
            "now": machine.now,
            "note": note,
        }

    def function(self, indexes: range) -> Iterator[str]:
        """Within a trip every jump is forwards, so one pass over the segments finds each."""
        body = [self._segments[index] for index in indexes]
        used = {
            register for each in body for op in each.ops for register in (*op.inputs, *op.outputs)
        }
        selectors = {each.selector for each in body if each.exit is Exit.BRANCH}
        needed_after = selectors.union(*(each.writes for each in body))
        trip = (line for index in indexes for line in self._segment(index))
        yield "def run(steps, limit):"
        yield from _indented(
            [
                *(f"v{register:d} = values[{register:d}]" for register in used | selectors),
                f"index = {indexes.start:d}",
                f"while index == {indexes.start:d} and steps <= limit:",
                *_indented(trip),
                *(f"values[{register:d}] = v{register:d}" for register in needed_after),
                "return last, steps",
            ]
        )

    def _segment(self, index: int) -> list[str]:
        segment, lines = self._segments[index], list[str]()
        if segment.length:
            lines += [f"steps += {segment.length:d}", f"note({index:d})"]
            if any(op.has_effect for op in segment.ops):  # Only these ask what step it is.
                lines.append(f"now.base = steps - {segment.last_code:d}")
        lines += map(self._statement, segment.ops)
        target = f"{segment.targets[0]:d}"
        if segment.exit is Exit.BRANCH:
            target += f" if v{segment.selector:d} else {segment.targets[1]:d}"
        lines.append(f"last, index = {index:d}, {target}")
        return [f"if index == {index:d}:", *_indented(lines)]

    def _statement(self, op: Op) -> str:
        expression = _variables(op.inputs)
        if op.role is not Role.MOVE:
            name = f"f{len(self.names):d}"
            self.names[name] = self._machine.function(op)
            expression = f"{name}({expression})"
        if op.many:
            return f"[{_variables(op.outputs)}] = {expression}"
        return f"{_variables(op.outputs)} = {expression}" if op.outputs else expression


def _variables(registers: Iterable[int]) -> str:
    return ", ".join(f"v{register:d}" for register in registers)


def _indented(lines: Iterable[str]) -> list[str]:
    return [f"    {line}" for line in lines]
