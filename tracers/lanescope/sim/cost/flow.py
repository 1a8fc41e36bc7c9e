"""A program's dominators, loops and conditionals. Segments are known by their indexes."""

from dataclasses import dataclass
from typing import NamedTuple

from lanescope.sim.interpreter.program import Exit, Segment
from lanescope.trace.table import NONE


@dataclass(eq=False)
class Loop:
    segments: range
    bit: int  # that stands for it in `Value.varies`
    exits: list[int]  # the segments that can leave it
    has_barrier: bool


class Conditional(NamedTuple):
    """Only `branch` leads into the segments between the two, and they all lead to `join`."""

    branch: int
    join: int

    @property
    def inside(self) -> range:
        return range(self.branch + 1, self.join)


class Flow:
    def __init__(self, segments: list[Segment], first_bit: int) -> None:
        self.segments = segments
        self.before: list[list[int]] = [[] for _ in segments]  # but for the ways back in loops
        self.dominator = [NONE] * len(segments)  # the nearest
        self.reached: list[int] = []
        for index, segment in enumerate(segments):
            if index and not self.before[index]:
                continue
            self.reached.append(index)
            self.dominator[index] = self._common_dominator(self.before[index])
            for target in dict.fromkeys(segment.targets):
                if target > index:
                    self.before[target].append(index)

        self.loops: list[Loop] = []  # inner ones first
        self.loops_of: list[list[Loop]] = [[] for _ in segments]  # likewise
        for end, segment in enumerate(segments):
            if segment.loop_start != NONE:
                self._add_loop(range(segment.loop_start, end + 1), first_bit << len(self.loops))

    def _common_dominator(self, indexes: list[int]) -> int:
        found = set(indexes)
        while len(found) > 1:
            found.remove(last := max(found))
            found.add(self.dominator[last])
        return found.pop() if found else NONE

    def _add_loop(self, inside: range, bit: int) -> None:
        segments = self.segments
        exits = [n for n in inside if any(each not in inside for each in segments[n].targets)]
        loop = Loop(inside, bit, exits, any(is_barrier(segments[n]) for n in inside))
        self.loops.append(loop)
        for index in inside:
            self.loops_of[index].append(loop)

    def dominates(self, earlier: int, later: int) -> bool:
        while later > earlier:
            later = self.dominator[later]
        return later == earlier

    def conditional(self, branch: int) -> Conditional | None:
        """None if lanes can leave it some other way, or meet a barrier in it."""
        targets = self.segments[branch].targets
        join, index = max(targets), branch + 1
        if min(targets) <= branch:
            return None
        while index < join:
            segment = self.segments[index]
            if self.before[index]:
                enters = min(self.before[index]) < branch
                leaves = min(segment.targets, default=NONE) <= branch
                if enters or leaves or is_barrier(segment):
                    return None
                join = max(join, *segment.targets)
            index += 1
        return Conditional(branch, join)


def is_barrier(segment: Segment) -> bool:
    return segment.exit in (Exit.BARRIER, Exit.COLLECTIVE)
