"""Follows a value backwards within one lane, as far as the memory that it was loaded from."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from lanescope.replay.address import Address, address_of
from lanescope.replay.aside import trace_step
from lanescope.replay.history import Writer
from lanescope.replay.moments import Moment, before_access
from lanescope.replay.registers.expressions import conversion, expression
from lanescope.replay.registers.nodes import Explanation, Origin, OriginKind
from lanescope.replay.registers.reexecuting import history_of, naming_of
from lanescope.sim.interpreter.decode.images.instructions import ACCESSES as IMAGE_ACCESSES
from lanescope.sim.interpreter.decode.symbols import Derivation
from lanescope.sim.interpreter.group_functions import EXCLUSIVE_SCAN, INCLUSIVE_SCAN
from lanescope.sim.interpreter.opcodes.collectives import (
    COMBINERS,
    POSITIONS,
    groups_of,
    source_position,
)
from lanescope.sim.interpreter.program import Opcode, Role
from lanescope.sim.interpreter.reexecution.history import Instance, Position
from lanescope.sim.interpreter.reexecution.recorded import recorded_reads
from lanescope.sim.operations.operation import Value, signed
from lanescope.spirv.module import Instruction
from lanescope.trace.lanes import Dispatch, Space
from lanescope.trace.model import Trace
from lanescope.trace.scalars import scalar_in

ElementOrigin = Callable[[Address, np.dtype[Any], Moment], Origin]
"""From an address, its type, and the moment just before a lane read it."""

_RESIZING = ("OpUConvert", "OpSConvert")
_DEEPEST_EXPRESSION = 3
_BORDER = "border"


class LaneTracer:
    """An `Instance` is one operation as one lane ran it, and a `Position` a moment between two."""

    def __init__(self, trace: Trace, dispatch: Dispatch, lane: int, element: ElementOrigin) -> None:
        self._trace = trace
        self._dispatch = dispatch
        self._lane = lane
        self._element = element
        self._naming = naming_of(dispatch)

    def after(self, step: int) -> Position:
        """`step` is the dispatch's own."""
        return history_of(self._dispatch, self._lane, step).after(step)

    def register(
        self, register: int, before: Position, with_sign: bool = False, depth: int = 0
    ) -> Origin:
        """What a register held. Moves that the user did not write are passed over."""
        naming = self._naming
        while instance := before.definition(register, self._lane):
            if register in naming.variable_in and (named := self._assignment(register, instance)):
                return named
            if (
                self._instruction(instance).op in IMAGE_ACCESSES
                and instance.op.role is not Role.LOAD
            ):
                derivation = naming.program.symbols.derivations.get(register)
                if derivation and derivation.form != "{}":
                    return self._derived(register, derivation, instance, with_sign)
                register = derivation.inputs[0] if derivation else _chosen_input(instance)
                before = instance.position
                continue
            if not self._is_passed_over(register, instance):
                return self._result(register, instance, depth)
            register, before = instance.op.inputs[0], instance.position
        value = naming.program.constants.get(register)
        if label := naming.program.symbols.labels.get(register):
            shown = self._number(value, with_sign or naming.argument_is_signed(label))
            return Origin(label, OriginKind.ARGUMENT, shown, "an argument")
        shown = self._number(value, with_sign)
        return Origin(str(shown), OriginKind.CONSTANT, shown, "a constant")

    def written(
        self, step: int, row: int, offset: int, size: int
    ) -> tuple[Explanation, Instance | None]:
        """What the lane's write at one of the dispatch's steps put into some bytes."""
        for instance in self.after(step).stores(self._lane):
            if instance.event.step != step:
                break
            if self._overlap(instance, row, offset, size) is not None:
                return self._stored(instance, row, offset, size), instance
        return ("", []), None

    def private(self, row: int, offset: int, shown: Any, size: int, before: Position) -> Origin:
        """Some bytes of private memory."""
        what = self._naming.element(row, offset)
        for instance in before.stores(self._lane):
            if self._overlap(instance, row, offset, size) is not None:
                explain = partial(self._stored, instance, row, offset, size)
                return self._made(what, OriginKind.VARIABLE, shown, instance, explain)
        if self._dispatch.allocations[row].initial is not None:
            return Origin(what, OriginKind.ARGUMENT, shown, "an argument")
        return Origin(what, OriginKind.UNDEFINED, None, "unwritten")

    def indexes(self, access: Instance) -> list[Origin]:
        """Those of the access chains that gave an access its pointer; or a texel's coordinates."""
        symbols = self._naming.program.symbols
        step = symbols.steps[access.op.code]
        if step.instruction.op in IMAGE_ACCESSES:
            given = symbols.operand(step.frame, step.instruction.operands[1])
            registers = given.registers if given else ()
            return [self.register(each, access.position, with_sign=True) for each in registers]
        found, register, instance = list[Origin](), access.op.inputs[0], access
        while made := instance.position.definition(register, self._lane):
            instance = made
            if instance.op.role is Role.COMPUTE and len(instance.op.inputs) == 2:
                found.insert(
                    0, self.register(instance.op.inputs[1], instance.position, with_sign=True)
                )
            elif instance.op.role not in (Role.COMPUTE, Role.OTHER) or not instance.op.inputs:
                break
            register = instance.op.inputs[0]
        return found

    def _assignment(self, register: int, instance: Instance) -> Origin | None:
        variable, component = self._naming.variable_in[register]
        if (name := self._naming.variable_name(variable)) is None:
            return None
        name = self._naming.component(name, variable.type, component)
        if instance.op.role is Role.MOVE and instance.op.detail is variable:
            return Origin(name, OriginKind.UNDEFINED, None, "never given a value")
        with_sign = self._naming.is_signed(variable.id)
        leaf = variable.type.leaves[component][1]
        shown = self._naming.shown(leaf, iter([instance.output(register)]), with_sign)
        explain = partial(self._copied, instance.op.inputs[:1], instance.position, with_sign)
        return self._made(name, OriginKind.VARIABLE, shown, instance, explain)

    def _copied(self, registers: tuple[int, ...], before: Position, with_sign: bool) -> Explanation:
        """An expression that has no name of its own is shown as part of what it was stored in."""
        sources = [self.register(register, before, with_sign) for register in registers]
        if len(sources) == 1 and sources[0].kind is OriginKind.COMPUTED and self._naming.has_source:
            return sources[0].how, sources[0].sources
        return "", sources

    def _result(self, register: int, instance: Instance, depth: int) -> Origin:
        naming, role, instruction = self._naming, instance.op.role, self._instruction(instance)
        if role is Role.BUILT_IN:
            label = naming.program.symbols.labels[register]
            return self._made(label, OriginKind.ID, instance.output(register), instance, None)
        with_sign = bool(instruction.result) and naming.is_signed(instruction.result)
        shown = self._number(instance.output(register), with_sign)
        if role in (Role.LOAD, Role.ATOMIC):
            sizes = [naming.program.dtypes[each].itemsize for each in instance.op.outputs]
            skipped = sum(sizes[: instance.op.outputs.index(register)])
            loaded = self._loaded(instance, 0, instance.op.detail.size, skipped, shown)
            return replace(loaded, find_indexes=partial(self.indexes, instance))

        explain = partial(self._computed, instance, with_sign, depth + 1)
        if named := naming.module.source_values.get(instruction.result):
            return self._made(named.name, OriginKind.VARIABLE, shown, instance, explain)
        what = naming.module.format_id(instruction.result)
        if naming.has_source:
            what = explain()[0] if depth < _DEEPEST_EXPRESSION else "…"
        explain = partial(self._computed, instance, with_sign, 0)
        return self._made(what, OriginKind.COMPUTED, shown, instance, explain)

    def _derived(
        self, register: int, derivation: Derivation, instance: Instance, with_sign: bool
    ) -> Origin:
        """A texel's conversion, or a filter's blend of those texels that have any weight."""
        inputs, weights = derivation.inputs, []
        if derivation.weights:
            made = [
                (each, instance.position.definition(each, self._lane))
                for each in derivation.weights
            ]
            shares = [found.output(each) if found else 0 for each, found in made]
            inputs = tuple(each for each, share in zip(inputs, shares, strict=True) if share)
            weights = [share for share in shares if share]
        sources = [self.register(each, instance.position, with_sign) for each in inputs]
        if [each.what for each in sources] == [_BORDER]:
            return replace(sources[0], shown=instance.output(register))
        if weights:
            what = derivation.form
            pairs = zip(weights, sources, strict=True)
            how = " + ".join(f"{share:.3g} * {each.what}" for share, each in pairs)
        else:
            what = how = derivation.form.format(*(each.what for each in sources))
        shown = self._number(instance.output(register), with_sign)
        found = self._made(what, OriginKind.COMPUTED, shown, instance, lambda: (how, sources))
        return replace(found, find_indexes=partial(self.indexes, instance)) if weights else found

    def _computed(self, instance: Instance, with_sign: bool, depth: int) -> Explanation:
        if instance.op.role is Role.ACROSS_LANES and instance.op.inputs:
            tracers = (
                LaneTracer(self._trace, self._dispatch, n, self._element)
                for n in _source_lanes(instance)
            )
            sources = [
                each.register(instance.op.inputs[0], instance.position, with_sign, depth)
                for each in tracers
            ]
        else:
            sources = [
                self.register(register, instance.position, with_sign, depth)
                for register in instance.op.inputs
            ]
        op = conversion(self._operation(instance), getattr(instance.op.detail, "decorations", {}))
        how = expression(op, [each.what for each in sources])
        return "" if instance.op.role is Role.MOVE else how, sources

    def _loaded(
        self, instance: Instance, pointer: int, whole: int, skipped: int, shown: Any
    ) -> Origin:
        """Part of the `whole` bytes that an instance read through its input number `pointer`."""
        dispatch, location = self._dispatch, self._naming.locate(instance.input(pointer))
        if location is not None:
            row, offset = location
            memory = dispatch.allocations[row]
            if memory.space is Space.PRIVATE and 0 <= offset <= memory.size_bytes - whole:
                return self.private(row, offset + skipped, shown, shown.itemsize, instance.position)
            lanes, offsets = np.array([self._lane]), np.array([offset])
            record = instance.position.history.reexecution.record
            for batch, _, rows in recorded_reads(
                record, instance.event.step, row, whole, lanes, offsets
            ):
                if len(rows):
                    address = address_of(
                        dispatch, row, self._lane, offset + skipped, shown.itemsize
                    )
                    access = int(record.batches.first[batch] + rows[0])
                    dtype = scalar_in(memory, offset + skipped).dtype
                    alike = dtype.str.replace("i", "u") == shown.dtype.str.replace("i", "u")
                    moment = before_access(self._trace, dispatch, record, access)
                    return self._element(address, dtype if alike else shown.dtype, moment)
        what = self._naming.element(*location) if location else "a bad address"
        if location is None and (op := self._instruction(instance).op) in IMAGE_ACCESSES:
            if op in ("OpImageRead", "OpImageFetch"):
                what = "a texel outside the image"
            else:
                return self._made(_BORDER, OriginKind.ELEMENT, shown, instance, None)
        return replace(
            self._made(what, OriginKind.UNDEFINED, shown, instance, None), note="this load faulted"
        )

    def _overlap(self, instance: Instance, row: int, offset: int, size: int) -> int | None:
        """How far into what an instance wrote some bytes start; None if it wrote none of them."""
        location = self._naming.locate(instance.input(0))
        written = (
            int(instance.input(2)) if instance.op.role is Role.COPY else instance.op.detail.size
        )
        if location is None or location[0] != row or not -size < offset - location[1] < written:
            return None
        return offset - location[1]

    def _stored(self, instance: Instance, row: int, offset: int, size: int) -> Explanation:
        skipped, op = self._overlap(instance, row, offset, size) or 0, instance.op
        dtype = scalar_in(self._dispatch.allocations[row], offset).dtype
        with_sign = dtype.kind == "i"
        if op.role is Role.COPY:
            unknown = np.zeros((), dtype if dtype.itemsize == size else np.uint8)[()]
            source = self._loaded(instance, 1, int(instance.input(2)), max(skipped, 0), unknown)
            return "", [self._with_private_value(source, instance, max(skipped, 0), unknown)]
        if op.role is Role.ATOMIC and op.outputs:
            old = self._loaded(instance, 0, op.detail.size, 0, instance.output(op.outputs[0]))
            sources = [
                old,
                *(
                    self.register(register, instance.position, with_sign)
                    for register in op.inputs[1:]
                ),
            ]
            return expression(self._operation(instance), [each.what for each in sources]), sources
        registers, start = [], 0
        for register in op.inputs[1:]:
            end = start + self._naming.program.dtypes[register].itemsize
            if start < skipped + size and skipped < end:
                registers.append(register)
            start = end
        return self._copied(tuple(registers), instance.position, with_sign)

    def _with_private_value(
        self, source: Origin, copy: Instance, skipped: int, like: Value
    ) -> Origin:
        """A copy's bytes pass through no register, so those from private memory are looked up."""
        location = self._naming.locate(copy.input(1))
        if source.kind not in (OriginKind.VARIABLE, OriginKind.ARGUMENT) or location is None:
            return source
        row, offset = location
        state = copy.position.history.reexecution.state_at(copy.event.step)
        size = self._dispatch.allocations[row].size_bytes
        data, _ = state.private(self._naming.program.numbers[row], self._lane, size)
        held = data[offset + skipped :][: like.itemsize]
        return replace(
            source, shown=held.view(like.dtype)[0] if len(held) == like.itemsize else None
        )

    def _made(
        self,
        what: str,
        kind: OriginKind,
        shown: Any,
        instance: Instance,
        explain: Callable[[], Explanation] | None,
    ) -> Origin:
        return Origin(
            what,
            kind,
            shown,
            by=Writer.KERNEL,
            command=self._dispatch.command,
            step=trace_step(self._trace, self._dispatch, instance.event.step),
            own_step=instance.event.step,
            lane=self._lane,
            item=self._dispatch.geometry.item(self._lane),
            line=int(self._dispatch.code.line[instance.op.code]) or None,
            explain=explain,
        )

    def _operation(self, instance: Instance) -> str:
        """A call is named for its function, such as __shfl_down_sync."""
        made = self._instruction(instance)
        if made.op != "OpFunctionCall":
            return made.op
        return self._naming.module.functions[made.operands[0]].name.partition(".")[0]

    def _instruction(self, instance: Instance) -> Instruction:
        return self._naming.program.symbols.steps[instance.op.code].instruction

    def _is_passed_over(self, register: int, instance: Instance) -> bool:
        """Source has no name for a move, nor for a change of width that keeps the value."""
        naming, instruction = self._naming, self._instruction(instance)
        if instance.op.role is Role.MOVE:
            frame = naming.program.symbols.steps[instance.op.code].frame
            result = naming.program.symbols.operand(frame, instruction.result)
            is_named = not naming.has_source or instruction.result in naming.module.source_values
            return not (is_named and result and register in result.registers)
        resizes = instruction.op in _RESIZING or "Chain" in instruction.op
        if not (
            naming.has_source
            and resizes
            and instance.op.role is Role.COMPUTE
            and len(instance.op.inputs) == 1
        ):
            return False
        before, after = instance.input(0), instance.output(instance.op.outputs[0])
        return int(before) == int(after) or int(signed(before)) == int(signed(after))

    @staticmethod
    def _number(value: Value, with_sign: bool) -> Value:
        return (
            signed(value) if with_sign and value is not None and value.dtype.kind == "u" else value
        )


def _chosen_input(instance: Instance) -> int:
    """The register that an operation within an image's access hands on."""
    selects = instance.op.opcode is Opcode.COMPUTE and instance.op.detail.name == "OpSelect"
    return instance.op.inputs[(1 if instance.input(0) else 2) if selects else 0]


def _source_lanes(instance: Instance) -> list[int]:
    """The lanes whose values an operation across lanes took for this one."""
    exchange, lanes = instance.op.detail, instance.event.lanes
    groups = groups_of(exchange, lanes)
    own = int(groups.position[instance.row])
    chosen = lanes.physical // groups.size == lanes.physical[instance.row] // groups.size
    if exchange.name in POSITIONS:
        source = source_position(exchange, groups, *instance.event.inputs[1:])
        chosen &= groups.position == groups.wrapped(source)[instance.row]
    elif exchange.name in COMBINERS and exchange.how in (INCLUSIVE_SCAN, EXCLUSIVE_SCAN):
        chosen &= groups.position < own + (exchange.how == INCLUSIVE_SCAN)
    found: list[int] = lanes.numbers[chosen].tolist()
    return found
