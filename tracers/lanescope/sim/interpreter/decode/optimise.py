"""Makes a program cheaper to run without changing its steps, masks, accesses or faults."""

from collections import Counter
from collections.abc import Iterable

from lanescope.sim.interpreter.program import Exit, Op, Opcode, Program, Registers, Role, Segment
from lanescope.trace.table import NONE


def optimise(program: Program) -> None:
    _drop_needless_checks(program)
    _remove_dead_ops(program, judge_uses=True)
    for segment in program.segments:
        _propagate_copies(segment)
    live_before = _remove_dead_ops(program, judge_uses=False)
    note_reads_and_writes(program, keep_all=False)
    _close_loops(program, live_before)
    program.live_words = _most_live_words(program)


def note_reads_and_writes(program: Program, keep_all: bool) -> None:
    """With `keep_all`, a segment's `writes` also has the registers that no later one needs."""
    for segment in program.segments:
        reads, writes = set[int](), set[int]()
        for op in segment.ops:
            reads.update(register for register in op.inputs if register not in writes)
            writes.update(op.outputs)
        if segment.selector != NONE and segment.selector not in writes:
            reads.add(segment.selector)
        segment.reads = frozenset(reads - program.constants.keys())
        segment.writes = frozenset(writes if keep_all else writes & segment.live_after)


