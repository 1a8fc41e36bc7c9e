"""Makes a program cheaper to run without changing its steps, masks, accesses or faults."""

from collections import Counter
from collections.abc import Iterable

from lanescope.sim.engine.program import Exit, Op, Program, Role, Segment, Slots
from lanescope.trace.table import NONE


def optimise(program: Program) -> None:
    _drop_needless_checks(program)
    _remove_dead_ops(program, note_unused=True)
    for segment in program.segments:
        _propagate_copies(segment)
    live_before = _remove_dead_ops(program, note_unused=False)
    note_reads_and_writes(program, keep_all=False)
    _close_loops(program, live_before)


def note_reads_and_writes(program: Program, keep_all: bool) -> None:
    for segment in program.segments:
        reads, writes = set[int](), set[int]()
        for op in segment.ops:
            reads.update(slot for slot in op.inputs if slot not in writes)
            writes.update(op.outputs)
        if segment.selector != NONE and segment.selector not in writes:
            reads.add(segment.selector)
        segment.reads = frozenset(reads - program.constants.keys())
        segment.writes = frozenset(writes if keep_all else writes & segment.live_after)


def most_live_words(program: Program) -> int:
    """An estimate of the registers that a work-item needs, in words of 32 bits."""
    words = [-(-dtype.itemsize // 4) if dtype.kind != "b" else 0 for dtype in program.dtypes]
    most = 0
    for segment in program.segments:
        live = set(segment.live_after)
        count = sum(words[slot] for slot in live)
        for op in reversed(segment.ops):
            dying = live.intersection(op.outputs)
            live -= dying
            born = {slot for slot in op.inputs if slot not in program.constants} - live
            live |= born
            count += sum(words[slot] for slot in born) - sum(words[slot] for slot in dying)
            most = max(most, count)
    return most


def _drop_needless_checks(program: Program) -> None:
    """A variable that has been assigned on every way to a load needs no check there."""
    flags = {flag for variable in program.symbols.variables for flag in variable.assigned}

    def walk(segment: Segment, assigned: set[int]) -> list[Op]:
        kept = []
        for op in segment.ops:
            if op.role is Role.MOVE and op.outputs[0] in flags:
                is_set = program.constants[op.inputs[0]]
                (assigned.add if is_set else assigned.discard)(op.outputs[0])
            if op.role is not Role.CHECK or op.inputs[0] not in assigned:
                kept.append(op)
        return kept

    before: dict[int, set[int]] = {0: set()}
    pending = {0}
    while pending:
        pending.remove(index := min(pending))
        walk(program.segments[index], after := set(before[index]))
        for target in program.segments[index].targets:
            if target not in before or not before[target] <= after:
                before[target] = before.get(target, after) & after
                pending.add(target)
    for index, assigned in before.items():
        program.segments[index].ops = walk(program.segments[index], assigned)


def _remove_dead_ops(program: Program, note_unused: bool) -> list[frozenset[int]]:
    """Keeps what some effect depends on. Gives the slots that are live before each segment.

    Using a value that was never written is a fault, but loading and dropping it is not: so the
    first pass also decides which checks, and which parts of loads, matter.
    """
    segments, constants = program.segments, program.constants.keys()

    def walk(segment: Segment, final: bool) -> frozenset[int]:
        live, kept = {*segment.live_after, segment.selector}, []
        for op in reversed(segment.ops):
            if op.role is Role.CHECK and note_unused:
                wanted = op.detail in live
            else:
                wanted = op.has_effect or not live.isdisjoint(op.outputs)
            if wanted:
                if final and note_unused:
                    op.unused |= frozenset(op.outputs) - live
                live.difference_update(op.outputs)
                live.update(op.inputs)
                kept.append(op)
        if final:
            segment.ops = kept[::-1]
        return frozenset(slot for slot in live if slot != NONE and slot not in constants)

    before = [frozenset[int]()] * len(segments)
    changed, first = True, True
    while changed:
        changed = False
        for index, segment in reversed(list(enumerate(segments))):
            after = frozenset[int]().union(*(before[target] for target in segment.targets))
            if first or after != segment.live_after:
                segment.live_after, changed = after, True
                before[index] = walk(segment, final=False)
        first = False
    for segment in segments:
        walk(segment, final=True)
    return before


def _propagate_copies(segment: Segment) -> None:
    """Code at -O0 is mostly loads of variables, and converts an index anew for each use of it."""
    versions = Counter[int]()
    computed: dict[tuple[object, ...], Slots] = {}
    source_of: dict[int, int] = {}
    copies_of: dict[int, list[int]] = {}
    for op in segment.ops:
        op.inputs = tuple(source_of.get(slot, slot) for slot in op.inputs)
        if op.function and not op.many:
            key = (op.function, *((slot, versions[slot]) for slot in op.inputs))
            if (earlier := computed.setdefault(key, op.outputs)) is not op.outputs:
                op.role, op.function, op.inputs = Role.MOVE, None, earlier
        for slot in op.outputs:
            versions[slot] += 1
            source_of.pop(slot, None)
            for copy in copies_of.pop(slot, ()):
                if source_of.get(copy) == slot:
                    del source_of[copy]
        if op.role is Role.MOVE and op.inputs != op.outputs:
            source_of[op.outputs[0]] = op.inputs[0]
            copies_of.setdefault(op.inputs[0], []).append(op.outputs[0])
    segment.selector = source_of.get(segment.selector, segment.selector)


def _close_loops(program: Program, live_before: list[frozenset[int]]) -> None:
    segments = program.segments
    for end, segment in enumerate(segments):
        if (start := segment.loop_start) == NONE:
            continue
        body = segments[start:end]
        counts = any(each.writes & live_before[start] for each in body)
        if not counts or _polls(program, body):
            segment.exit = Exit.POLL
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
    return {slot for op in ops for slot in op.outputs}
