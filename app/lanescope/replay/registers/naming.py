"""Shows registers as the user knows them: with names and signs, and pointers as elements."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from lanescope.sim.interpreter.decode.flow import Frame
from lanescope.sim.interpreter.decode.symbols import Variable
from lanescope.sim.interpreter.reexecution.decoded import Decoded
from lanescope.sim.interpreter.regions import NUMBER_SHIFT, address_of
from lanescope.sim.operations.operation import Value, signed
from lanescope.spirv.element_types import component_name, is_signed, member_name
from lanescope.spirv.types import Type
from lanescope.trace.derived import derived
from lanescope.trace.lanes import CodeKind
from lanescope.trace.scalars import scalar_in

_SIGNED_OPS = ("OpSConvert", "OpSDiv", "OpSRem", "OpSMod", "OpSNegate", "OpConvertFToS")
_UNSIGNED_OPS = ("OpUConvert", "OpUDiv", "OpUMod", "OpConvertFToU", "OpShiftRightLogical")
_DEEPEST_GUESS = 8


class Naming:
    def __init__(self, decoded: Decoded) -> None:
        self.decoded = decoded
        self.module = decoded.module
        self.program = decoded.program
        self.has_source = bool(self.module.source_variables or self.module.source_values)
        self._rows = {number: row for row, number in enumerate(self.program.numbers)}

    def variable_name(self, variable: Variable) -> str | None:
        """None for one that the compiler made."""
        if source := self.module.source_variables.get(variable.id):
            return source.name
        hidden = self.has_source or self.module.built_in(variable.id)
        return None if hidden else self.module.format_id(variable.id)

    @cached_property
    def variable_in(self) -> dict[int, tuple[Variable, int]]:
        """For a register of a variable, that variable and which of its components it holds."""
        variables = self.program.symbols.variables
        return {
            register: (each, n) for each in variables for n, register in enumerate(each.registers)
        }

    @cached_property
    def code_of(self) -> dict[tuple[Frame, int], int]:
        """The row of code from which an id has its value.

        A call or a work-group function has none until the lanes go on to the next instruction.
        """
        rows: dict[tuple[Frame, int], int] = {}
        pending: dict[Frame, int] = {}
        kinds = self.program.code.kind.tolist()
        for row, step in enumerate(self.program.symbols.steps):
            if step.frame in pending:
                rows[step.frame, pending.pop(step.frame)] = row
            rows[step.frame, step.instruction.result] = row
            if step.callee or kinds[row] == CodeKind.COLLECTIVE:
                pending[step.frame] = step.instruction.result
        return rows

    @derived()
    def is_signed(self, value: int, depth: int = 0) -> bool:
        """Of an id's integers, or of those that it points to.

        Kernel SPIR-V has no signs, so this follows the id back to a variable that has one.
        """
        module, made = self.module, self.module.definitions[value]
        source = module.source_variables.get(value) or module.source_values.get(value)
        if source and source.signed is not None:
            return source.signed
        if made.op == "OpFunctionParameter":
            return value in self._signed_parameters.values() or self._declared(value)
        if self._declared(value) or made.op in _SIGNED_OPS or ".s_" in made.op:
            return True
        if module.addressing == "Logical" or made.op in _UNSIGNED_OPS or depth == _DEEPEST_GUESS:
            return False
        used = made.used[:1] if "Chain" in made.op or made.op == "OpLoad" else made.used
        known = [
            each for each in used if each in module.definitions and module.definitions[each].type
        ]
        return module.decoration(value, "NoSignedWrap") is not None or any(
            self.is_signed(each, depth + 1) for each in known[:3]
        )

    def argument_is_signed(self, name: str) -> bool:
        return name in self._signed_parameters

    @cached_property
    def _signed_parameters(self) -> dict[str, int]:
        given = self.module.entry_point(self.decoded.dispatch.kernel).parameters
        return {each.name: each.id for each in given if is_signed(self.module, each)}

    def _declared(self, value: int) -> bool:
        kind = self.module.type_of(value)
        return (kind.pointee or kind).scalar.signed

    def locate(self, pointer: Value) -> tuple[int, int] | None:
        """The allocation that a pointer is into, and its offset there."""
        number = int(pointer) >> NUMBER_SHIFT
        if number not in self._rows:
            placed = [
                (int(pointer) - each.address, row)
                for row, each in enumerate(self.decoded.dispatch.allocations)
                if each.address and 0 <= int(pointer) - each.address <= each.size_bytes
            ]
            return min(placed)[::-1] if placed else None
        return self._rows[number], int(pointer) - int(address_of(number))

    @derived(keep=4096)
    def element(self, row: int, offset: int) -> str:
        """Such as `tile[3]`, or `particles[3].mass`."""
        name, start, _ = scalar_in(self.decoded.dispatch.allocations[row], offset)
        return name + (f" + {offset - start} bytes" if offset != start else "")

    def target(self, row: int, offset: int, pointee: Type | None) -> str:
        """As `element`, but a whole struct or vector is `ps[3]`, and not `ps[3].position.x`."""
        name = self.element(row, offset)
        if pointee is None or pointee.kind not in ("struct", "vector"):
            return name
        return name.removesuffix(self.component("", pointee, 0))

    def component(self, name: str, kind: Type, component: int) -> str:
        """One scalar of a variable, such as `v.y`, `table[3]` or `p.mass`."""
        return name + component_name(self.module, kind, component)

    def shown(self, kind: Type, components: Iterator[Value], with_sign: bool) -> Any:
        """A value as numpy numbers, in lists and dictionaries; a pointer as text.

        A component that is None, as it was never written, stays None.
        """
        if kind.kind == "struct":
            return self._members(kind, components, with_sign)
        if kind.element:
            return [self.shown(kind.element, components, with_sign) for _ in range(kind.count)]
        value = next(components)
        if value is None:
            return None
        if kind.is_image or (
            kind.storage == "UniformConstant" and kind.pointee and kind.pointee.is_image
        ):
            image, sampler = self.program.symbols.held_by(int(value))
            described = image and image.image and f"{image.name} ({image.image})"
            return "; ".join(str(each) for each in (described, sampler) if each) or "nothing"
        if kind.kind == "pointer":
            if location := self.locate(value):
                return f"&{self.target(*location, kind.pointee)}"
            return hex(value) if value else "NULL"
        return signed(value) if kind.kind == "int" and (with_sign or kind.signed) else value

    def _members(self, kind: Type, components: Iterator[Value], with_sign: bool) -> dict[str, Any]:
        """Kernel SPIR-V has no signs, so a member that the source does not describe has one."""
        module, members = self.module, {}
        for index, member in enumerate(kind.members):
            sign = module.member_signs.get((kind.id, index))
            if sign is None:
                sign = with_sign or module.addressing != "Logical"
            members[member_name(module, kind, index)] = self.shown(member, components, sign)
        members.pop("", None)  # padding
        return members