def _most_live_words(program: Program) -> int:
    """An estimate of the registers that a work-item needs, in words of 32 bits."""
    words = [-(-dtype.itemsize // 4) if dtype.kind != "b" else 0 for dtype in program.dtypes]
    most = 0
    for segment in program.segments:
        live = set(segment.live_after)
        count = sum(words[register] for register in live)
        for op in reversed(segment.ops):
            dying = live.intersection(op.outputs)
            live -= dying
            born = {register for register in op.inputs if register not in program.constants} - live
            live |= born
            count += sum(words[register] for register in born) - sum(
                words[register] for register in dying
            )
            most = max(most, count)
    return most


def _drop_needless_checks(program: Program) -> None:
    """A variable that has been assigned on every way to a load needs no check there."""
    flags = {flag for variable in program.symbols.variables for flag in variable.assigned}

    def walk(segment: Segment, assigned: set[int]) -> list[Op]:
        """Brings `assigned` up to the segment's end, and gives the operations to keep."""
        kept = []
        for op in segment.ops:
            if op.role is Role.MOVE and op.outputs[0] in flags:
                if program.constants[op.inputs[0]]:
                    assigned.add(op.outputs[0])
                else:
                    assigned.discard(op.outputs[0])
            if op.role is not Role.CHECK or op.inputs[0] not in assigned:
                kept.append(op)
        return kept

    before: dict[int, set[int]] = {0: set()}
    pending = {0}
    while pending:
        index = min(pending)
        pending.remove(index)
        after = set(before[index])
        walk(program.segments[index], after)
        for target in program.segments[index].targets:
            if target not in before or not before[target] <= after:
                before[target] = before.get(target, after) & after
                pending.add(target)
    for index, assigned in before.items():
        program.segments[index].ops = walk(program.segments[index], assigned)


def _remove_dead_ops(program: Program, judge_uses: bool) -> list[frozenset[int]]:
    """Keeps what some effect depends on. Gives the registers that are live before each segment.

    Using a value that was never written is a fault, but loading and dropping it is not. With
    `judge_uses`, which needs the operations as they were lowered, it drops the checks of values
    that nothing uses, and notes which outputs of loads those are.
    """
    segments = program.segments
    before = [frozenset[int]()] * len(segments)
    stale = set(range(len(segments)))
    leading_to: dict[int, list[int]] = {}
    for index, segment in enumerate(segments):
        for target in segment.targets:
            leading_to.setdefault(target, []).append(index)
    while stale:
        for index in sorted(stale, reverse=True):
            stale.remove(index)
            segment = segments[index]
            segment.live_after = frozenset[int]().union(*(before[n] for n in segment.targets))
            _, live = _needed_ops(segment, judge_uses)
            live = {
                register
                for register in live
                if register != NONE and register not in program.constants
            }
            if live != before[index]:
                before[index] = frozenset(live)
                stale.update(leading_to.get(index, ()))
    for segment in segments:
        needed, _ = _needed_ops(segment, judge_uses)
        segment.ops = [op for op, _ in reversed(needed)]
        if judge_uses:
            for op, unused in needed:
                op.unused = frozenset(unused)
    return before


def _needed_ops(segment: Segment, judge_uses: bool) -> tuple[list[tuple[Op, set[int]]], set[int]]:
    """Last first, each with its outputs that nothing uses; and the registers live before them."""
    live, needed = {*segment.live_after, segment.selector}, []
    for op in reversed(segment.ops):
        if op.role is Role.CHECK and judge_uses:
            wanted = op.detail.register == NONE or op.detail.register in live
        else:
            wanted = op.has_effect or not live.isdisjoint(op.outputs)
        if wanted:
            needed.append((op, set(op.outputs) - live))
            live.difference_update(op.outputs)
            live.update(op.inputs)
    return needed, live


def _propagate_copies(segment: Segment) -> None:
    """Reads a copy's source in its place, and makes a repeated computation a copy of the first.

    Code at -O0 is mostly loads of variables, and converts an index anew for each use of it.
    """
    versions = Counter[int]()  # how often each register has been written
    computed: dict[tuple[object, ...], Registers] = {}
    source_of: dict[int, int] = {}
    copies_of: dict[int, list[int]] = {}
    for op in segment.ops:
        op.inputs = tuple(source_of.get(register, register) for register in op.inputs)
        if op.opcode is Opcode.COMPUTE and not op.many:
            key = (op.detail, *((register, versions[register]) for register in op.inputs))
            if (earlier := computed.setdefault(key, op.outputs)) is not op.outputs:
                op.opcode, op.role, op.detail, op.inputs = Opcode.MOVE, Role.MOVE, None, earlier
        for register in op.outputs:
            versions[register] += 1
            source_of.pop(register, None)
            for copy in copies_of.pop(register, ()):
                if source_of.get(copy) == register:
                    del source_of[copy]
        if op.role is Role.MOVE and op.inputs != op.outputs:
            source_of[op.outputs[0]] = op.inputs[0]
            copies_of.setdefault(op.inputs[0], []).append(op.outputs[0])
    segment.selector = source_of.get(segment.selector, segment.selector)


def _close_loops(program: Program, live_before: list[frozenset[int]]) -> None:
    """Marks the loops that may be waiting for other lanes, and saves the others a segment."""
    segments = program.segments
    for end, segment in enumerate(segments):
        if (start := segment.loop_start) == NONE:
            continue
        body = segments[start:end]
        carries_a_value = any(each.writes & live_before[start] for each in body)
        if not carries_a_value or _polls(program, body):
            segment.exit = Exit.POLL
            # It has no rows of its own, and a deadlock is reported at this one.
            segment.code = next(each.last_code for each in reversed(body) if each.length)
        elif not any(end in each.targets for each in body[:-1]):
            # Only the last of the body comes here, so there is nobody to wait for.
            body[-1].targets = [start if target == end else target for target in body[-1].targets]


def _polls(program: Program, body: list[Segment]) -> bool:
    """Whether a branch in a loop depends on what an atomic or a volatile load in it gave."""
    ops = [op for segment in body for op in segment.ops]
    polled = _outputs(
        op
        for op in ops
        if op.role is Role.ATOMIC or (op.role is Role.LOAD and program.code.volatile[op.code])
    )
    while more := _outputs(op for op in ops if not polled.isdisjoint(op.inputs)) - polled:
        polled |= more
    return any(segment.selector in polled for segment in body)


def _outputs(ops: Iterable[Op]) -> set[int]:
    return {register for op in ops for register in op.outputs}
