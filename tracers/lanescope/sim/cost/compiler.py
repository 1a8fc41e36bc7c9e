"""Which instructions a compiler would leave of a kernel, and how often subgroups would issue them.

It folds constants and offsets, computes each value once, hoists, unrolls, fuses products with
sums, and predicates short branches. The sizes at which it does so are read from NVIDIA's output.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping
from dataclasses import dataclass

import numpy as np

from lanescope.sim.cost.expansions import FREE, Expansion, Pipe, expansion_of
from lanescope.sim.cost.flow import Loop, is_barrier
from lanescope.sim.cost.result import Floats
from lanescope.sim.cost.values import ACCESSES, LANE, Graph, Value
from lanescope.sim.interpreter.program import Exit, Program
from lanescope.trace.arrays import Bools, Ints
from lanescope.trace.summary import Counters

_MOST_UNROLLED = 1024  # instructions, of a loop that is unrolled whole
_COPIES = ((10, 16), (100, 4))  # of any other, by the most instructions in its body
_MOST_PREDICATED = 7  # instructions
_PROLOGUE = 5  # instructions, which fetch the arguments and exit
_WIDEST_BYTES = 16  # that one instruction moves for a lane
_COMBINING = 4  # instructions that make one atomic of a subgroup's
_PASSED_OVER = ("displace", "uconvert", "sconvert", "cast", "bitcast")
_FUSES_WITH = {
    **dict.fromkeys(("imul", "shiftleftlogical"), ("iadd", "isub", "advance")),
    "fmul": ("fadd", "fsub"),
}


@dataclass(eq=False)
class Instruction:
    value: Value
    inputs: list[Value]
    expansion: Expansion
    share: float  # of its segment's runs; less than 1 if it is hoisted, or shared when unrolled
    is_used: bool = True  # whether anything waits for its result


class MachineCode:
    """Arrays have an element for each row of the code. `local` says which rows use local memory."""

    def __init__(
        self, program: Program, counters: Counters, memories: Mapping[int, Hashable], local: Bools
    ) -> None:
        self._program, self._memories, self._local = program, memories, local
        self.graph = graph = Graph(program, memories)
        self.flow, self._first_made = graph.flow, len(graph.values)
        # A warp function of CUDA's is many operations to us, and one instruction to the machine.
        self._warp_calls = {
            each.code: each
            for each in reversed(graph.values)
            if each.name == "across_lanes"
            and program.symbols.steps[each.code].instruction.op == "OpFunctionCall"
        }
        self.issued, self.runs = (self._by_segment(n) for n in (counters.issued, counters.runs))
        self.trips = {loop: self._trips(loop) for loop in self.flow.loops}
        self.copies = dict.fromkeys(self.flow.loops, 1.0)  # of a loop's body, side by side
        self._unroll()
        self.straight = self._predicate()  # the segments whose branches are gone

        rows = len(program.code)
        self.counts: Floats = np.zeros((len(Pipe), rows))
        self.requests: Floats = np.zeros(rows)  # made, for each that the simulator saw
        self.idle_requests: Floats = np.zeros(rows)  # predicated off in every lane
        self.private: list[tuple[Value, float]] = []  # accesses to arrays in memory, and how many
        self.piece_bytes: Ints = np.full(rows, 4)  # that one instruction moves for a lane
        self.is_combined: Bools = np.zeros(rows, np.bool_)  # an atomic, one for a subgroup
        self.is_tally: Bools = np.zeros(rows, np.bool_)  # one that adds 1 and returns nothing
        self._count(counters)

    def _by_segment(self, by_row: Ints) -> list[float]:
        found = [0.0] * len(self.flow.segments)
        for index in self.flow.reached:
            segment = self.flow.segments[index]
            if segment.length:
                found[index] = float(by_row[segment.code])
            elif before := self.flow.before[index]:
                found[index] = max(found[each] for each in before)
        return found

    def _entries(self, loop: Loop) -> float:
        return max(sum(self.issued[each] for each in self.flow.before[loop.segments.start]), 1)

    def _trips(self, loop: Loop) -> float:
        start = loop.segments.start
        tests_first = start in loop.exits and start not in self.flow.segments[start].targets
        return max(self.issued[start] / self._entries(loop) - tests_first, 1)

    def is_constant(self, value: Value) -> bool:
        return not value.varies & ~self._unrolled

    def is_unrolled(self, loop: Loop) -> bool:
        return bool(loop.bit & self._unrolled)

    def _unroll(self) -> None:
        """Loops with constant bounds are unrolled whole, but for those that turn out too long."""
        too_long = 0
        while True:
            self._unrolled = self._with_constant_bounds(too_long)
            self._select()
            sizes = self._sizes()
            whole = filter(self.is_unrolled, self.flow.loops)
            over = [each for each in whole if sizes[each] * self.trips[each] > _MOST_UNROLLED]
            if not over:
                break
            too_long |= sum(loop.bit for loop in over)
        for loop in self.flow.loops:
            if self.is_unrolled(loop):
                self.copies[loop] = self.trips[loop]
            elif self._is_countable(loop):
                copies = next((copies for most, copies in _COPIES if sizes[loop] <= most), 1)
                self.copies[loop] = copies if copies <= self.trips[loop] else min(4, copies)
        self._select()

    def _with_constant_bounds(self, but: int) -> int:
        bits = sum(loop.bit for loop in self.flow.loops) & ~but
        while True:
            failing = sum(
                loop.bit
                for loop in self.flow.loops
                if loop.bit & bits and all(test.varies & ~bits for test in self._tests(loop))
            )
            if not failing:
                return bits
            bits &= ~failing

    def _tests(self, loop: Loop) -> list[Value]:
        return [self.graph.selectors[n] for n in loop.exits if n in self.graph.selectors]

    def _sizes(self) -> dict[Loop, float]:
        """The instructions of a trip of each loop."""
        issued = defaultdict[int, float](float)
        for each in self.instructions.values():
            segment = each.value.segment
            issued[segment] += each.expansion.size * each.share * self.issued[segment]
        return {
            loop: sum(issued[n] for n in loop.segments) / self._entries(loop) / self.trips[loop]
            for loop in self.flow.loops
        }

    def _step_of(self, carried: Value, loop: Loop) -> Value | None:
        """What each trip adds to a value, if that is always the same."""
        update = carried.inputs[-1]
        if update.name in ("iadd", "isub", "advance") and carried in update.inputs:
            step = update.inputs[update.inputs[0] is carried]
            return None if step.varies & loop.bit else step
        return None

    def _is_countable(self, loop: Loop) -> bool:
        """Whether its trips are known as it starts, and it has no loop left in it."""
        inner = (each for each in self.flow.loops if each.segments.start in loop.segments[1:])
        if len(tests := self._tests(loop)) != 1 or not all(map(self.is_unrolled, inner)):
            return False
        changing = [_unconverted(each) for each in tests[0].inputs if each.varies & loop.bit]
        counters = [each for each in self.graph.carried[loop] if self._step_of(each, loop)]
        return len(changing) == 1 and any(changing[0] in (n, n.inputs[-1]) for n in counters)

    def _select(self) -> None:
        """Finds the instructions that the effects and the branches need."""
        graph = self.graph
        self._bare: dict[Value, Value | None] = {}
        self._control: dict[Value, float] = {}  # what unrolling leaves only one copy of
        for loop in self.flow.loops:
            if self.copies[loop] > 1 and not self.is_unrolled(loop):
                self._control |= dict.fromkeys(self._tests(loop), self.copies[loop])
                for carried in graph.carried[loop]:
                    if (step := self._step_of(carried, loop)) and self.is_constant(step):
                        self._control[carried.inputs[-1]] = self.copies[loop]
                        self._bare[carried] = None
        indexed = [n for n in graph.values if n.is_private and not self.is_constant(n.inputs[0])]
        self._in_memory = {each.memory for each in indexed}

        found: dict[Value, Instruction] = {}
        pending = [*graph.effects, *graph.selectors.values()]
        while pending:
            value = pending.pop()
            if value not in found and not self.is_constant(value):
                found[value] = self._instruction(value)
                pending += found[value].inputs
        # An address that was made anew comes before the rest of its row.
        order = [*graph.values[self._first_made :], *graph.values[: self._first_made]]
        order.sort(key=lambda value: (value.segment, value.code))
        self.instructions = {value: found[value] for value in order if value in found}
        self._uses = Counter(each for n in found.values() for each in n.inputs)
        self._uses.update(graph.selectors.values())
        # A counter that is used as a number, beside its step and its test, is needed in each copy.
        as_number = Counter(v for n in found.values() if n.value.name != "imul" for v in n.inputs)
        for counter in (each for loop in graph.carried.values() for each in loop):
            if as_number[counter] > 2 and counter.inputs[-1] in found:
                found[counter.inputs[-1]].share = self._share(counter.inputs[-1])
        for instruction in found.values():
            instruction.is_used = (
                instruction.value in self._uses or instruction.value.name == "copy"
            )
            self._fuse(instruction)

    def _instruction(self, value: Value) -> Instruction:
        inputs, share = value.inputs, self._share(value) / self._control.get(value, 1)
        if value.name in ACCESSES:
            address = self._without_offsets(inputs[0])
            inputs = [address, *inputs[1:]] if address else inputs[1:]
            return Instruction(value, inputs, self._access(value), share)
        if value.name == "copy":  # of a struct, word by word
            is_shared, words = value.code in self._memories, _literal(inputs[2], 4) / 4
            pipe = Pipe.LOCAL if self._local[value.code] else Pipe.GLOBAL
            return Instruction(value, inputs, Expansion(pipe, words * is_shared), share)
        steps = self._program.symbols.steps
        if steps and "Image" in steps[value.code].instruction.op:  # A sampler works it out.
            return Instruction(value, inputs, FREE, share)
        if value.code in self._warp_calls and value is not self._warp_calls[value.code]:
            return Instruction(value, inputs, FREE, share)
        by_constant = bool(inputs) and self.is_constant(inputs[-1])
        return Instruction(value, inputs, expansion_of(value, by_constant), share)

    def _share(self, value: Value) -> float:
        share = 1.0
        for loop in self.flow.loops_of[value.segment]:
            if not value.varies & loop.bit:
                share /= self.trips[loop]
            elif not self.is_unrolled(loop):
                break
        return share

    def _access(self, value: Value) -> Expansion:
        if value.is_private and value.memory not in self._in_memory:
            return FREE
        if value.name == "atomic":
            return Expansion(Pipe.ATOMIC)
        pipe = Pipe.LOCAL if self._local[value.code] else Pipe.GLOBAL
        return Expansion(pipe, -(-value.detail.size // _piece_bytes(value)))

    def _without_offsets(self, address: Value) -> Value | None:
        """Less the constants that an instruction's own offset takes. None if that is all of it."""
        pending = [address]
        while pending:
            value = pending[-1]
            parts = value.inputs if self._is_linear(value) else []
            if value in self._bare:
                pending.pop()
            elif missing := [each for each in parts if each not in self._bare]:
                pending += missing
            else:
                self._bare[value] = self._rebuilt(value, [self._bare[each] for each in parts])
        return self._bare[address]

    def _is_linear(self, value: Value) -> bool:
        if value.name == "imul":
            return any(map(self.is_constant, value.inputs))
        if value.name == "shiftleftlogical":
            return self.is_constant(value.inputs[1])
        return value.name in ("iadd", "isub", "advance", *_PASSED_OVER)

    def _rebuilt(self, value: Value, parts: list[Value | None]) -> Value | None:
        if self.is_constant(value):
            return None
        left = [each for each in parts if each]
        if not parts or not left:
            return None if parts else value
        if value.name in ("imul", "shiftleftlogical"):
            left += filter(self.is_constant, value.inputs)
        elif len(left) == 1 and not (value.name == "advance" and parts[1]):
            return left[0]
        like = Value("", [], value.code, value.segment, value.dtype, value.detail)
        for each in left:
            like.varies |= each.varies
        return self.graph.value(value.name, left, like, str(value.detail))

    def _fuse(self, instruction: Instruction) -> None:
        for each in instruction.inputs:
            fits = (
                instruction.value.name in _FUSES_WITH.get(each.name, ()) and self._uses[each] == 1
            )
            if fits and (product := self.instructions.get(each)) and product.expansion.size == 1:
                product.expansion = FREE
                return

    def _predicate(self) -> set[int]:
        """Every subgroup that comes to a short conditional issues all of it."""
        flow, straight = self.flow, set[int]()
        sizes = defaultdict[int, float](float)
        for each in self.instructions.values():
            sizes[each.value.segment] += each.expansion.size * each.share
        self._issued_if_taken = list(self.issued)
        for index, selector in self.graph.selectors.items():
            if self.is_constant(selector):
                straight.add(index)
            elif index not in straight and (conditional := flow.conditional(index)):
                inside = conditional.inside
                has_loop = any(len(flow.loops_of[n]) != len(flow.loops_of[index]) for n in inside)
                if not has_loop and sum(sizes[n] for n in inside) <= _MOST_PREDICATED:
                    straight.update(range(index, conditional.join))
                    for each_index in inside:
                        self.issued[each_index] = self.issued[index]
                        self.runs[each_index] = self.runs[index]
        return straight

    def branch_share(self, index: int) -> float:
        """How many branches the machine has for each run of a segment."""
        if index not in self.graph.selectors or index in self.straight:
            return 0
        return 1 / self._control.get(self.graph.selectors[index], 1)

    def _count(self, counters: Counters) -> None:
        counts = self.counts
        if not counts.size:
            return
        counts[Pipe.INTEGER, 0] += _PROLOGUE * self.issued[0]
        for each in self.instructions.values():
            value, expansion = each.value, each.expansion
            issued = self.issued[value.segment] * each.share
            counts[expansion.pipe, value.code] += issued * expansion.size
            counts[Pipe.SPECIAL, value.code] += issued * expansion.specials
            if value.name in ACCESSES and expansion.size:
                self._count_access(each, issued)
        for index in self.flow.reached:
            segment = self.flow.segments[index]
            if segment.length:
                counts[Pipe.BARRIER, segment.last_code] += self.issued[index] * is_barrier(segment)
                branches = self.branch_share(index) * (1 + (segment.exit is Exit.SWITCH))
                counts[Pipe.BRANCH, segment.last_code] += self.issued[index] * branches
        # A copy of memory has accesses that no value stands for.
        seen = {n.code for n in self.graph.values if n.name in ACCESSES}
        self.requests[[row for row in range(len(counters)) if row not in seen]] = 1

    def _count_access(self, instruction: Instruction, issued: float) -> None:
        value, row = instruction.value, instruction.value.code
        if value.is_private:
            self.private.append((value, issued * instruction.expansion.size))
            return
        self.requests[row], self.piece_bytes[row] = instruction.share, _piece_bytes(value)
        skipped = self.issued[value.segment] - self._issued_if_taken[value.segment]
        self.idle_requests[row] = skipped * instruction.share
        if value.name == "atomic" and (change := value.detail.change):
            is_uniform = not value.inputs[0].varies & LANE
            if is_uniform and "Exchange" not in change and "AtomicF" not in change:
                self.is_combined[row] = True
                self.counts[Pipe.INTEGER, row] += issued * _COMBINING
            adds_one = change == "OpAtomicIAdd" and _literal(value.inputs[1], 0) == 1
            self.is_tally[row] = not instruction.is_used and (adds_one or "Increment" in change)


def _literal(value: Value, otherwise: int) -> int:
    return int(value.detail) if value.name == "literal" else otherwise


def _unconverted(value: Value) -> Value:
    return value.inputs[0] if value.name in ("sconvert", "uconvert") else value


def _piece_bytes(access: Value) -> int:
    site = access.detail
    return int(min(site.size, max(site.alignment, 4), _WIDEST_BYTES))
