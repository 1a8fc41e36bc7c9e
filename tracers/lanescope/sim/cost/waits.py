"""How long work-groups would take if each were alone, and nothing queued.

Between two branches or barriers, a subgroup takes as long as its longest chain of instructions.
The copies of an unrolled loop run side by side, unless one must wait for another.
"""

from collections.abc import Hashable, Iterator
from typing import NamedTuple

import numpy as np

from lanescope.devices.model import DeviceModel
from lanescope.sim.cost.compiler import Instruction, MachineCode
from lanescope.sim.cost.expansions import Pipe
from lanescope.sim.cost.flow import Loop, is_barrier
from lanescope.sim.cost.result import Floats
from lanescope.sim.cost.values import ACCESSES, Value


class Misses(NamedTuple):
    """For each row of the code, the share of its requests that wait for a level of memory."""

    l2: Floats
    dram: Floats


def waits_of(code: MachineCode, misses: Misses, device: DeviceModel) -> Floats:
    """Ticks for each row of the code, summed over the work-groups."""
    waits = np.zeros(code.counts.shape[1])
    by_segment: dict[int, list[Instruction]] = {}
    for each in code.instructions.values():
        by_segment.setdefault(each.value.segment, []).append(each)
    for block in _blocks(code):
        instructions = [each for index in block for each in by_segment.get(index, ())]
        loads = sum(n.expansion.size * n.share for n in instructions if _is_far_load(n))
        copies = min(_side_by_side(code, block), max(device.loads_in_flight / max(loads, 1), 1))
        chains = _Chains(instructions, copies, misses, device)
        loops = code.flow.loops_of[block[0]]
        carried = code.graph.carried[loops[0]] if loops else []
        for value, ticks in chains.waits(carried):
            waits[value.code] += ticks * code.runs[value.segment]
    for index in code.flow.reached:
        if (segment := code.flow.segments[index]).length:
            ticks = code.branch_share(index) * device.branch_latency_ticks
            ticks += is_barrier(segment) * device.barrier_latency_ticks
            waits[segment.last_code] += ticks * code.runs[index]
    return waits


def _is_far_load(instruction: Instruction) -> bool:
    return instruction.value.name == "load" and instruction.expansion.pipe is Pipe.GLOBAL


def _blocks(code: MachineCode) -> Iterator[list[int]]:
    """The segments of each stretch that the machine runs straight through.

    A loop that is unrolled whole has a block of its own, but does not cut the one around it.
    """
    flow, open_blocks = code.flow, dict[Loop | None, list[int]]()
    for index in flow.reached:
        loops: list[Loop | None] = [*flow.loops_of[index], None]
        open_blocks.setdefault(loops[0], []).append(index)
        if _cuts(code, index):
            yield from open_blocks.values()
            open_blocks = {}
    yield from open_blocks.values()


def _cuts(code: MachineCode, index: int) -> bool:
    """A loop's own test does not: a compiler moves it to the end."""
    loops = code.flow.loops_of[index]
    is_test = bool(loops) and loops[0].exits == [index]
    return is_barrier(code.flow.segments[index]) or (bool(code.branch_share(index)) and not is_test)


def _side_by_side(code: MachineCode, block: list[int]) -> float:
    """How many copies of a block could run at once."""
    copies = 1.0
    for loop in code.flow.loops_of[block[0]]:
        inside = [n for n in code.instructions.values() if n.value.segment in loop.segments]
        accesses = [n for n in inside if n.value.name in ACCESSES and n.expansion.size]
        written = {each.value.memory for each in accesses if each.value.name != "load"}
        reloads = any(n.value.name == "load" and n.value.memory in written for n in accesses)
        is_cut = any(_cuts(code, index) for index in loop.segments)
        if reloads or is_cut or any(each.expansion.branches for each in inside):
            break
        copies *= min(code.copies[loop], code.trips[loop])
        if not code.is_unrolled(loop):
            break
    return copies


class _Chains:
    def __init__(
        self, instructions: list[Instruction], copies: float, misses: Misses, device: DeviceModel
    ) -> None:
        self._instructions, self._copies = instructions, copies
        self._misses, self._device = misses, device

    def waits(self, carried: list[Value]) -> Iterator[tuple[Value, float]]:
        """Each value's part in the time of one run of the block."""
        ends = self._ends(None)
        longest = max(ends.values(), default=0) / self._copies
        scale = 1 / self._copies
        for value in carried if self._copies > 1 else ():
            round_trip = self._ends(value)
            if (ticks := round_trip.get(value.inputs[-1], 0)) > longest:
                ends, longest, scale = round_trip, ticks, ticks / max(round_trip.values())
        so_far = 0.0
        for each in self._instructions:
            end = max(ends.get(each.value, 0), so_far)
            yield each.value, (end - so_far) * scale + self._issuing(each)
            so_far = end

    def _issuing(self, instruction: Instruction) -> float:
        expansion = instruction.expansion
        return (expansion.size + expansion.specials) * instruction.share

    def _ends(self, source: Value | None) -> dict[Value, float]:
        """When each result is ready; with a `source`, of those that follow from it."""
        ends: dict[Value, float] = {source: 0} if source else {}
        stored: dict[Hashable, float] = {}  # A load cannot pass a store to memory that it may use.
        for each in self._instructions:
            value = each.value
            ready = [ends[n] for n in each.inputs if n in ends and value.name != "carried"]
            if value.name in ACCESSES and each.expansion.size and value.memory in stored:
                ready.append(stored[value.memory])
            if ready or not source:
                start = max(ready, default=0)
                ends[value] = (
                    start + self._latency(each, 1 if source else self._copies) * each.share
                )
                if value.name in ACCESSES and value.name != "load":
                    stored[value.memory] = start
        return ends

    def _latency(self, instruction: Instruction, copies: float) -> float:
        value, expansion, device = instruction.value, instruction.expansion, self._device
        if expansion.ticks is not None:
            return expansion.ticks
        if value.name == "store" or not instruction.is_used or not expansion.size:
            return 0
        if expansion.pipe in (Pipe.GLOBAL, Pipe.ATOMIC):  # The slowest of the copies sets the time.
            l2, dram = (min(each[value.code] * copies, 1) for each in self._misses)
            beyond_l2 = dram * max(device.global_latency_ticks - device.l2_latency_ticks, 0)
            return float(
                l2 * device.l2_latency_ticks + (1 - l2) * device.l1_latency_ticks + beyond_l2
            )
        if expansion.pipe is Pipe.LOCAL:
            return device.local_latency_ticks * (1 if value.name == "load" else expansion.size)
        if expansion.pipe is Pipe.SPECIAL or expansion.specials or value.name == "built_in":
            return device.special_latency_ticks
        return (
            device.arithmetic_latency_ticks * expansion.size * (1 + (expansion.pipe is Pipe.DOUBLE))
        )
